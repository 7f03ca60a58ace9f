#include "support/net.h"

#include "backends/reference/reference.h"
#include "graph/infer.h"
#include "graph/verify.h"

namespace plait::test {
namespace {

// What one operation may add to the error, as a share of the largest number that it handles.
// Sequential float32 sums of some thousand terms come within a fifth of it.
constexpr double kRounding = 1e-5;

// The size of the numbers that an operation rounds. A sum may cancel, so its terms count too.
double working_magnitude(const Operation& operation, const Node& node) {
  const double result = magnitude_of(node.output());
  if (operation.as<Softmax>() != nullptr) return result;
  if (operation.as<Unary>() != nullptr) return std::max(result, 1.0);
  if (operation.as<Reshape>() != nullptr || operation.as<Concat>() != nullptr ||
      operation.as<Pad>() != nullptr || operation.as<Convert>() != nullptr) {
    return 0;
  }
  if (operation.as<DynamicQuantize>() != nullptr) return 0;
  if (operation.is_product() && is_dynamic_product(node)) return 0;
  const auto* reduce = operation.as<Reduce>();
  const bool sums = reduce != nullptr && reduce->kind == Reduce::Kind::sum;
  return std::max(result, magnitude_of(node.input()) * (sums ? std::sqrt(Reduce::terms(node)) : 1));
}

// By how much an operation magnifies an error in one of its inputs.
double gain(const Operation& operation, const Node& node, size_t input) {
  const auto* binary = operation.as<Binary>();
  if (binary != nullptr &&
      (binary->kind == Binary::Kind::multiply || binary->kind == Binary::Kind::prelu)) {
    return std::max(1.0, magnitude_of(node.input(1 - input)));
  }
  const auto* reduce = operation.as<Reduce>();
  const bool sums = reduce != nullptr && reduce->kind == Reduce::Kind::sum;
  return sums ? std::sqrt(Reduce::terms(node)) : 1;
}

}  // namespace

TensorId Net::record(Tensor value, Note note) {
  value.name = format("t{}", graph_.tensors.size());
  notes_.add(note);
  return graph_.tensors.add(std::move(value));
}

TensorId Net::input(Tensor value) {
  return graph_.inputs.emplace_back(record(std::move(value), {}));
}

TensorId Net::constant(Tensor value) { return record(std::move(value), {.is_constant = true}); }

TensorId Net::integers(const Values& values) {
  return constant(array({static_cast<int64_t>(values.size())}, values, {DType::i32}));
}

TensorId Net::add(const Attributes& attributes, std::vector<TensorId> inputs,
                  const std::optional<Encoding>& encoding) {
  const Encoding stored = encoding.value_or(encoding_of((*this)[inputs.front()]));
  return add_many(attributes, std::move(inputs), {stored}).front();
}

std::vector<TensorId> Net::add_many(const Attributes& attributes, std::vector<TensorId> inputs,
                                    const std::vector<Encoding>& encodings) {
  Operation operation{attributes, std::move(inputs)};
  operation.outputs.reserve(encodings.size());
  for (const Encoding& stored : encodings) {
    operation.outputs.push_back(record({"", stored.dtype, {}, stored.quantization}, {}));
  }
  operation.origins = {{static_cast<int>(operation_count()), to_string(operation)}};
  validate(graph_, operation);
  work_out(operation);
  return graph_.operations[graph_.operations.add(std::move(operation))].outputs;
}

void Net::work_out(const Operation& operation) {
  infer_outputs(graph_, operation);
  const reference::ConstantEvaluator evaluator;
  make_outputs_constant(graph_, operation, evaluator);
  for (const TensorId result : operation.outputs) {
    if (is_float((*this)[result].dtype)) notes_[result].tolerance = tolerance_of(operation);
  }
}

Net Net::with_inputs(FunctionRef<Tensor(TensorId input)> value_of) const {
  Net other = *this;
  for (const TensorId id : inputs()) {
    other.graph_.tensors[id] = value_of(id);
    other.graph_.tensors[id].name = (*this)[id].name;
  }
  for (const Operation& operation : graph_.operations) other.work_out(operation);
  return other;
}

bool Net::is_filter(TensorId id) const {
  return std::ranges::any_of(graph_.operations, [&](const Operation& operation) {
    return operation.is_one_of<Conv, TransposeConv, Conv3D>() && operation.inputs[1] == id;
  });
}

double Net::tolerance_of(const Operation& operation) const {
  const Node node = graph_.node(operation);
  double inherited = 0;
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!node.has_input(i) || tolerance(node.input_id(i)) == 0) continue;
    inherited = std::max(inherited, tolerance(node.input_id(i)) * gain(operation, node, i));
  }
  return inherited + kRounding * working_magnitude(operation, node);
}

Model Net::model() const {
  Model model{"test"};
  model.main() = graph_;
  for (const TensorId id : graph_.tensors.ids()) {
    if (!notes_[id].is_constant) model.main().tensors[id].constant = {};
  }
  for (const Operation& operation : graph_.operations) {
    model.operators.push_back(operation.origins.front());
  }
  model.main() = verified(std::move(model.main()));
  return model;
}

Tensor evaluate(const Attributes& attributes, const std::vector<Tensor>& inputs,
                const std::optional<Encoding>& encoding) {
  Net net;
  std::vector<TensorId> ids;
  for (const Tensor& input : inputs) ids.push_back(net.constant(input));
  return net[net.add(attributes, ids, encoding)];
}

}  // namespace plait::test
