// Building a model, rightly and wrongly.
#include <cmath>

#include "client.h"

namespace nnapi_test {
namespace {

int add_operand(const ANeuralNetworksOperandType& type) {
  return ANeuralNetworksModel_addOperand(Model(), &type);
}

int finish_code(Model& model, const Indices& inputs, const Indices& outputs) {
  EXPECT_OK(model.try_identify(inputs, outputs));
  return ANeuralNetworksModel_finish(model);
}

TEST(Operands, AreRefusedIfTheirTypeIsInvalid) {
  const Dimensions two = {2};
  const Dimensions rank_nine(9, 1);
  const Dimensions huge = {1U << 20, 1U << 20};
  for (const ANeuralNetworksOperandType& type : {
           type_of(-1),
           type_of(ANEURALNETWORKS_MODEL + 1),
           type_of(ANEURALNETWORKS_INT32, two),
           type_of(ANEURALNETWORKS_TENSOR_FLOAT32, two, 0.5F),
           type_of(ANEURALNETWORKS_TENSOR_FLOAT32, two, 0, 1),
           type_of(ANEURALNETWORKS_TENSOR_FLOAT32, rank_nine),
           type_of(ANEURALNETWORKS_TENSOR_FLOAT32, huge),
           type_of(ANEURALNETWORKS_TENSOR_INT32, two, -1),
           type_of(ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, two, 0),
           type_of(ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, two, NAN),
           type_of(ANEURALNETWORKS_TENSOR_QUANT8_ASYMM, two, 1, 256),
           type_of(ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED, two, 1, 128),
           type_of(ANEURALNETWORKS_TENSOR_QUANT16_SYMM, two, 1, 1),
           type_of(ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL, two, 1),
       }) {
    EXPECT_CODE(BAD_DATA, add_operand(type)) << "type " << type.type;
  }
  EXPECT_CODE(UNEXPECTED_NULL, add_operand({ANEURALNETWORKS_TENSOR_FLOAT32, 1, nullptr}));
  EXPECT_OK(add_operand(type_of(ANEURALNETWORKS_TENSOR_QUANT8_ASYMM_SIGNED, two, 1, -128)));
}

TEST(Operands, TakeOneScaleForEachChannel) {
  Model model;
  const uint32_t filter = model.operand(ANEURALNETWORKS_TENSOR_QUANT8_SYMM_PER_CHANNEL, {2, 3});
  const auto set = [&](uint32_t index, uint32_t dimension, const Floats& scales) {
    const ANeuralNetworksSymmPerChannelQuantParams params{
        dimension, static_cast<uint32_t>(scales.size()), scales.data()};
    return ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(model, index, &params);
  };
  const uint32_t x = model.floats({2});
  EXPECT_CODE(BAD_DATA, finish_code(model, {x}, {model.sum(x, x, model.floats({2}))}));
  EXPECT_CODE(BAD_DATA, set(x, 0, {1, 1}));
  EXPECT_CODE(BAD_DATA, set(filter, 2, {1, 1}));
  EXPECT_CODE(BAD_DATA, set(filter, 1, {1, 1}));
  EXPECT_CODE(BAD_DATA, set(filter, 0, {1, 0}));
  EXPECT_OK(set(filter, 0, {1, 2}));
  EXPECT_OK(ANeuralNetworksModel_finish(model));
}

TEST(Operands, TakeOnlyAValueThatFits) {
  Model model;
  const Floats values = {1, 2, 3};
  const auto set = [&](int32_t index, size_t length) {
    return ANeuralNetworksModel_setOperandValue(model, index, values.data(), length);
  };
  const uint32_t pair = model.floats({2});
  EXPECT_CODE(BAD_DATA, set(pair, 12));
  EXPECT_CODE(BAD_DATA, set(-1, 8));
  EXPECT_CODE(BAD_DATA, set(1, 8));
  EXPECT_CODE(BAD_DATA, set(model.floats({0}), 8));
  EXPECT_CODE(BAD_DATA, set(model.operand(ANEURALNETWORKS_MODEL), 8));
  EXPECT_CODE(UNEXPECTED_NULL, ANeuralNetworksModel_setOperandValue(model, pair, nullptr, 8));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksModel_setOperandValueFromModel(model, pair, doubler()));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksModel_setOperandValueFromModel(
                             model, model.operand(ANEURALNETWORKS_MODEL), model));
  EXPECT_OK(model.try_identify({pair}, {}));
  EXPECT_CODE(BAD_DATA, set(pair, 8));
}

