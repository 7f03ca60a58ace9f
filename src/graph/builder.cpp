#include "graph/builder.h"

#include "graph/limits.h"

namespace plait {

TensorId GraphBuilder::integers(std::span<const int32_t> values) {
  return graph_.tensors.add({.name = "integers",
                             .dtype = DType::i32,
                             .shape = {static_cast<int64_t>(values.size())},
                             .constant = SharedBytes::copy_of(values.data(), values.size_bytes())});
}

TensorId GraphBuilder::real(float value) {
  return graph_.tensors.add(
      {.name = "real", .constant = SharedBytes::copy_of(&value, sizeof value)});
}

TensorId GraphBuilder::stored_scalar(int64_t value, const Tensor& model) {
  Tensor scalar{.name = "filler",
                .dtype = model.dtype,
                .quantization = model.quantization,
                .constant = SharedBytes::copy_of(&value, size_of(model.dtype))};
  // Checked before the copy, this draws a false -Warray-bounds from GCC 14.
  expect_supported(!scalar.quantization.per_channel(), "is quantized per channel");
  return graph_.tensors.add(std::move(scalar));
}

TensorId GraphBuilder::reencoded(TensorId id, const Tensor& model) {
  const Tensor& tensor = graph_.tensors[id];
  return graph_.tensors.add({tensor.name, model.dtype, tensor.shape, model.quantization});
}

void GraphBuilder::add(const Attributes& attributes, std::vector<TensorId> inputs,
                       std::vector<TensorId> outputs) {
  check_operation_count(graph_.operations.size() + 1);
  graph_.operations.add({attributes, std::move(inputs), std::move(outputs), origins_});
}

TensorId GraphBuilder::converted(TensorId id, const Tensor& model) {
  if (same_encoding(graph_.tensors[id], model)) return id;
  const TensorId result = reencoded(id, model);
  add(Convert{}, {id}, {result});
  return result;
}

void GraphBuilder::concat(int32_t axis, std::vector<TensorId> inputs, TensorId output,
                          Activation activation) {
  const Tensor& joined = graph_.tensors[output];
  for (TensorId& input : inputs) {
    if (input != kAbsent && graph_.tensors[input].dtype == joined.dtype) {
      input = converted(input, joined);
    }
  }
  const TensorId unclamped = activation.is_identity() ? output : reencoded(output, joined);
  add(Concat{axis}, std::move(inputs), {unclamped});
  if (unclamped != output) add(Unary{.activation = activation}, {unclamped}, {output});
}

const Tensor& GraphBuilder::tensor(TensorId id) {
  catch_up();
  return graph_.tensors[id];
}

Knowledge GraphBuilder::knowledge(TensorId id) {
  const Tensor& known = graph_.tensors[id];
  return known.is_constant() ? Knowledge{known.rank(), true, true} : Knowledge{};
}

TensorId GraphBuilder::capture(GraphBuilder& owner, TensorId id) {
  expect(&owner.graph() == &graph_, "'{}' is a tensor of another graph", owner.tensor(id).name);
  return id;
}

}  // namespace plait
