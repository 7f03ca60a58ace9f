// Formulas over both kinds of builder. The importers' tests check what each formula computes.
#include "graph/value.h"

#include <gtest/gtest.h>

#include "graph/infer.h"
#include "graph/tracking_builder.h"

namespace plait {
namespace {

Value fixed_input(TrackingBuilder& builder, const Shape& shape) {
  return {builder, builder.add_tensor({"x", DType::f32, shape}, {shape.size(), /*is_exact=*/true})};
}

TEST(Formula, OverAPlainBuilderHoldsForOtherShapes) {
  Graph graph;
  GraphBuilder builder(graph);
  const Value x(builder, graph.tensors.add({"x", DType::f32, {2, 3}}));
  EXPECT_EQ(x.shape(), nullptr);
  EXPECT_THROW(x.known_rank(), Error);
  EXPECT_FALSE(length_of(x, 0).integers()) << "the declared shape is only a hint";

  const Value y = reduced(Reduce::Kind::sum, transposed(x * x, {1, 0}), {1});
  graph.tensors[x.id()].shape = {4, 5};
  infer_shapes(graph);
  EXPECT_EQ(y.tensor().shape, (Shape{5, 1}));
}

TEST(Formula, OverATrackingBuilderFoldsShapeArithmetic) {
  Graph graph;
  TrackingBuilder builder(graph);
  const Value x = fixed_input(builder, {2, 3});
  const Value y = reshaped(x, reversed(shape_of(x), 0));
  ASSERT_NE(y.shape(), nullptr);
  EXPECT_EQ(*y.shape(), (Shape{3, 2}));
  builder.remove_folded();
  EXPECT_EQ(graph.operations.size(), 1U);
}

TEST(Formula, OverATrackingBuilderIsValidated) {
  Graph graph;
  TrackingBuilder builder(graph);
  const Value x = fixed_input(builder, {2});
  EXPECT_THROW((x + x.index(1)).rank(), Error);
}

TEST(Formula, TakesNoOperandThatIsAbsentOrOfAnotherGraph) {
  Graph graph;
  Graph other;
  TrackingBuilder builder(graph);
  TrackingBuilder stranger(other);
  const Value x = fixed_input(builder, {2});
  EXPECT_THROW(Value(builder, kAbsent) + x, Error);
  EXPECT_THROW(x + fixed_input(stranger, {2}), Error);
}

}  // namespace
}  // namespace plait
