// libneuralnetworks.so, short of memory or of threads at each point in turn.
#include "../compat/nnapi/client.h"
#include "shortage.h"

namespace plait::test {
namespace {

using nnapi_test::Floats;

// y = (x + c) * x, for an x of any length.
void define(ANeuralNetworksModel* model, Shortage& shortage) {
  using nnapi_test::Indices;
  const nnapi_test::Dimensions open = {0};
  const nnapi_test::Dimensions one = {1};
  const auto list = nnapi_test::type_of(ANEURALNETWORKS_TENSOR_FLOAT32, open);
  enum : uint8_t { kX, kSum, kY, kC, kActivation };
  for (const ANeuralNetworksOperandType& type :
       {list, list, list, nnapi_test::type_of(ANEURALNETWORKS_TENSOR_FLOAT32, one),
        ANeuralNetworksOperandType{ANEURALNETWORKS_INT32}}) {
    shortage.insist([&] { return ANeuralNetworksModel_addOperand(model, &type); });
  }
  const auto set = [&](int32_t operand, auto value) {
    shortage.insist(
        [&] { return ANeuralNetworksModel_setOperandValue(model, operand, &value, sizeof value); });
  };
  set(kC, 10.0F);
  set(kActivation, int32_t{ANEURALNETWORKS_FUSED_NONE});
  const auto add = [&](int32_t code, const Indices& inputs, uint32_t output) {
    shortage.insist([&] {
      return ANeuralNetworksModel_addOperation(model, code, 3, inputs.data(), 1, &output);
    });
  };
  add(ANEURALNETWORKS_ADD, {kX, kC, kActivation}, kSum);
  add(ANEURALNETWORKS_MUL, {kSum, kX, kActivation}, kY);
  const uint32_t x = kX;
  const uint32_t y = kY;
  shortage.insist(
      [&] { return ANeuralNetworksModel_identifyInputsAndOutputs(model, 1, &x, 1, &y); });
  shortage.insist([&] { return ANeuralNetworksModel_finish(model); });
}

// A compilation and an execution have one try each, so the second try makes a new one.
int compile_anew(ANeuralNetworksModel* model, nnapi_test::Compilation& compilation) {
  ANeuralNetworksCompilation_free(std::exchange(*compilation.place(), nullptr));
  const int code = ANeuralNetworksCompilation_create(model, compilation.place());
  return code != 0 ? code : ANeuralNetworksCompilation_finish(compilation);
}

int start_and_wait(ANeuralNetworksExecution* execution) {
  nnapi_test::Event event;
  const int code = ANeuralNetworksExecution_startCompute(execution, event.place());
  return code != 0 ? code : ANeuralNetworksEvent_wait(event);
}

int execute_anew(ANeuralNetworksCompilation* compilation, int (*compute)(ANeuralNetworksExecution*),
                 const Floats& x, Floats& y) {
  const auto length = static_cast<uint32_t>(x.size());
  const ANeuralNetworksOperandType type{ANEURALNETWORKS_TENSOR_FLOAT32, 1, &length};
  const size_t bytes = length * sizeof(float);
  nnapi_test::Handle<ANeuralNetworksExecution, ANeuralNetworksExecution_free> execution;
  int code = ANeuralNetworksExecution_create(compilation, execution.place());
  if (code == 0) code = ANeuralNetworksExecution_setInput(execution, 0, &type, x.data(), bytes);
  if (code == 0) code = ANeuralNetworksExecution_setOutput(execution, 0, nullptr, y.data(), bytes);
  return code != 0 ? code : compute(execution);
}

void use_nnapi(Shortage& shortage) {
  nnapi_test::Handle<ANeuralNetworksModel, ANeuralNetworksModel_free> model;
  shortage.insist([&] { return ANeuralNetworksModel_create(model.place()); });
  define(model, shortage);
  nnapi_test::Compilation compilation;
  shortage.insist([&] { return compile_anew(model, compilation); });
  const auto execute = [&](auto compute, const Floats& x) {
    Floats y(x.size());
    shortage.insist([&] { return execute_anew(compilation, compute, x, y); });
    return y;
  };
  EXPECT_EQ(execute(ANeuralNetworksExecution_compute, {1, 2}), (Floats{11, 24}));
  EXPECT_EQ(execute(start_and_wait, {3, 2, 1}), (Floats{39, 24, 11}));
}

TEST(Nnapi, SurvivesEachFailedAllocation) {
  Shortage shortage(Resource::memory, ANEURALNETWORKS_OUT_OF_MEMORY);
  shortage.sweep([&] { use_nnapi(shortage); });
}

TEST(Nnapi, SurvivesEachThreadThatCannotStart) {
  Shortage shortage(Resource::threads, ANEURALNETWORKS_OP_FAILED);
  shortage.sweep([&] { use_nnapi(shortage); });
}

}  // namespace
}  // namespace plait::test
