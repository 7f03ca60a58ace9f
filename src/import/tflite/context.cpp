#include "import/tflite/context.h"

#include "import/tflite/schema.h"
#include "import/tflite/subgraphs.h"

namespace plait::tflite {

Activation clamp_of(FusedActivation fused) {
  switch (fused) {
    case FusedActivation::none: return {};
    case FusedActivation::relu: return Activation::relu();
    case FusedActivation::relu_n1_to_1: return {-1, 1};
    case FusedActivation::relu6: return Activation::relu6();
    case FusedActivation::sign_bit:
      fail(ErrorCode::unsupported, "the fused activation SIGN_BIT is not supported");
    default:
      fail(ErrorCode::unsupported, "has the unknown fused activation {}", static_cast<int>(fused));
  }
}

Context::Context(const flat::Table& op, ModelReader& model, TensorTable& tensors, Graph& graph,
                 GraphBuilder& builder)
    : op_(op), model_(model), tensors_(tensors), graph_(graph), builder_(builder) {
  for (const int32_t index : op[schema::op::kInputs]) {
    inputs_.push_back(index == -1 ? kAbsent : tensors.source(index));
  }
  for (const int32_t index : op[schema::op::kOutputs]) {
    outputs_.push_back(tensors.target(index));
    expect_supported(!tensors.variable_handle(index), "its output is a variable tensor");
  }
}

flat::Table Context::options(OptionsTag tag) const {
  return OptionsTag{op_[schema::op::kOptionsTag]} == tag ? op_[schema::op::kOptions]
                                                         : flat::Table();
}

flat::Table Context::second_options(OptionsTag tag) const {
  return OptionsTag{op_[schema::op::kSecondOptionsTag]} == tag ? op_[schema::op::kSecondOptions]
                                                               : flat::Table();
}

SharedBytes Context::custom_options() const {
  const uint64_t offset = op_[schema::op::kCustomOptionsOffset];
  return offset > 1 ? model_.file().range(offset, op_[schema::op::kCustomOptionsSize])
                    : op_[schema::op::kCustomOptions];
}

std::vector<TensorId> Context::intermediates() {
  std::vector<TensorId> ids;
  for (const int32_t index : op_[schema::op::kIntermediates]) ids.push_back(tensors_.target(index));
  return ids;
}

TensorId Context::next_state(size_t i) {
  const TensorId state = input_id(i);
  const auto handle = tensors_.variable_handle(op_[schema::op::kInputs].at(i));
  expect(handle.has_value(), "input {} is not a variable tensor", i);
  const TensorId next = builder_.reencoded(state, graph_.tensors[state]);
  assignments_.push_back({*handle, next});
  return next;
}

void Context::store_states() {
  for (auto& operands : std::exchange(assignments_, {}))
    builder_.add(AssignVariable{}, operands, {});
}

TensorId Context::input_id(size_t i) const {
  expect(has_input(i), "input {} is missing", i);
  return inputs_[i];
}

Tensor& Context::input(size_t i) { return graph_.tensors[input_id(i)]; }

Tensor& Context::output(size_t i) {
  expect(i < outputs_.size(), "output {} is missing", i);
  return graph_.tensors[outputs_[i]];
}

TensorId Context::only_output() const {
  expect(outputs_.size() == 1, "has {} outputs; expected 1", outputs_.size());
  return outputs_[0];
}

void Context::expect_float_inputs(size_t count) {
  expect(inputs_.size() == count, "has {} inputs; expected {}", inputs_.size(), count);
  for (size_t i = 0; i < count; ++i) expect_numeric(input(i), kFloat32);
}

void Context::charge(size_t bytes) { model_.file().charge(bytes); }

void Context::activate(FusedActivation fused,
                       FunctionRef<void(TensorId result, Activation clamp)> produce) {
  const TensorId result = only_output();
  if (fused != FusedActivation::tanh) {
    produce(result, clamp_of(fused));
    return;
  }
  // The file gives no scale for the value before the activation.
  expect_supported(is_float(output().dtype), "a fused TANH is supported only on floats");
  const TensorId linear = builder_.reencoded(result, output());
  produce(linear, {});
  builder_.add(Unary{Unary::Kind::tanh}, {linear}, outputs_);
}

Window window_of(Padding padding, WindowAxis height, WindowAxis width) {
  expect(padding == Padding::same || padding == Padding::valid,
         "has the padding {}; expected SAME (0) or VALID (1)", static_cast<int>(padding));
  return {height, width, padding == Padding::same};
}

}  // namespace plait::tflite
