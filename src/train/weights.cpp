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
    if (tensor.rank() == 0 || tensor.elements() == 0 || is_mask(tensor)) return false;
    const Operation& operation = graph_.operations[role.operation];
    if (is_binary(operation, Binary::Kind::multiply)) {
      return tensor.elements() > 1 && std::ranges::max(tensor.shape) == tensor.elements();
    }
    if (tensor.elements() > 1 || !is_binary(operation, Binary::Kind::add)) return true;
    const Operation* host = biased_by(role);
    return host != nullptr && host->has_weights();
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

Weights named_layers(const Weights& all, std::span<const std::string> names) {
  std::set<int> layers;
  std::set<TensorId> tensors;
  for (const std::string& name : names) {
    bool is_found = false;
    for (const Weight& weight : all) {
      const bool is_named =
          weight.name == name || fnmatch(name.c_str(), weight.name.c_str(), 0) == 0;
      if (is_named) tensors.insert(weight.stored.tensor);
      if (is_within(weight.name, name)) layers.insert(weight.layer);
      is_found |= is_named || is_within(weight.name, name);
    }
    if (is_found) continue;
    std::vector<std::string> last;
    for (const Weight& weight : last_layers(all, 2)) last.push_back(format("'{}'", weight.name));
    fail(ErrorCode::invalid_argument, "no weight or layer is named '{}'; the last weights are {}",
         name, last.empty() ? "none" : join(last));
  }
  Weights chosen = all;
  std::erase_if(chosen, [&](const Weight& weight) {
    return !layers.contains(weight.layer) && !tensors.contains(weight.stored.tensor);
  });
  return chosen;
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
  const Uses uses(model.main());
  std::vector<StoredFloats> tied;
  for (const Weight& weight : weights_of(model)) {
    const Tensor& tensor = model.main().tensors[weight.stored.tensor];
    const std::string_view bytes = tensor.constant.text();
    const bool is_uniform = bytes.starts_with(bytes.substr(size_of(tensor.dtype)));
    if (tensor.elements() > 1 && is_uniform && uses.readers(weight.stored.tensor).size() > 1) {
      tied.push_back(weight.stored);
    }
  }
  return tied;
}

Weights chosen_weights(const Model& model, const LayerChoice& choice) {
  const Weights all = weights_of(model);
  expect_supported(!all.empty(),
                   "the model has no float weights to train; if it is quantized, train the float "
                   "one, and quantize that again");
  if (choice.last > 0 && !choice.names.empty()) {
    fail(ErrorCode::invalid_argument, "expected a count of layers or their names, but not both");
  }
  if (choice.last > 0) return last_layers(all, choice.last);
  return choice.names.empty() ? all : named_layers(all, choice.names);
}

}  // namespace plait
