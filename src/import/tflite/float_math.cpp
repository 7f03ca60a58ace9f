#include "import/tflite/float_math.h"

#include "import/tflite/subgraphs.h"

namespace plait::tflite {

FloatMath::FloatMath(Context& op, size_t inputs) : op_(op), builder_(op.builder()) {
  expect(op.inputs().size() <= inputs, "has {} inputs; expected at most {}", op.inputs().size(),
         inputs);
  expect(op.outputs().size() == 1, "has {} outputs; expected 1", op.outputs().size());
}

TensorId FloatMath::input(size_t i) {
  return builder_.converted(op_.input_id(i), {.dtype = DType::f32});
}

TensorId FloatMath::apply(const Attributes& attributes, std::vector<TensorId> inputs) {
  const TensorId value = new_value();
  builder_.add(attributes, std::move(inputs), {value});
  return value;
}

std::vector<TensorId> FloatMath::cut(Cut how, std::vector<TensorId> operands, size_t parts) {
  std::vector<TensorId> values(parts);
  for (TensorId& value : values) value = new_value();
  builder_.add(how, std::move(operands), values);
  return values;
}

void FloatMath::finish(const Attributes& attributes, std::vector<TensorId> inputs,
                       TensorId result) {
  if (op_.graph().tensors[result].dtype == DType::f32) {
    builder_.add(attributes, std::move(inputs), {result});
  } else {
    builder_.add(Convert{}, {apply(attributes, std::move(inputs))}, {result});
  }
}

// Its shape is left to inference. A few bytes of the file can ask for many values, so each is
// charged.
TensorId FloatMath::new_value() {
  const std::string& name = op_.output().name;
  op_.model().file().charge(sizeof(Tensor) + name.size());
  return op_.graph().tensors.add({name});
}

}  // namespace plait::tflite
