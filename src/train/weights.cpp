#include "train/weights.h"

#include <fnmatch.h>

#include <set>

#include "graph/uses.h"

namespace plait {
namespace {

// Files do not say which constants were learnt, so that is told from where they meet the data.
class WeightFinder {
 public:
  explicit WeightFinder(const Graph& graph)
      : graph_(graph), uses_(graph), is_data_(graph.tensors.size()), roles_(graph.tensors.size()) {
    for (const TensorId id : graph.inputs) is_data_[id] = true;
    for (const Operation& operation : graph.operations) {
      for (const TensorId id : operation.outputs) is_data_[id] = gives_data(operation);
    }
    for (size_t i = graph.operations.size(); i-- > 0;) note_roles(OperationId(i));
  }

  // Where a constant first meets the data, maybe after operations on constants alone.
  struct Role {
    OperationId operation;
    size_t input;

    auto operator<=>(const Role&) const = default;
  };

  std::optional<Role> role_of(TensorId id) const {
    const std::optional<Role>& role = roles_[id];
    return role && suits(graph_.tensors[id], *role) ? role : std::nullopt;
  }

  // A bias belongs to the product or the scale that it is added to.
  int layer_of(Role role) const {
    const Operation* host = biased_by(role);
    const Operation& operation = host != nullptr ? *host : graph_.operations[role.operation];
    return operation.origins.empty() ? 0 : operation.origins[0].index;
  }

 private:
  static bool is_binary(const Operation& operation, Binary::Kind kind) {
    return operation.as<Binary>() != nullptr && operation.as<Binary>()->kind == kind;
  }

  bool gives_data(const Operation& operation) const {
    const auto is_data = [&](TensorId id) { return id != kAbsent && is_data_[id]; };
    return operation.is_opaque() ||
           (!operation.is_one_of<ShapeOf>() && std::ranges::any_of(operation.inputs, is_data));
  }

  // What is subtracted or divided by is a mean or a deviation, and attention's others are masks.
  static bool takes_weights(const Operation& operation, size_t input) {
    using enum Binary::Kind;
    if (operation.is_one_of<Attention>()) return input <= Attention::kValues;
    return operation.has_weights() || is_binary(operation, add) || is_binary(operation, multiply) ||
           is_binary(operation, prelu) ||
           operation.is_one_of<Conv3D, TransposeConv3D, LayerNorm, Gather, Concat, Rnn, Gru, Lstm,
                               Svdf>();
  }

  void note_roles(OperationId id) {
    const Operation& operation = graph_.operations[id];
    std::optional<Role> passed_on;
    for (const TensorId output : operation.outputs) {
      if (!passed_on) passed_on = roles_[output];
    }
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const TensorId input = operation.inputs[i];
      if (input == kAbsent || is_data_[input] || operation.is_shape_operand(i) ||
          !is_float(graph_.tensors[input].dtype)) {
        continue;
      }
      std::optional<Role> role = passed_on;
      if (gives_data(operation) && takes_weights(operation, i)) role = Role{id, i};
      if (role && (!roles_[input] || *role < *roles_[input])) roles_[input] = role;
    }
  }

  const Operation* biased_by(Role role) const {
    const Operation& sum = graph_.operations[role.operation];
    if (!is_binary(sum, Binary::Kind::add)) return nullptr;
    const std::optional<OperationId> producer = uses_.producer(sum.inputs[1 - role.input]);
    if (!producer) return nullptr;
    const Operation& host = graph_.operations[*producer];
    const bool is_bare = host.has_weights() && !graph_.node(host).has_input(2);
    return is_bare || is_binary(host, Binary::Kind::multiply) ? &host : nullptr;
  }

  // A lone number is a setting, unless a layer has a single output. A factor that is no vector is a
  // mask, or a table of rotations.
  bool suits(const Tensor& tensor, Role role) const {
    if (tensor.rank() == 0 || tensor.elements() == 0) return false;
    const Operation& operation = graph_.operations[role.operation];
    if (is_binary(operation, Binary::Kind::multiply)) {
      return tensor.elements() > 1 && std::ranges::max(tensor.shape) == tensor.elements();
    }
    if (!is_binary(operation, Binary::Kind::add)) return true;
    const Operation* host = biased_by(role);
    const bool is_bias = host != nullptr && host->has_weights() && !is_data_[host->inputs[1]];
    return is_bias || (tensor.elements() > 1 && !is_mask(tensor));
  }

  // One that hides scores from a softmax.
  static bool is_mask(const Tensor& tensor) {
    constexpr float kHiding = -9000;
    for (int64_t i = 0; i < tensor.elements(); ++i) {
      if (element_as<float>(tensor.dtype, tensor.constant.data(), i) < kHiding) return true;
    }
    return false;
  }

