#include "compat/nnapi/translate/context.h"

#include "compat/nnapi/translate/operands.h"
#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {

OperandTensors::OperandTensors(const Definition& definition, GraphBuilder& builder)
    : definition_(definition), builder_(builder), tensors_(definition.operands.size(), kAbsent) {}

TensorId OperandTensors::operator[](uint32_t index) {
  TensorId& id = tensors_[index];
  if (id == kAbsent) id = builder_.graph().tensors.add(tensor_of(definition_, index));
  return id;
}

void OperandTensors::check_shapes(const Graph& inferred) const {
  for (size_t index = 0; index < tensors_.size(); ++index) {
    if (tensors_[index] == kAbsent) continue;
    const Tensor& tensor = inferred.tensors[tensors_[index]];
    expect(may_have_shape(definition_.operands[index], tensor.shape),
           "{} comes out as {}, which is not the shape that it was given", tensor.name, tensor);
  }
}

bool Context::has_input(size_t i) const {
  return i < input_count() && operand(i).source != Operand::Source::omitted;
}

void Context::expect_rank(size_t i, size_t rank) const {
  const size_t stated = operand(i).dimensions.size();
  expect(stated == 0 || stated == rank, "input {} has {} dimensions; expected {}", i, stated, rank);
}

std::vector<TensorId> Context::inputs(size_t first, size_t end) {
  std::vector<TensorId> ids;
  for (size_t i = first; i < end; ++i) ids.push_back(input(i));
  return ids;
}

std::vector<TensorId> Context::outputs() {
  std::vector<TensorId> ids;
  ids.reserve(output_count());
  for (size_t i = 0; i < output_count(); ++i) ids.push_back(output(i));
  return ids;
}

template <class T>
T Context::option(size_t i) const {
  expect(has_input(i), "input {} is omitted", i);
  const Operand& scalar = operand(i);
  expect_supported(scalar.source == Operand::Source::constant,
                   "input {} is an option, and cannot be computed by the model", i);
  expect(scalar.value.size() == sizeof(T), "input {} has {} bytes; expected {}", i,
         scalar.value.size(), sizeof(T));
  T value;
  copy_bytes(&value, scalar.value.data(), sizeof value);
  return value;
}

int32_t Context::integer(size_t i) const { return option<int32_t>(i); }

float Context::real(size_t i) const {
  return is_float16(operand(i)) ? static_cast<float>(option<Half>(i)) : option<float>(i);
}

bool Context::flag(size_t i) const { return has_input(i) && option<Bool8>(i); }

Activation Context::fused(size_t i) const {
  switch (integer(i)) {
    case ANEURALNETWORKS_FUSED_NONE: return {};
    case ANEURALNETWORKS_FUSED_RELU: return Activation::relu();
    case ANEURALNETWORKS_FUSED_RELU1: return {-1, 1};
    case ANEURALNETWORKS_FUSED_RELU6: return Activation::relu6();
    default: fail(ErrorCode::invalid_model, "has the unknown fused activation {}", integer(i));
  }
}

GraphId Context::graph_for(size_t i, size_t passed_on) const {
  expect(operand(i).model != nullptr, "input {} has not been given a model", i);
  return graph_for_(*operand(i).model, passed_on);
}

void Context::emit_tensor(const Attributes& attributes, const std::vector<TensorId>& inputs) {
  const Value result = emit_like(tensor(output()), attributes, values_of(builder(), inputs));
  emit(Reshape{Reshape::Kind::unscalar}, {result.id()});
}

TensorId Context::image(size_t i, bool is_nchw) {
  return is_nchw ? transposed(value(i), {0, 2, 3, 1}).id() : input(i);
}

void Context::emit_on_image(const Attributes& attributes, std::vector<TensorId> inputs,
                            bool is_nchw) {
  if (is_nchw) {
    const Value nhwc = emit_like(tensor(output()), attributes, values_of(builder(), inputs));
    emit(Transpose{}, {nhwc.id(), builder().integers({0, 3, 1, 2})});
  } else {
    emit(attributes, std::move(inputs));
  }
}

}  // namespace plait::nnapi