TEST(Operations, AreCheckedAsTheyAreAdded) {
  Model model;
  const uint32_t x = model.floats({2});
  const uint32_t y = model.floats({2});
  EXPECT_CODE(BAD_DATA, model.try_add(-1, {x}, {y}));
  EXPECT_CODE(BAD_DATA, model.try_add(ANEURALNETWORKS_RANK + 1, {x}, {y}));
  EXPECT_CODE(BAD_DATA, model.try_add(ANEURALNETWORKS_RELU, {2}, {y}));
  EXPECT_CODE(BAD_DATA, model.try_add(ANEURALNETWORKS_RELU, {x}, {2}));
  EXPECT_CODE(BAD_DATA, model.try_add(ANEURALNETWORKS_RELU, {x, x}, {y}));
  EXPECT_CODE(BAD_DATA, model.try_add(ANEURALNETWORKS_ADD, {x, x, x}, {y}));
  EXPECT_CODE(UNEXPECTED_NULL,
              ANeuralNetworksModel_addOperation(model, ANEURALNETWORKS_RELU, 1, nullptr, 1, &y));

  model.finish({x}, {model.add(ANEURALNETWORKS_RELU, {x}, y)});
  EXPECT_EQ(run(compile(model), {{-1, 2}}, 2), (Floats{0, 2})) << "a refusal must leave no trace";
}

TEST(Operations, MayComeInAnyOrder) {
  Model model;
  const uint32_t x = model.floats({2});
  const uint32_t twice = model.floats({2});
  const uint32_t thrice = model.floats({2});
  const uint32_t y = model.sum(twice, thrice, model.floats({2}));
  model.sum(twice, x, thrice);
  model.sum(x, x, twice);
  model.finish({x}, {y});
  EXPECT_EQ(run(compile(model), {{1, 2}}, 2), (Floats{5, 10}));
}

TEST(Edges, AreDistinctAndHaveNoValue) {
  Model model;
  const uint32_t x = model.floats({1});
  const uint32_t y = model.floats({1});
  const uint32_t constant = model.floats({1}, {1});
  EXPECT_CODE(BAD_DATA, model.try_identify({x}, {x}));
  EXPECT_CODE(BAD_DATA, model.try_identify({x, x}, {y}));
  EXPECT_CODE(BAD_DATA, model.try_identify({x}, {constant}));
  EXPECT_CODE(BAD_DATA, model.try_identify({constant}, {y}));
  EXPECT_CODE(BAD_DATA, model.try_identify({x}, {3}));
  EXPECT_OK(model.try_identify({x}, {y}));
  EXPECT_CODE(BAD_STATE, model.try_identify({x}, {y}));
}

TEST(Finishing, RefusesABrokenStructureAndSaysWhy) {
  struct Broken {
    std::vector<std::pair<uint32_t, uint32_t>> steps;  // from and to; 0 is the input, 1 the output
    const char* cause;
  };
  for (const Broken& broken : {
           Broken{{{0, 2}}, "no operation writes the output"},
           Broken{{{2, 1}}, "reads operand 2"},
           Broken{{{0, 1}, {0, 1}}, "both write operand 1"},
           Broken{{{0, 1}, {1, 0}}, "writes operand 0, which is an input"},
           Broken{{{2, 1}, {1, 2}}, "cycle"},
           Broken{{{1, 1}}, "cycle"},
       }) {
    Model model;
    for (int i = 0; i < 3; ++i) model.floats({1});
    for (const auto& [from, to] : broken.steps) model.add(ANEURALNETWORKS_RELU, {from}, to);
    testing::internal::CaptureStderr();
    EXPECT_CODE(BAD_DATA, finish_code(model, {0}, {1}));
    const std::string log = testing::internal::GetCapturedStderr();
    EXPECT_TRUE(log.starts_with("plait: ANeuralNetworksModel_finish: ")) << log;
    EXPECT_NE(log.find(broken.cause), std::string::npos) << log;
  }
  EXPECT_CODE(BAD_DATA, ANeuralNetworksModel_finish(Model()));
}

TEST(Finishing, EndsAllChanges) {
  Model model = doubler();
  const ANeuralNetworksOperandType type = type_of(ANEURALNETWORKS_INT32);
  EXPECT_CODE(BAD_STATE, ANeuralNetworksModel_addOperand(model, &type));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksModel_setOperandValue(model, 0, nullptr, 0));
  EXPECT_CODE(BAD_STATE, model.try_add(ANEURALNETWORKS_RELU, {0}, {1}));
  EXPECT_CODE(BAD_STATE, model.try_identify({0}, {1}));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksModel_relaxComputationFloat32toFloat16(model, true));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksModel_finish(model));
}

TEST(Compiling, FollowsItsStates) {
  Compilation compilation;
  EXPECT_CODE(BAD_STATE, ANeuralNetworksCompilation_create(Model(), compilation.place()));
  EXPECT_OK(ANeuralNetworksCompilation_create(doubler(), compilation.place()));
  ANeuralNetworksExecution* execution = nullptr;
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_create(compilation, &execution));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksBurst_create(compilation, Burst().place()));

  const uint8_t token[ANEURALNETWORKS_BYTE_SIZE_OF_CACHE_TOKEN] = {};
  EXPECT_CODE(BAD_DATA, ANeuralNetworksCompilation_setPreference(compilation, 3));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksCompilation_setPriority(compilation, 95));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksCompilation_setTimeout(compilation, 1));
  EXPECT_CODE(UNEXPECTED_NULL, ANeuralNetworksCompilation_setCaching(compilation, ".", nullptr));
  EXPECT_OK(
      ANeuralNetworksCompilation_setPreference(compilation, ANEURALNETWORKS_PREFER_LOW_POWER));
  EXPECT_OK(ANeuralNetworksCompilation_setPriority(compilation, ANEURALNETWORKS_PRIORITY_HIGH));
  EXPECT_OK(ANeuralNetworksCompilation_setCaching(compilation, ".", token));

  EXPECT_OK(ANeuralNetworksCompilation_finish(compilation));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksCompilation_finish(compilation));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksCompilation_setPreference(compilation, 0));
  EXPECT_EQ(run(compilation, {{1, 2}}, 2), (Floats{2, 4}));
}

