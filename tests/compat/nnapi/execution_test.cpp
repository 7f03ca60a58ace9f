// Executions: their states, their buffers, and the ways to run them.
#include <array>
#include <cstring>
#include <thread>

#include "client.h"

namespace nnapi_test {
namespace {

TEST(Executing, RefusesBuffersThatDoNotMatch) {
  Execution execution(compile(doubler()));
  Floats buffer(3);
  const auto set = [&](int32_t index, const ANeuralNetworksOperandType& type, size_t length) {
    const int code =
        ANeuralNetworksExecution_setInput(execution, index, &type, buffer.data(), length);
    EXPECT_EQ(ANeuralNetworksExecution_setOutput(execution, index, &type, buffer.data(), length),
              code);
    return code;
  };
  EXPECT_CODE(BAD_DATA, set(1, type_of(ANEURALNETWORKS_TENSOR_FLOAT32, {2}), 8));
  EXPECT_CODE(BAD_DATA, set(-1, type_of(ANEURALNETWORKS_TENSOR_FLOAT32, {2}), 8));
  EXPECT_CODE(BAD_DATA, set(0, type_of(ANEURALNETWORKS_TENSOR_FLOAT32, {2}), 12));
  EXPECT_CODE(BAD_DATA, set(0, type_of(ANEURALNETWORKS_TENSOR_FLOAT32, {3}), 12));
  EXPECT_CODE(BAD_DATA, set(0, type_of(ANEURALNETWORKS_TENSOR_FLOAT32, {2, 1}), 8));
  EXPECT_CODE(BAD_DATA, set(0, type_of(ANEURALNETWORKS_TENSOR_INT32, {2}), 8));
  EXPECT_CODE(UNEXPECTED_NULL,
              ANeuralNetworksExecution_setInput(execution, 0, nullptr, nullptr, 8));
  EXPECT_OK(set(0, type_of(ANEURALNETWORKS_TENSOR_FLOAT32, {2}), 8));
  EXPECT_CODE(BAD_DATA, execution.compute()) << "the output overlaps the input";
}

TEST(Executing, FollowsItsStates) {
  Execution execution(compile(doubler()));
  Floats other(2);
  uint32_t rank = 0;
  uint64_t duration = 0;
  EXPECT_CODE(BAD_DATA, execution.compute());
  execution.input(0, Floats{1, 2});
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_setInput(execution, 0, nullptr, other.data(), 8));
  EXPECT_CODE(BAD_DATA, execution.compute());
  const Floats& result = execution.output(0, 2);
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_getOutputOperandRank(execution, 0, &rank));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_getDuration(execution, 0, &duration));

  EXPECT_OK(execution.compute());
  EXPECT_EQ(result, (Floats{2, 4}));
  EXPECT_EQ(execution.shape(0), Dimensions{2});
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_getOutputOperandRank(execution, 1, &rank));
  EXPECT_CODE(BAD_STATE, execution.compute());
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_startCompute(execution, Event().place()));
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_setLoopTimeout(execution, 1));
}

TEST(Executing, TakesBuffersAtAnyAddress) {
  Model model;
  const uint32_t x = model.floats({40});
  const uint32_t addend = model.floats({40});
  const Floats ones(40, 1);
  alignas(4) std::array<char, 1 + 3 * 160> bytes{};
  char* const constant = &bytes[1];
  char* const input = constant + 160;
  char* const output = input + 160;
  std::memcpy(constant, ones.data(), 160);
  std::memcpy(input, ones.data(), 160);
  EXPECT_OK(ANeuralNetworksModel_setOperandValue(model, addend, constant, 160));
  model.finish({x}, {model.sum(x, addend, model.floats({40}))});

  Execution execution(compile(model));
  EXPECT_OK(ANeuralNetworksExecution_setInput(execution, 0, nullptr, input, 160));
  EXPECT_OK(ANeuralNetworksExecution_setOutput(execution, 0, nullptr, output, 160));
  EXPECT_OK(execution.compute());
  Floats result(40);
  std::memcpy(result.data(), output, 160);
  EXPECT_EQ(result, Floats(40, 2));
}

TEST(Executing, DiscardsAnOmittedOutput) {
  Model model;
  const uint32_t x = model.floats({2});
  const uint32_t twice = model.sum(x, x, model.floats({2}));
  model.finish({x}, {twice, model.sum(twice, x, model.floats({2}))});
  Execution execution(compile(model));
  execution.input(0, Floats{1, 2});
  EXPECT_OK(ANeuralNetworksExecution_setOutput(execution, 0, nullptr, nullptr, 0));
  const Floats& thrice = execution.output(1, 2);
  EXPECT_OK(execution.compute());
  EXPECT_EQ(thrice, (Floats{3, 6}));
}

