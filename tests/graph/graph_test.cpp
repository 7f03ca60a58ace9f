#include <gtest/gtest.h>

#include "graph/uses.h"
#include "graph/verify.h"
#include "support/errors.h"
#include "support/net.h"

namespace plait::test {
namespace {

// A valid graph for each test to break: y = unary(conv(x, weights)).
class Verifier : public testing::Test {
 protected:
  Verifier() {
    net.output(y);
    graph = net.model().main();
  }

  Operation& operation(int index) { return graph.operations[static_cast<OperationId>(index)]; }

  Net net;
  TensorId x = net.input(pattern({1, 4, 4, 2}, int8(0.5F)));
  TensorId weights = net.constant(pattern({3, 2, 2, 2}, int8(0.25F)));
  TensorId convolved = net.add(Conv{}, {x, weights});
  TensorId y = net.add(Unary{}, {convolved});
  Graph graph;
};

TEST_F(Verifier, ReplacesTheFilesShapesWithInferredOnes) {
  graph.tensors[y].shape = {7};
  EXPECT_EQ(to_string(verified(graph).tensors[y].shape), "[1, 3, 3, 3]");
}

TEST_F(Verifier, RefusesATensorThatDoesNotExist) {
  operation(1).inputs = {TensorId{99}};
  EXPECT_ERROR(verified(graph), "operator 1 (UNARY): there is no tensor 99");
}

TEST_F(Verifier, RefusesACycle) {
  operation(0).inputs[0] = y;
  EXPECT_ERROR(verified(graph), "is read before anything writes it");
}

TEST_F(Verifier, RefusesWritingAnInputOrAConstant) {
  for (const TensorId target : {x, weights, convolved}) {
    operation(1).outputs = {target};
    EXPECT_ERROR(verified(graph), "gets its value twice");
  }
}

TEST_F(Verifier, RefusesAMissingOrSpareOperand) {
  operation(0).inputs = {x, kAbsent};
  EXPECT_ERROR(verified(graph), "input 1 is missing");
  operation(0).inputs = {x, weights, kAbsent, x};
  EXPECT_ERROR(verified(graph), "has 4 inputs");
}

TEST_F(Verifier, RefusesAConstantOfTheWrongSize) {
  graph.tensors[weights].shape[0] = 4;
  EXPECT_ERROR(verified(graph), "takes 32 bytes, but has 24");
}

TEST_F(Verifier, RefusesAMisalignedConstant) {
  const TensorId odd =
      graph.tensors.add({"odd", DType::f32, {1}, {}, pattern({2}).constant.slice(1, 4)});
  graph.operations.add({Binary{}, {x, odd}, {graph.tensors.add({"sum"})}});
  EXPECT_ERROR(verified(graph), "'odd' is misaligned");
}

TEST_F(Verifier, RefusesImpossibleShapes) {
  graph.tensors[x].shape = {1, -4, 4, 2};
  EXPECT_ERROR(verified(graph), "negative dimension");
  graph.tensors[x].shape = {0, 1 << 16, 1 << 16, 2};
  EXPECT_ERROR(verified(graph), "more than 2147483647 elements");
}

TEST_F(Verifier, RefusesBadQuantization) {
  for (const float scale : {0.0F, -1.0F, NAN, INFINITY}) {
    graph.tensors[y].quantization = {{scale}, {0}};
    EXPECT_ERROR(verified(graph), "expected a positive number");
  }
  graph.tensors[y].quantization = {{1}, {128}};
  EXPECT_ERROR(verified(graph), "zero point 128, outside int8");
}

TEST_F(Verifier, RefusesScalesThatDoNotMatchTheChannels) {
  graph.tensors[weights].quantization = {{1, 1}, {0, 0}, 0};
  EXPECT_ERROR(verified(graph), "has 2 scales along axis 0");
  graph.tensors[weights].quantization.axis = 3;
  EXPECT_ERROR(verified(graph), "quantized along axis 3; expected 0");
}

TEST_F(Verifier, RefusesBadAttributes) {
  operation(0).attributes = Conv{.window = {.height = {.stride = 0}}};
  EXPECT_ERROR(verified(graph), "operator 0 (CONV): the stride is 0");
  operation(0).attributes = Conv{.activation = {1, -1}};
  EXPECT_ERROR(verified(graph), "activation's range is empty");
}

TEST_F(Verifier, ListsAllUnsupportedOperatorsAtOnce) {
  graph.tensors[convolved].dtype = DType::i16;
  EXPECT_ERROR(verified(graph), "CONV (operator 0)");
  EXPECT_ERROR(verified(graph), "UNARY (operator 1)");
}

TEST_F(Verifier, ForgivesOnlyAnOpenShapeForNotFitting) {
  graph.tensors[x].shape = {1, 1, 1, 2};
  EXPECT_ERROR(verified(graph), "a window of 2 does not fit an input of 1");
  graph.tensors[x].open_shape = true;
  EXPECT_NO_THROW(verified(graph));
}

using UsesOfATensor = Verifier;

TEST_F(UsesOfATensor, AnOutputHasNoSoleReader) {
  EXPECT_EQ(Uses(graph).producer(convolved), OperationId{0});
  EXPECT_EQ(Uses(graph).sole_reader(convolved), OperationId{1});
  graph.outputs.push_back(convolved);
  EXPECT_EQ(Uses(graph).sole_reader(convolved), std::nullopt);
}

// The output's shape, for float inputs of these shapes and then a list, if there is one.
std::string shape(const Attributes& attributes, const std::vector<Shape>& shapes,
                  const std::optional<Values>& list = {}, const Encoding& result = {}) {
  std::vector<Tensor> inputs;
  for (const Shape& each : shapes) inputs.push_back(pattern(each));
  if (list) inputs.push_back(array({std::ssize(*list)}, *list, {DType::i32}));
  return to_string(evaluate(attributes, inputs, result).shape);
}

TEST(ShapeRules, Conv) {
  const std::vector<Shape> operands = {{2, 9, 8, 4}, {6, 3, 2, 2}};
  EXPECT_EQ(shape(Conv{}, operands), "[2, 7, 7, 6]");
  EXPECT_EQ(shape(Conv{{{2}, {3}, true}}, operands), "[2, 5, 3, 6]");
  EXPECT_EQ(shape(Conv{{{1, 3}, {2, 1, 1, 3}}}, operands), "[2, 3, 6, 6]");
  EXPECT_EQ(shape(Conv{{}, Conv::Filter::ihwo}, {{1, 3, 3, 4}, {1, 3, 3, 8}}), "[1, 1, 1, 8]");
  EXPECT_EQ(shape(Conv{}, {{1, 0, 8, 4}, operands[1]}), "[1, 0, 7, 6]");
  EXPECT_ERROR(shape(Conv{}, {{1, 9, 8, 5}, operands[1]}), "does not fit the 5 channels");
  EXPECT_ERROR(shape(Conv{}, {operands[0], operands[1], {5}}), "expected 6 elements");
  EXPECT_ERROR(shape(Conv{}, {{9, 8, 4}, operands[1]}), "expected 4 dimensions");
}

TEST(ShapeRules, FullyConnected) {
  EXPECT_EQ(shape(FullyConnected{}, {{2, 3, 4}, {5, 6}}), "[4, 5]");
  EXPECT_EQ(shape(FullyConnected{true}, {{2, 3, 4}, {5, 4}}), "[2, 3, 5]");
  EXPECT_ERROR(shape(FullyConnected{true}, {{2, 3, 4}, {5, 6}}), "does not end in 6");
  EXPECT_ERROR(shape(FullyConnected{}, {{2, 3, 4}, {5, 7}}), "does not form rows of 7");
}

TEST(ShapeRules, Images) {
  EXPECT_EQ(shape(Pool{Pool::Kind::max, 3, 2, {{2}, {2}}}, {{1, 8, 7, 3}}), "[1, 3, 3, 3]");
  EXPECT_ERROR(shape(Pool{Pool::Kind::max, 2, 2, {{1, 1, 2}}}, {{1, 8, 7, 3}}), "in the padding");
  EXPECT_EQ(shape(Resize{}, {{2, 3, 3, 4}}, Values{5, 1}), "[2, 5, 1, 4]");
  EXPECT_ERROR(shape(Resize{}, {{2, 0, 3, 4}}, Values{5, 1}), "has no pixel");
  EXPECT_ERROR(shape(Resize{}, {{2, 3, 3, 4}}, Values{5, -1}), "negative dimension");
}

TEST(ShapeRules, Broadcasting) {
  EXPECT_EQ(shape(Binary{}, {{4, 1, 3}, {2, 1}}), "[4, 2, 3]");
  EXPECT_EQ(shape(Binary{}, {{}, {0, 2}}), "[0, 2]");
  EXPECT_ERROR(shape(Binary{}, {{2, 3}, {2}}), "[2, 3] and [2] do not broadcast");
}

TEST(ShapeRules, Movement) {
  const Reshape squeeze{Reshape::Kind::squeeze};
  EXPECT_EQ(shape(Reshape{}, {{2, 3, 4}}, Values{-1, 8}), "[3, 8]");
  EXPECT_ERROR(shape(Reshape{}, {{2, 3, 4}}, Values{-1, 5}), "cannot reshape");
  EXPECT_ERROR(shape(Reshape{}, {{2, 3, 4}}, Values{-1, -1}), "negative dimension");
  EXPECT_EQ(shape(squeeze, {{1, 3, 1}}), "[3]");
  EXPECT_EQ(shape(squeeze, {{1, 3, 1}}, Values{-1}), "[1, 3]");
  EXPECT_ERROR(shape(squeeze, {{1, 3, 1}}, Values{1}), "cannot squeeze axis 1");
  EXPECT_EQ(shape(Concat{-2}, {{2, 3}, {0, 3}, {4, 3}}), "[6, 3]");
  EXPECT_ERROR(shape(Concat{1}, {{2, 3}, {4, 3}}), "cannot join");
  EXPECT_EQ(shape(Pad{}, {{2, 3}}, Values{0, 1, 2, 3}), "[3, 8]");
  EXPECT_ERROR(shape(Pad{}, {{2, 3}}, Values{0, -1, 0, 0}), "a padding is negative");
}

TEST(ShapeRules, Reductions) {
  EXPECT_EQ(shape(Reduce{}, {{2, 3, 4}}, Values{0, -3, 2}), "[3]");
  EXPECT_EQ(shape(Reduce{.keep_dims = true}, {{2, 3, 4}}, Values{1}), "[2, 1, 4]");
  EXPECT_ERROR(shape(Reduce{}, {{2, 3, 4}}, Values{3}), "axis 3 is out of range");
  EXPECT_EQ(shape(ArgReduce{}, {{2, 3, 4}}, Values{1}, {DType::i64}), "[2, 4]");
  EXPECT_ERROR(shape(ArgReduce{}, {{2, 0}}, Values{1}, {DType::i64}), "is empty");
  EXPECT_ERROR(shape(Softmax{}, {Shape{}}), "is a scalar");
}

}  // namespace
}  // namespace plait::test