  const Graph& graph_;
  Uses uses_;
  IdVector<TensorId, bool> is_data_;
  IdVector<TensorId, std::optional<Role>> roles_;
};

bool is_within(std::string_view name, std::string_view layer) {
  return name.size() > layer.size() && name.starts_with(layer) &&
         (name[layer.size()] == '.' || name[layer.size()] == '/');
}

Weights last_layers(const Weights& all, size_t count) {
  std::set<int> layers;
  for (auto weight = all.rbegin(); weight != all.rend() && layers.size() < count; ++weight) {
    layers.insert(weight->layer);
  }
  Weights chosen = all;
  std::erase_if(chosen, [&](const Weight& weight) { return !layers.contains(weight.layer); });
  return chosen;
}

// Adds the tensors that a name stands for. False if there are none.
bool add_named(const Weights& all, const std::string& name, std::set<TensorId>& tensors) {
  // Exporters rename a matrix that they transpose, so "fc.*" means the whole layer too.
  const std::string layer = name.substr(0, name.size() - (name.ends_with(".*") ? 2 : 0));
  std::set<int> layers;
  for (const Weight& weight : all) {
    if (is_within(weight.name, layer)) layers.insert(weight.layer);
  }
  bool is_found = false;
  for (const Weight& weight : all) {
    if (layers.contains(weight.layer) || weight.name == name ||
        fnmatch(name.c_str(), weight.name.c_str(), 0) == 0) {
      tensors.insert(weight.stored.tensor);
      is_found = true;
    }
  }
  return is_found;
}

Weights named(Weights all, std::span<const std::string> names, bool keeps) {
  std::set<TensorId> tensors;
  for (const std::string& name : names) {
    if (add_named(all, name, tensors)) continue;
    std::vector<std::string> last;
    for (const Weight& weight : last_layers(all, 2)) last.push_back(format("'{}'", weight.name));
    fail(ErrorCode::invalid_argument, "no weight or layer is named '{}'; the last weights are {}",
         name, last.empty() ? "none" : join(last));
  }
  std::erase_if(all,
                [&](const Weight& each) { return tensors.contains(each.stored.tensor) != keeps; });
  return all;
}

// The user's word counts for more than a guess: any stored float may be named exactly.
Weights with_named_constants(Weights all, const Model& model, std::span<const std::string> names) {
  for (const StoredFloats& stored : model.stored_floats) {
    const std::string& name = model.main().tensors[stored.tensor].name;
    if (std::ranges::count(names, name) > 0 && std::ranges::count(all, name, &Weight::name) == 0) {
      all.push_back({name, stored, -1});
    }
  }
  return all;
}

bool is_uniform(const Tensor& tensor) {
  const std::string_view bytes = tensor.constant.text();
  return bytes.starts_with(bytes.substr(size_of(tensor.dtype)));
}

}  // namespace

Weights weights_of(const Model& model) {
  const WeightFinder finder(model.main());
  std::multimap<WeightFinder::Role, StoredFloats> found;
  for (const StoredFloats& stored : model.stored_floats) {
    if (const auto role = finder.role_of(stored.tensor)) found.emplace(*role, stored);
  }
  Weights weights;
  for (const auto& [role, stored] : found) {
    weights.push_back({model.main().tensors[stored.tensor].name, stored, finder.layer_of(role)});
  }
  return weights;
}

std::vector<StoredFloats> tied_by_chance(const Model& model) {
  const Graph& graph = model.main();
  const Uses uses(graph);
  std::set<int> shared_layers;  // which are truly applied twice, so that their biases are too
  Weights tied;
  for (const Weight& weight : weights_of(model)) {
    const Tensor& tensor = graph.tensors[weight.stored.tensor];
    if (uses.readers(weight.stored.tensor).size() < 2 || tensor.elements() < 2) continue;
    is_uniform(tensor) ? tied.push_back(weight) : void(shared_layers.insert(weight.layer));
  }
  std::vector<StoredFloats> found;
  for (const Weight& weight : tied) {
    if (!shared_layers.contains(weight.layer)) found.push_back(weight.stored);
  }
  return found;
}

Weights chosen_weights(const Model& model, const LayerChoice& choice) {
  if (choice.last > 0 && !choice.names.empty()) {
    fail(ErrorCode::invalid_argument, "expected a count of layers or their names, but not both");
  }
  Weights chosen = with_named_constants(weights_of(model), model, choice.names);
  expect_supported(!chosen.empty(), "the model has no float weights to train{}",
                   model.graphs.size() > 1 ? " outside its control flow"
                                           : "; if it is quantized, train the float one");
  const Weights thawed = named(chosen, choice.frozen, /*keeps=*/false);
  if (choice.last > 0) chosen = last_layers(chosen, choice.last);
  if (!choice.names.empty()) chosen = named(chosen, choice.names, /*keeps=*/true);
  std::set<TensorId> allowed;
  for (const Weight& weight : thawed) allowed.insert(weight.stored.tensor);
  std::erase_if(chosen, [&](const Weight& each) { return !allowed.contains(each.stored.tensor); });
  if (chosen.empty()) fail(ErrorCode::invalid_argument, "all is frozen, so nothing would learn");
  return chosen;
}

}  // namespace plait
