// Recurrent layers, detectors and look-ups: what their translation adds to the graph's operations.
#include <cmath>

#include "client.h"

namespace nnapi_test {
namespace {

template <class T>
uint32_t option_of(Model& model, int32_t code, T value) {
  const uint32_t index = model.operand(code);
  EXPECT_OK(ANeuralNetworksModel_setOperandValue(model, index, &value, sizeof value));
  return index;
}

uint32_t real_option(Model& model, float value) {
  return option_of(model, ANEURALNETWORKS_FLOAT32, value);
}
uint32_t bool_option(Model& model, bool value) {
  return option_of(model, ANEURALNETWORKS_BOOL, value);
}

uint32_t left_out(Model& model) {
  const uint32_t index = model.floats({0});
  EXPECT_OK(ANeuralNetworksModel_setOperandValue(model, index, nullptr, 0));
  return index;
}

int code_of_compiling(const Model& model) {
  Compilation compilation;
  EXPECT_OK(ANeuralNetworksCompilation_create(model, compilation.place()));
  return ANeuralNetworksCompilation_finish(compilation);
}

TEST(Recurrent, AnSvdfFedItsOwnStateIsAConvolutionOverTime) {
  Model model;
  const Indices inputs = {model.floats({1, 1}), model.floats({1, 6})};
  const Indices outputs = {model.floats({1, 6}), model.floats({1, 2})};
  EXPECT_OK(model.try_add(
      ANEURALNETWORKS_SVDF,
      {inputs[0], model.floats({2, 1}, {1, -1}), model.floats({2, 3}, {100, 10, 1, 1, 10, 100}),
       left_out(model), inputs[1], model.scalar(1), model.scalar(0)},
      outputs));
  model.finish(inputs, outputs);
  const Compilation compilation = compile(model);
  Floats state(6);
  std::vector<Floats> results;
  for (const float x : {1.F, 2.F, 3.F, 4.F}) {
    Execution execution(compilation);
    execution.input(0, Floats{x});
    execution.input(1, state);
    const Floats& next = execution.output(0, 6);
    const Floats& y = execution.output(1, 2);
    EXPECT_OK(execution.compute());
    state = next;
    results.push_back(y);
  }
  EXPECT_EQ(results, (std::vector<Floats>{{1, -100}, {12, -210}, {123, -321}, {234, -432}}));
  EXPECT_EQ(state, (Floats{3, 4, 0, -3, -4, 0}));
}

// One unit without an input gate. The forget gate, candidate and output gate see x, 2x and 3x.
Model coupled_lstm(int32_t activation = 4, float clip = 0, const Floats& forget_bias = {0}) {
  Model model;
  const uint32_t x = model.floats({1, 1});
  const uint32_t none = left_out(model);
  const auto matrix = [&](float value) { return model.floats({1, 1}, {value}); };
  const uint32_t zero = model.floats({1}, {0});
  const uint32_t bias = model.floats({static_cast<uint32_t>(forget_bias.size())}, forget_bias);
  Indices inputs = {x};
  for (const Indices& group :
       {Indices{none, matrix(1), matrix(2), matrix(3)},
        {none, matrix(0), matrix(0), matrix(0)},
        {none, none, none},
        {none, bias, zero, zero},
        {none, none},
        {matrix(0), matrix(5)},
        {model.scalar(activation), real_option(model, clip), real_option(model, 0)}}) {
    inputs.insert(inputs.end(), group.begin(), group.end());
  }
  const Indices outputs = {model.floats({0, 0}), model.floats({1, 1}), model.floats({1, 1}),
                           model.floats({1, 1})};
  EXPECT_OK(model.try_add(ANEURALNETWORKS_LSTM, inputs, outputs));
  model.finish({x}, outputs);
  return model;
}

TEST(Recurrent, AnLstmStepGivesScratchThenItsStatesThenY) {
  Execution execution(compile(coupled_lstm()));
  execution.input(0, Floats{0.5});
  execution.output(0, 3);
  const Floats& hidden = execution.output(1, 1);
  const Floats& cell = execution.output(2, 1);
  const Floats& y = execution.output(3, 1);
  EXPECT_OK(execution.compute());
  const auto logistic = [](double x) { return 1 / (1 + std::exp(-x)); };
  const double next = logistic(0.5) * 5 + (1 - logistic(0.5)) * std::tanh(1);
  EXPECT_EQ(execution.shape(0), (Dimensions{1, 3}));
  EXPECT_NEAR(cell[0], next, 1e-5);
  EXPECT_NEAR(y[0], logistic(1.5) * std::tanh(next), 1e-5);
  EXPECT_EQ(hidden, y);
}

TEST(Recurrent, AnLstmRefusesBadOptionsAndUnequalGates) {
  EXPECT_CODE(BAD_DATA, code_of_compiling(coupled_lstm(5)));
  EXPECT_CODE(BAD_DATA, code_of_compiling(coupled_lstm(4, -1)));
  EXPECT_CODE(BAD_DATA, code_of_compiling(coupled_lstm(4, 0, {0, 0})));
}

// Each direction sums up what it has seen.
Model running_sums(bool merged, const std::vector<Dimensions>& output_shapes) {
  Model model;
  const uint32_t x = model.floats({1, 3, 1});
  const uint32_t one = model.floats({1, 1}, {1});
  const uint32_t bias = model.floats({1}, {0});
  const uint32_t state = model.floats({1, 1}, {0});
  const uint32_t none = left_out(model);
  Indices outputs;
  for (const Dimensions& shape : output_shapes) outputs.push_back(model.floats(shape));
  EXPECT_OK(model.try_add(ANEURALNETWORKS_BIDIRECTIONAL_SEQUENCE_RNN,
                          {x, one, one, bias, state, one, one, bias, state, none, none, none,
                           model.scalar(0), bool_option(model, false), bool_option(model, merged)},
                          outputs));
  model.finish({x}, outputs);
  return model;
}

TEST(Recurrent, MergingDecidesHowManyOutputsThereAre) {
  EXPECT_EQ(run(compile(running_sums(true, {{1, 3, 2}})), {{1, 2, 4}}, 6),
            (Floats{1, 7, 3, 6, 7, 4}));
  EXPECT_CODE(BAD_DATA, code_of_compiling(running_sums(true, {{1, 3, 1}, {1, 3, 1}})));
  EXPECT_CODE(BAD_DATA, code_of_compiling(running_sums(false, {{1, 3, 2}})));
}

// Of two boxes, those with a score over a half are cut out of a map whose cells hold their column.
Model detector(int32_t kernel = 0) {
  Model model;
  const Indices inputs = {model.floats({2, 2}), model.floats({2, 8})};
  const Indices picks = {model.floats({0}), model.floats({0, 4}), model.integers({0}),
                         model.integers({0})};
  const uint32_t half = real_option(model, 0.5);
  const uint32_t unit = real_option(model, 1);
  const uint32_t one = model.scalar(1);
  EXPECT_OK(model.try_add(ANEURALNETWORKS_BOX_WITH_NMS_LIMIT,
                          {inputs[0], inputs[1], model.integers({2}, {0, 0}), half,
                           model.scalar(-1), model.scalar(kernel), half, unit, half},
                          picks));
  const uint32_t crops = model.add(ANEURALNETWORKS_ROI_ALIGN,
                                   {model.floats({1, 1, 1, 4}, {0, 1, 2, 3}), picks[1], picks[3],
                                    one, one, unit, unit, one, one, bool_option(model, true)},
                                   model.floats({0, 1, 1, 1}));
  model.finish(inputs, {crops});
  return model;
}

TEST(Detectors, TheScoresDecideHowManyRegionsArePooled) {
  const Compilation compilation = compile(detector());
  const auto crops = [&](const Floats& scores) {
    Execution execution(compilation);
    execution.input(0, scores);
    execution.input(1, Floats{0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 2, 0, 3, 1});
    const Floats& room = execution.output(0, 2);
    EXPECT_OK(execution.compute());
    return Floats(room.begin(), room.begin() + execution.shape(0).at(0));
  };
  EXPECT_EQ(crops({0, 0.75, 0, 1}), (Floats{2.5, 0.5}));
  EXPECT_EQ(crops({1, 0, 1, 0}), Floats{});
  EXPECT_EQ(crops({0, 1, 0, 0}), Floats{0.5});
}

TEST(Detectors, RefuseAnUnknownKernelAndABoxOutsideTheMap) {
  EXPECT_CODE(BAD_DATA, code_of_compiling(detector(3)));
  Execution execution(compile(detector()));
  execution.input(0, Floats{0, 1, 0, 0});
  execution.input(1, Floats(16, 9));
  execution.output(0, 2);
  EXPECT_CODE(OP_FAILED, execution.compute());
}

TEST(LookUps, AnEmbeddingFailsForAnIndexOutOfRange) {
  Model model;
  const uint32_t indices = model.integers({1});
  model.finish({indices},
               {model.add(ANEURALNETWORKS_EMBEDDING_LOOKUP,
                          {indices, model.floats({2, 2}, {1, 2, 3, 4})}, model.floats({1, 2}))});
  const Compilation compilation = compile(model);
  for (const int32_t index : {1, 2, -1}) {
    Execution execution(compilation);
    execution.input(0, Integers{index});
    const Floats& row = execution.output(0, 2);
    if (index == 1) {
      EXPECT_OK(execution.compute());
      EXPECT_EQ(row, (Floats{3, 4}));
    } else {
      EXPECT_CODE(OP_FAILED, execution.compute());
    }
  }
}

TEST(IntegerDivision, RoundsDownAndSurvivesEveryDivisor) {
  Model model;
  const uint32_t a = model.integers({4});
  const uint32_t b = model.integers({4});
  const uint32_t activation = model.scalar(ANEURALNETWORKS_FUSED_NONE);
  model.finish({a, b}, {model.add(ANEURALNETWORKS_DIV, {a, b, activation}, model.integers({4}))});
  Execution execution(compile(model));
  execution.input(0, Integers{7, -7, 7, INT32_MIN});
  execution.input(1, Integers{2, 2, 0, -1});
  const Integers& quotients = execution.output<int32_t>(0, 4);
  EXPECT_OK(execution.compute());
  EXPECT_EQ(quotients, (Integers{3, -4, 0, INT32_MIN}));
}

}  // namespace
}  // namespace nnapi_test
