// The recipes for operations that combine the elements along some axes.

#include "backends/acl/recipes.h"

namespace plait::acl {
namespace {

// The library adds floats one after the other, and a longer sum drifts.
constexpr int64_t kMostFloatTerms = 1 << 14;

// The mean along one dimension, with its operands first as in every other function.
struct Mean : ACL_FUNCTION(ReduceMean) {
  using Base = ACL_FUNCTION(ReduceMean);

  explicit Mean(std::shared_ptr<arm::IMemoryManager> memory) : Base(std::move(memory)) {}

  static arm::Status validate(const arm::ITensorInfo* x, const arm::ITensorInfo* y, int dimension) {
    return Base::validate(x, arm::Coordinates(dimension), /*keep_dims=*/true, y);
  }
  void configure(DeviceTensor* x, DeviceTensor* y, int dimension) {
    Base::configure(x, arm::Coordinates(dimension), /*keep_dims=*/true, y);
  }
};

// The reduced axes as one. The library would take several in turn, and round after each.
AxisSplit around_reduced(const Shape& all, const Shape& reduced) {
  AxisSplit split{1, 1, 1};
  for (size_t axis = 0; axis < all.size(); ++axis) {
    if (reduced[axis] > 1) {
      expect_supported(split.inner == 1, "the reduced axes are not neighbours");
      split.length *= all[axis];
    } else {
      (split.length == 1 ? split.outer : split.inner) *= all[axis];
    }
  }
  return split;
}

void call_mean(const View& x, const View& y, Layout layout, Recipe& recipe) {
  const Node& node = recipe.node;
  const auto [outer, length, inner] =
      around_reduced(stored_shape(node.input().shape, layout),
                     stored_shape(Reduce::along(node, Reduce::axes(node)), layout));
  expect_supported(node.input().is_quantized() || length <= kMostFloatTerms, "the sum is too long");
  const std::array operands =
      inner == 1 ? std::array{x.reshaped({outer, length}), y.reshaped({outer, 1})}
                 : std::array{x.reshaped({outer, length, inner}), y.reshaped({outer, 1, inner})};
  recipe.call<Mean>("mean", operands, inner == 1 ? 0 : 1);
}

}  // namespace

Refusal refuse(const Reduce& op, const Node& node) {
  return op.kind == Reduce::Kind::mean ? unless_float32_or_int8(node) : kNoFunction;
}

void write(const Reduce& op, Recipe& recipe) {
  const Node& node = recipe.node;
  const Layout layout = recipe.settings.layout;
  const bool keeps_order =
      op.keep_dims || !is_reordered(Reduce::along(node, ~Reduce::axes(node)), layout);
  if (keeps_order && node.input().rank() <= 4) {
    return call_mean(recipe.input(), recipe.output(), layout, recipe);
  }
  const View x = recipe.plain_input();
  recipe.write_plain_output([&](const View& y) { call_mean(x, y, Layout::nhwc, recipe); });
}

// The library's own int8 softmax caps an element's distance from the largest at 127 steps, which
// can cost several steps of the result. So 8 bits go through float32.
void write(const Softmax& op, Recipe& recipe) {
  const Tensor& input = recipe.node.input();
  const Shape rows{input.elements() / input.shape.back(), input.shape.back()};
  const auto softmax = [&](const View& x, const View& y) {
    recipe.call<ACL_FUNCTION(SoftmaxLayer)>("softmax", std::array{x, y}, op.beta);
  };
  const View x = recipe.plain_input().reshaped(rows);
  recipe.write_plain_output([&](const View& y) {
    if (!input.is_quantized()) return softmax(x, y.reshaped(rows));
    const View logits = recipe.temporary({.shape = rows});
    const View shares = recipe.temporary({.shape = rows});
    recipe.call<ACL_FUNCTION(DequantizationLayer)>("dequantize", std::array{x, logits});
    softmax(logits, shares);
    recipe.call<ACL_FUNCTION(QuantizationLayer)>("quantize", std::array{shares, y.reshaped(rows)});
  });
}

}  // namespace plait::acl