TEST(Compiling, RefusesShapesThatDoNotMatch) {
  Model model;
  const uint32_t a = model.floats({2});
  const uint32_t b = model.floats({3});
  model.finish({a, b}, {model.sum(a, b, model.floats({3}))});
  Compilation compilation;
  EXPECT_OK(ANeuralNetworksCompilation_create(model, compilation.place()));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksCompilation_finish(compilation));
  ANeuralNetworksExecution* execution = nullptr;
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_create(compilation, &execution));
}

// Calls the function with every argument null or zero.
template <class... Args>
int with_nothing(int (*function)(Args...)) {
  return function(Args{}...);
}

template <class... Functions>
void expect_unexpected_null(Functions... functions) {
  const std::vector<int> codes = {with_nothing(functions)...};
  EXPECT_EQ(codes, std::vector<int>(codes.size(), ANEURALNETWORKS_UNEXPECTED_NULL));
}

TEST(Null, IsRefusedByEveryFunctionButFree) {
  expect_unexpected_null(
      ANeuralNetworks_getDeviceCount, ANeuralNetworks_getDevice, ANeuralNetworksDevice_getName,
      ANeuralNetworksDevice_getVersion, ANeuralNetworksDevice_getType,
      ANeuralNetworksDevice_getFeatureLevel, ANeuralNetworksDevice_wait,
      ANeuralNetworksMemory_createFromFd, ANeuralNetworksMemory_createFromAHardwareBuffer,
      ANeuralNetworksMemory_createFromDesc, ANeuralNetworksMemory_copy,
      ANeuralNetworksMemoryDesc_create, ANeuralNetworksMemoryDesc_addInputRole,
      ANeuralNetworksMemoryDesc_addOutputRole, ANeuralNetworksMemoryDesc_setDimensions,
      ANeuralNetworksMemoryDesc_finish, ANeuralNetworksModel_create,
      ANeuralNetworksModel_addOperand, ANeuralNetworksModel_setOperandValue,
      ANeuralNetworksModel_setOperandValueFromMemory, ANeuralNetworksModel_setOperandValueFromModel,
      ANeuralNetworksModel_setOperandSymmPerChannelQuantParams, ANeuralNetworksModel_addOperation,
      ANeuralNetworksModel_identifyInputsAndOutputs,
      ANeuralNetworksModel_relaxComputationFloat32toFloat16, ANeuralNetworksModel_finish,
      ANeuralNetworksModel_getSupportedOperationsForDevices, ANeuralNetworksCompilation_create,
      ANeuralNetworksCompilation_createForDevices, ANeuralNetworksCompilation_setPreference,
      ANeuralNetworksCompilation_setPriority, ANeuralNetworksCompilation_setCaching,
      ANeuralNetworksCompilation_setTimeout, ANeuralNetworksCompilation_finish,
      ANeuralNetworksExecution_create, ANeuralNetworksExecution_setInput,
      ANeuralNetworksExecution_setInputFromMemory, ANeuralNetworksExecution_setOutput,
      ANeuralNetworksExecution_setOutputFromMemory, ANeuralNetworksExecution_setMeasureTiming,
      ANeuralNetworksExecution_setTimeout, ANeuralNetworksExecution_setLoopTimeout,
      ANeuralNetworksExecution_compute, ANeuralNetworksExecution_burstCompute,
      ANeuralNetworksExecution_startCompute, ANeuralNetworksExecution_startComputeWithDependencies,
      ANeuralNetworksExecution_getOutputOperandRank,
      ANeuralNetworksExecution_getOutputOperandDimensions, ANeuralNetworksExecution_getDuration,
      ANeuralNetworksBurst_create, ANeuralNetworksEvent_wait,
      ANeuralNetworksEvent_createFromSyncFenceFd, ANeuralNetworksEvent_getSyncFenceFd,
      ANeuralNetworksModel_addOperationEx);
  ANeuralNetworksMemory_free(nullptr);
  ANeuralNetworksMemoryDesc_free(nullptr);
  ANeuralNetworksModel_free(nullptr);
  ANeuralNetworksCompilation_free(nullptr);
  ANeuralNetworksExecution_free(nullptr);
  ANeuralNetworksBurst_free(nullptr);
  ANeuralNetworksEvent_free(nullptr);
}

}  // namespace
}  // namespace nnapi_test
