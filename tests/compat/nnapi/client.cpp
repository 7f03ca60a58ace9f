#include "client.h"

namespace nnapi_test {

uint32_t Model::operand(int32_t code, const Dimensions& dimensions, float scale) {
  const ANeuralNetworksOperandType type = type_of(code, dimensions, scale);
  EXPECT_OK(ANeuralNetworksModel_addOperand(*this, &type));
  return count_++;
}

uint32_t Model::floats(const Dimensions& dimensions, const Floats& values) {
  const uint32_t index = floats(dimensions);
  EXPECT_OK(ANeuralNetworksModel_setOperandValue(*this, index, values.data(), 4 * values.size()));
  return index;
}

uint32_t Model::integers(const Dimensions& dimensions, const Integers& values) {
  const uint32_t index = integers(dimensions);
  EXPECT_OK(ANeuralNetworksModel_setOperandValue(*this, index, values.data(), 4 * values.size()));
  return index;
}

uint32_t Model::scalar(int32_t value) {
  const uint32_t index = operand(ANEURALNETWORKS_INT32);
  EXPECT_OK(ANeuralNetworksModel_setOperandValue(*this, index, &value, sizeof value));
  return index;
}

uint32_t Model::reference(const Model& model) {
  const uint32_t index = operand(ANEURALNETWORKS_MODEL);
  EXPECT_OK(ANeuralNetworksModel_setOperandValueFromModel(*this, index, model));
  return index;
}

int Model::try_add(int32_t code, const Indices& inputs, const Indices& outputs) {
  return ANeuralNetworksModel_addOperation(*this, code, inputs.size(), inputs.data(),
                                           outputs.size(), outputs.data());
}

int Model::try_add_ex(int32_t code, const Indices& inputs, const Indices& outputs) {
  return ANeuralNetworksModel_addOperationEx(*this, code, inputs.size(), inputs.data(),
                                             outputs.size(), outputs.data());
}

int Model::try_identify(const Indices& inputs, const Indices& outputs) {
  return ANeuralNetworksModel_identifyInputsAndOutputs(*this, inputs.size(), inputs.data(),
                                                       outputs.size(), outputs.data());
}

uint32_t Model::add(int32_t code, const Indices& inputs, uint32_t output) {
  EXPECT_OK(try_add(code, inputs, {output}));
  return output;
}

void Model::finish(const Indices& inputs, const Indices& outputs) {
  EXPECT_OK(try_identify(inputs, outputs));
  EXPECT_OK(ANeuralNetworksModel_finish(*this));
}

Model doubler(const Dimensions& dimensions) {
  Model model;
  const uint32_t x = model.floats(dimensions);
  model.finish({x}, {model.sum(x, x, model.floats(dimensions))});
  return model;
}

ANeuralNetworksDevice* device_named(std::string_view name) {
  uint32_t count = 0;
  EXPECT_OK(ANeuralNetworks_getDeviceCount(&count));
  for (uint32_t i = 0; i < count; ++i) {
    ANeuralNetworksDevice* device = nullptr;
    const char* its_name = "";
    EXPECT_OK(ANeuralNetworks_getDevice(i, &device));
    EXPECT_OK(ANeuralNetworksDevice_getName(device, &its_name));
    if (name == its_name) return device;
  }
  return nullptr;
}

Compilation compile(const Model& model, const char* device) {
  Compilation compilation;
  if (device == nullptr) {
    EXPECT_OK(ANeuralNetworksCompilation_create(model, compilation.place()));
  } else {
    const ANeuralNetworksDevice* chosen = device_named(device);
    EXPECT_OK(ANeuralNetworksCompilation_createForDevices(model, &chosen, 1, compilation.place()));
  }
  EXPECT_OK(ANeuralNetworksCompilation_finish(compilation));
  return compilation;
}

Dimensions Execution::shape(int32_t index, int expected_code) {
  uint32_t rank = 0;
  EXPECT_EQ(ANeuralNetworksExecution_getOutputOperandRank(*this, index, &rank), expected_code);
  Dimensions dimensions(rank);
  if (rank > 0) {
    EXPECT_EQ(ANeuralNetworksExecution_getOutputOperandDimensions(*this, index, dimensions.data()),
              expected_code);
  }
  return dimensions;
}

Floats run(const Compilation& compilation, const std::vector<Floats>& inputs, size_t count) {
  Execution execution(compilation);
  for (size_t i = 0; i < inputs.size(); ++i) execution.input(i, inputs[i]);
  const Floats& result = execution.output(0, count);
  EXPECT_OK(execution.compute());
  return result;
}

}  // namespace nnapi_test
