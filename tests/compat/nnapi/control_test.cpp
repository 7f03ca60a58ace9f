// IF and WHILE.
#include "client.h"

namespace nnapi_test {
namespace {

Model squarer() {
  Model model;
  const uint32_t x = model.floats({2});
  model.finish({x}, {model.add(ANEURALNETWORKS_MUL, {x, x, model.scalar(0)}, model.floats({2}))});
  return model;
}

Model branch_between(const Model& then_model, const Model& else_model, const Dimensions& result) {
  Model model;
  const uint32_t flag = model.flag();
  const uint32_t x = model.floats({2});
  model.finish({flag, x},
               {model.add(ANEURALNETWORKS_IF,
                          {flag, model.reference(then_model), model.reference(else_model), x},
                          model.floats(result))});
  return model;
}

TEST(If, RunsTheChosenBranch) {
  const Compilation compilation = compile(branch_between(doubler(), squarer(), {2}));
  for (const uint8_t flag : {1, 0, 255}) {
    Execution execution(compilation);
    execution.input(0, std::vector{flag});
    execution.input(1, Floats{3, 4});
    const Floats& result = execution.output(0, 2);
    EXPECT_OK(execution.compute());
    EXPECT_EQ(result, (flag != 0 ? Floats{6, 8} : Floats{9, 16}));
  }
}

TEST(If, MayGiveAShapeForEachBranch) {
  Model repeater;
  const uint32_t x = repeater.floats({2});
  repeater.finish({x}, {repeater.add(ANEURALNETWORKS_CONCATENATION, {x, x, repeater.scalar(0)},
                                     repeater.floats({0}))});
  const Compilation compilation = compile(branch_between(repeater, doubler({0}), {0}));
  for (const uint8_t flag : {1, 0}) {
    Execution execution(compilation);
    execution.input(0, std::vector{flag});
    execution.input(1, Floats{3, 4});
    const Floats& result = execution.output(0, 4);
    EXPECT_OK(execution.compute());
    EXPECT_EQ(execution.shape(0), Dimensions{flag != 0 ? 4U : 2U});
    EXPECT_EQ(result, (flag != 0 ? Floats{3, 4, 3, 4} : Floats{6, 8, -1, -1}));
  }
}

TEST(If, RefusesABranchOfAnotherSignature) {
  Model adder;
  const uint32_t a = adder.floats({2});
  const uint32_t b = adder.floats({2});
  adder.finish({a, b}, {adder.sum(a, b, adder.floats({2}))});
  Compilation compilation;
  EXPECT_OK(ANeuralNetworksCompilation_create(branch_between(doubler(), adder, {2}),
                                              compilation.place()));
  EXPECT_CODE(BAD_DATA, ANeuralNetworksCompilation_finish(compilation));
}

// for (i = 0; i < limit; ++i) x = step(x, i), for the inputs x and limit.
// So x is carried, i is state only, and limit is only read.
template <class Step>
Model counted_loop(const Dimensions& declared, const Step& step) {
  const auto values = [&](Model& model) {
    return Indices{model.floats(declared), model.floats({1}), model.floats({1})};
  };
  Model condition;
  const Indices seen = values(condition);
  condition.finish(seen,
                   {condition.add(ANEURALNETWORKS_LESS, {seen[1], seen[2]}, condition.flag())});

  Model body;
  const Indices now = values(body);
  body.finish(
      now, {step(body, now[0], now[1]), body.sum(now[1], body.floats({1}, {1}), body.floats({1}))});

  Model model;
  const uint32_t x = model.floats({1});
  const uint32_t limit = model.floats({1});
  model.finish({x, limit}, {model.add(ANEURALNETWORKS_WHILE,
                                      {model.reference(condition), model.reference(body), x,
                                       model.floats({1}, {0}), limit},
                                      model.floats(declared))});
  return model;
}

Model summing_loop() {
  return counted_loop(
      {1}, [](Model& body, uint32_t x, uint32_t i) { return body.sum(x, i, body.floats({1})); });
}

TEST(While, CarriesValuesAndStateAndReadsTheRest) {
  const Compilation compilation = compile(summing_loop());
  EXPECT_EQ(run(compilation, {{100}, {5}}, 1), Floats{110});
  EXPECT_EQ(run(compilation, {{100}, {0}}, 1), Floats{100});
  EXPECT_EQ(run(compilation, {{0}, {4}}, 1), Floats{6});
}

TEST(While, MayGrowAValue) {
  const Compilation compilation =
      compile(counted_loop({0}, [](Model& body, uint32_t x, uint32_t i) {
        return body.add(ANEURALNETWORKS_CONCATENATION, {x, i, body.scalar(0)}, body.floats({0}));
      }));
  EXPECT_EQ(run(compilation, {{7}, {3}}, 4), (Floats{7, 0, 1, 2}));

  Execution execution(compilation);
  execution.input(0, Floats{7});
  execution.input(1, Floats{40});
  execution.output(0, 4);
  EXPECT_CODE(OUTPUT_INSUFFICIENT_SIZE, execution.compute());
  EXPECT_EQ(execution.shape(0, ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE), Dimensions{41});
}

TEST(While, MayHoldAnother) {
  const Model nested = counted_loop({1}, [](Model& body, uint32_t x, uint32_t i) {
    const uint32_t inner = body.reference(summing_loop());
    const uint32_t always = body.add(ANEURALNETWORKS_EQUAL, {i, i}, body.flag());
    return body.add(ANEURALNETWORKS_IF, {always, inner, inner, x, i}, body.floats({1}));
  });
  EXPECT_EQ(run(compile(nested), {{0}, {5}}, 1), Floats{0 + 0 + 1 + 3 + 6});
}

TEST(While, IsStoppedByEitherTimeout) {
  EXPECT_EQ(ANeuralNetworks_getDefaultLoopTimeout(), 2'000'000'000);
  EXPECT_EQ(ANeuralNetworks_getMaximumLoopTimeout(), 15'000'000'000);
  const Compilation compilation = compile(summing_loop(), "plait-cpu");
  for (const auto& [set_timeout, cause] :
       {std::pair(&ANeuralNetworksExecution_setLoopTimeout, "timeout of 1"),
        std::pair(&ANeuralNetworksExecution_setTimeout, "deadline")}) {
    Execution execution(compilation);
    execution.input(0, Floats{0});
    execution.input(1, Floats{1e30F});  // which a float never counts up to
    execution.output(0, 1);
    EXPECT_OK(set_timeout(execution, 1'000'000));
    testing::internal::CaptureStderr();
    EXPECT_CODE(MISSED_DEADLINE_TRANSIENT, execution.compute());
    EXPECT_NE(testing::internal::GetCapturedStderr().find(cause), std::string::npos);
    EXPECT_EQ(run(compilation, {{0}, {4}}, 1), Floats{6}) << "a timeout must not outlast its run";
  }
}

}  // namespace
}  // namespace nnapi_test