TEST(Executing, RefusesToOmitARequiredInput) {
  Execution execution(compile(doubler()));
  EXPECT_OK(ANeuralNetworksExecution_setInput(execution, 0, nullptr, nullptr, 0));
  execution.output(0, 2);
  EXPECT_CODE(BAD_DATA, execution.compute());
  uint32_t rank = 0;
  EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_getOutputOperandRank(execution, 0, &rank));
}

TEST(Executing, IsSafeFromManyThreads) {
  const Compilation compilation = compile(doubler({}));
  std::vector<std::thread> threads;
  for (uint32_t rank = 1; rank <= 4; ++rank) {
    threads.emplace_back([&, rank] {
      for (uint32_t i = 0; i < 50; ++i) {
        Execution execution(compilation);
        execution.input(0, Floats(1, i), Dimensions(1 + (rank + i) % 3, 1));
        const Floats& result = execution.output(0, 1);
        EXPECT_OK(execution.compute());
        EXPECT_EQ(result, Floats(1, 2 * i));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(Events, MayBeAwaitedByManyThreads) {
  Execution execution(compile(doubler()));
  execution.input(0, Floats{1, 2});
  const Floats& result = execution.output(0, 2);
  Event event;
  EXPECT_OK(ANeuralNetworksExecution_startCompute(execution, event.place()));
  const auto wait = [&] {
    EXPECT_OK(ANeuralNetworksEvent_wait(event));
    EXPECT_EQ(result, (Floats{2, 4}));
  };
  std::thread other(wait);
  wait();
  other.join();
}

TEST(Events, OutliveTheirExecutionAndWaitWhenFreed) {
  const Floats input = {1, 2};
  Floats result(2);
  {
    Event event;
    Execution execution(compile(doubler()));
    EXPECT_OK(ANeuralNetworksExecution_setInput(execution, 0, nullptr, input.data(), 8));
    EXPECT_OK(ANeuralNetworksExecution_setOutput(execution, 0, nullptr, result.data(), 8));
    EXPECT_OK(ANeuralNetworksExecution_startCompute(execution, event.place()));
  }
  EXPECT_EQ(result, (Floats{2, 4}));
}

TEST(Events, ChainExecutionsAndPassFailureOn) {
  const Compilation compilation = compile(doubler());
  for (const bool first_fails : {false, true}) {
    Execution first(compilation);
    Execution second(compilation);
    first.input(0, first_fails ? Floats{} : Floats{1, 2});
    EXPECT_OK(ANeuralNetworksExecution_setInput(second, 0, nullptr, first.output(0, 2).data(), 8));
    const Floats& result = second.output(0, 2);
    Event started;
    Event ended;
    EXPECT_OK(ANeuralNetworksExecution_startCompute(first, started.place()));
    EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_startComputeWithDependencies(
                              second, started.place(), 1, 1, ended.place()));
    EXPECT_OK(ANeuralNetworksExecution_startComputeWithDependencies(second, started.place(), 1, 0,
                                                                    ended.place()));
    EXPECT_EQ(ANeuralNetworksEvent_wait(ended),
              first_fails ? ANEURALNETWORKS_OP_FAILED : ANEURALNETWORKS_NO_ERROR);
    EXPECT_EQ(result, (first_fails ? Floats{-1, -1} : Floats{4, 8}));

    int fence = 0;
    EXPECT_CODE(BAD_DATA, ANeuralNetworksEvent_getSyncFenceFd(ended, &fence));
    EXPECT_EQ(fence, -1);
  }
  EXPECT_CODE(BAD_DATA, ANeuralNetworksEvent_createFromSyncFenceFd(0, Event().place()));
}

TEST(Bursts, ServeTheirOwnCompilation) {
  const Compilation compilation = compile(doubler());
  Burst burst;
  Burst foreign;
  EXPECT_OK(ANeuralNetworksBurst_create(compilation, burst.place()));
  EXPECT_OK(ANeuralNetworksBurst_create(compile(doubler()), foreign.place()));
  for (const float value : {1, 2, 3}) {
    Execution execution(compilation);
    execution.input(0, Floats(2, value));
    const Floats& result = execution.output(0, 2);
    EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_burstCompute(execution, foreign));
    EXPECT_OK(ANeuralNetworksExecution_burstCompute(execution, burst));
    EXPECT_EQ(result, Floats(2, 2 * value));
    EXPECT_CODE(BAD_STATE, ANeuralNetworksExecution_burstCompute(execution, burst));
  }
}

}  // namespace
}  // namespace nnapi_test
