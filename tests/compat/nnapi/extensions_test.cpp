// The operations that neurun added.
#include "client.h"

namespace nnapi_test {
namespace {

TEST(Extensions, SquaredDifferenceBroadcasts) {
  Model model;
  const uint32_t a = model.floats({2, 2});
  const uint32_t b = model.floats({2});
  const uint32_t y = model.floats({2, 2});
  EXPECT_OK(model.try_add_ex(ANEURALNETWORKS_SQUARED_DIFFERENCE_EX, {a, b}, {y}));
  model.finish({a, b}, {y});
  EXPECT_EQ(run(compile(model), {{1, 2, 3, 4}, {1, 5}}, 4), (Floats{0, 9, 4, 1}));
}

TEST(Extensions, TransposeConvTakesItsWidthFirst) {
  Model model;
  const uint32_t x = model.floats({1, 2, 2, 1});
  const uint32_t y = model.floats({1, 2, 4, 1});
  EXPECT_OK(model.try_add_ex(
      ANEURALNETWORKS_TRANSPOSE_CONV_EX,
      {model.integers({4}, {1, 2, 4, 1}), model.floats({1, 1, 2, 1}, {1, 10}), x,
       model.scalar(ANEURALNETWORKS_PADDING_VALID), model.scalar(2), model.scalar(1)},
      {y}));
  model.finish({x}, {y});
  EXPECT_EQ(run(compile(model), {{1, 2, 3, 4}}, 8), (Floats{1, 10, 2, 20, 3, 30, 4, 40}));
}

TEST(Extensions, PackAddsAnAxis) {
  Model model;
  const uint32_t a = model.floats({3});
  const uint32_t b = model.floats({3});
  const uint32_t y = model.floats({3, 2});
  EXPECT_OK(
      model.try_add_ex(ANEURALNETWORKS_PACK_EX, {a, b, model.scalar(2), model.scalar(1)}, {y}));
  model.finish({a, b}, {y});
  EXPECT_EQ(run(compile(model), {{1, 2, 3}, {4, 5, 6}}, 6), (Floats{1, 4, 2, 5, 3, 6}));
}

TEST(Extensions, UnpackRemovesOne) {
  Model model;
  const uint32_t x = model.floats({3, 2});
  const Indices parts = {model.floats({3}), model.floats({3})};
  EXPECT_OK(
      model.try_add_ex(ANEURALNETWORKS_UNPACK_EX, {x, model.scalar(2), model.scalar(-1)}, parts));
  model.finish({x}, parts);
  Execution execution(compile(model));
  execution.input(0, Floats{1, 4, 2, 5, 3, 6});
  const Floats& first = execution.output(0, 3);
  const Floats& second = execution.output(1, 3);
  EXPECT_OK(execution.compute());
  EXPECT_EQ(first, (Floats{1, 2, 3}));
  EXPECT_EQ(second, (Floats{4, 5, 6}));
}

TEST(Extensions, OneHotFillsTheChosenAxis) {
  for (const int32_t axis : {-1, 0}) {
    Model model;
    const uint32_t indices = model.integers({2});
    const uint32_t y = model.floats({0, 0});
    EXPECT_OK(model.try_add_ex(ANEURALNETWORKS_ONE_HOT_EX,
                               {indices, model.scalar(3), model.floats({1}, {5}),
                                model.floats({1}, {1}), model.scalar(axis)},
                               {y}));
    model.finish({indices}, {y});
    Execution execution(compile(model));
    execution.input(0, Integers{2, 0});
    const Floats& result = execution.output(0, 6);
    EXPECT_OK(execution.compute());
    EXPECT_EQ(result, (axis == 0 ? Floats{1, 5, 1, 1, 5, 1} : Floats{1, 1, 5, 5, 1, 1}));
  }
}

TEST(Extensions, ThatWereRetiredAreRefused) {
  Model model;
  const Indices x = {model.floats({1})};
  const Indices y = {model.floats({1})};
  EXPECT_CODE(BAD_DATA, model.try_add_ex(ANEURALNETWORKS_ABS_EX, x, y));
  EXPECT_CODE(BAD_DATA, model.try_add_ex(ANEURALNETWORKS_ABS, x, y));
  EXPECT_CODE(BAD_DATA, model.try_add(ANEURALNETWORKS_SQUARED_DIFFERENCE_EX, {x[0], x[0]}, y));
}

}  // namespace
}  // namespace nnapi_test
