// Models that leave something for the execution to say.
#include <cstdlib>

#include "client.h"

namespace nnapi_test {
namespace {

TEST(UnknownShapes, ComeFromTheExecution) {
  for (const Dimensions& declared : {Dimensions{0, 2}, Dimensions{}}) {
    const Compilation compilation = compile(doubler(declared));
    for (const uint32_t rows : {1, 3, 2}) {
      Execution execution(compilation);
      const Floats input(2 * rows, 1);
      EXPECT_CODE(BAD_DATA,
                  ANeuralNetworksExecution_setInput(execution, 0, nullptr, input.data(), 8 * rows));
      execution.input(0, input, {rows, 2});
      const Floats& result = execution.output(0, 7);
      EXPECT_OK(execution.compute());
      EXPECT_EQ(execution.shape(0), (Dimensions{rows, 2}));
      Floats expected(2 * rows, 2);
      expected.resize(7, -1);
      EXPECT_EQ(result, expected);
    }
  }
}

TEST(UnknownShapes, AreReportedWhenTheBufferIsTooShort) {
  Model model;
  const uint32_t x = model.floats({2, 2});
  model.finish({x}, {model.sum(x, x, model.floats({})), model.sum(x, x, model.floats({}))});
  Execution execution(compile(model));
  execution.input(0, Floats{1, 2, 3, 4});
  const Floats& too_short = execution.output(0, 3);
  execution.output(1, 4);
  EXPECT_CODE(BAD_DATA, ANeuralNetworksExecution_startComputeWithDependencies(execution, nullptr, 0,
                                                                              0, Event().place()));
  EXPECT_CODE(OUTPUT_INSUFFICIENT_SIZE, execution.compute());
  EXPECT_EQ(execution.shape(0, ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE), (Dimensions{2, 2}));
  EXPECT_EQ(execution.shape(1), (Dimensions{2, 2}));
  EXPECT_EQ(too_short, Floats(3, -1));
}

TEST(UnknownShapes, MustAgreeWithWhatIsKnown) {
  Model model;
  const uint32_t x = model.floats({0, 0});
  model.finish({x}, {model.sum(x, x, model.floats({0, 2}))});
  Execution execution(compile(model));
  execution.input(0, Floats(6), {2, 3});
  execution.output(0, 6);
  EXPECT_CODE(BAD_DATA, execution.compute());
}

TEST(UnknownShapes, MayDependOnDataAndBeEmpty) {
  Model model;
  const uint32_t x = model.floats({2});
  const uint32_t times = model.integers({1});
  model.finish({x, times}, {model.add(ANEURALNETWORKS_TILE, {x, times}, model.floats({0}))});
  const Compilation compilation = compile(model);
  for (const int32_t count : {2, 0}) {
    Execution execution(compilation);
    execution.input(0, Floats{1, 2});
    execution.input(1, Integers{count});
    const Floats& result = execution.output(0, 4);
    EXPECT_OK(execution.compute());
    EXPECT_EQ(execution.shape(0), Dimensions(1, 2 * count));
    EXPECT_EQ(result, (count == 2 ? Floats{1, 2, 1, 2} : Floats(4, -1)));
  }
}

TEST(Scalars, HaveARankButNoDimensions) {
  Model model;
  const uint32_t x = model.floats({});
  model.finish({x}, {model.add(ANEURALNETWORKS_RANK, {x}, model.operand(ANEURALNETWORKS_INT32))});
  const Compilation compilation = compile(model);
  for (const int32_t rank : {1, 3}) {
    Execution execution(compilation);
    execution.input(0, Floats{1}, Dimensions(rank, 1));
    const Integers& result = execution.output<int32_t>(0, 1);
    EXPECT_OK(execution.compute());
    EXPECT_EQ(result, Integers{rank});
    EXPECT_EQ(execution.shape(0), Dimensions{});
    uint32_t dimension = 0;
    EXPECT_CODE(BAD_DATA,
                ANeuralNetworksExecution_getOutputOperandDimensions(execution, 0, &dimension));
  }
}

TEST(OptionalInputs, MayBeOmittedByOneExecutionAndNotTheNext) {
  Model model;
  const uint32_t x = model.floats({2, 2});
  const uint32_t permutation = model.integers({2});
  model.finish({permutation, x},
               {model.add(ANEURALNETWORKS_TRANSPOSE, {x, permutation}, model.floats({2, 2}))});
  const Compilation compilation = compile(model);
  for (const bool omits : {true, false, true}) {
    Execution execution(compilation);
    execution.input(0, omits ? Integers{} : Integers{0, 1});
    execution.input(1, Floats{1, 2, 3, 4});
    const Floats& result = execution.output(0, 4);
    EXPECT_OK(execution.compute());
    EXPECT_EQ(result, (omits ? Floats{1, 3, 2, 4} : Floats{1, 2, 3, 4}));
  }
}

TEST(OptionsAsInputs, AreCompiledOnceForEachValue) {
  Model model;
  const uint32_t x = model.floats({2});
  const uint32_t activation = model.operand(ANEURALNETWORKS_INT32);
  model.finish({activation, x},
               {model.add(ANEURALNETWORKS_ADD, {x, x, activation}, model.floats({2}))});
  setenv("ENABLE_LOG", "1", /*overwrite=*/1);
  const Compilation compilation = compile(model);
  unsetenv("ENABLE_LOG");

  // Returns whether the log shows that it compiled.
  const auto execute = [&](int32_t code, const Floats& expected) {
    Execution execution(compilation);
    execution.input(0, Integers{code});
    execution.input(1, Floats{-1, 4});
    const Floats& result = execution.output(0, 2);
    testing::internal::CaptureStderr();
    EXPECT_OK(execution.compute());
    EXPECT_EQ(result, expected);
    return !testing::internal::GetCapturedStderr().empty();
  };
  EXPECT_TRUE(execute(ANEURALNETWORKS_FUSED_NONE, {-2, 8}));
  EXPECT_TRUE(execute(ANEURALNETWORKS_FUSED_RELU6, {0, 6}));
  EXPECT_FALSE(execute(ANEURALNETWORKS_FUSED_NONE, {-2, 8}));
}

}  // namespace
}  // namespace nnapi_test
