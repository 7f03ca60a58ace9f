#include "train/gradients/rules.h"

namespace plait::train {
namespace {

Value row_sums(Value x) { return reduced(Reduce::Kind::sum, x, {-1}); }
Value row_means(Value x) { return reduced(Reduce::Kind::mean, x, {-1}); }
Value ones_where(Value condition) { return cast(condition, DType::f32); }

// The product of all the other factors, without dividing by a zero.
Value product_slope(const Reduce& op, const Backward& back, const Shape& kept) {
  const Value x = back.x();
  const Value is_zero = ones_where(equal(x, x.like(0)));
  const Value nonzero = x + is_zero;
  const Value others = emit(Reduce{op.kind, true}, {nonzero, back.operand(1)}) / nonzero;
  return where(equal(summed_to(is_zero, kept), is_zero), others, x.like(0));
}

}  // namespace

Value gradient(const Reduce& op, const Backward& back, size_t /*i*/) {
  const Shape kept = Reduce::along(back, ~Reduce::axes(back));
  const Value dy = in_shape(back.dy(), kept);
  if (op.adds()) return broadcast_to(dy * op.factor(back), back.input().shape);
  if (op.kind == Reduce::Kind::product) return dy * product_slope(op, back, kept);
  // Equal extremes share it, as in PyTorch's amax.
  const Value winners = ones_where(equal(back.x(), in_shape(back.y(), kept)));
  return winners * (dy / summed_to(winners, kept));
}

Value gradient(const CumulativeSum& op, const Backward& back, size_t /*i*/) {
  return emit(CumulativeSum{op.exclusive, !op.reverse}, {back.dy(), back.operand(1)});
}

Value gradient(const Softmax& op, const Backward& back, size_t /*i*/) {
  const Value y = back.y();
  return (back.dy() - row_sums(back.dy() * y)) * y * op.beta;
}

Value gradient(const Normalize& op, const Backward& back, size_t /*i*/) {
  const Value y = back.y();
  const Value dy = back.dy();
  if (op.kind == Normalize::Kind::log_softmax)
    return dy - unary(Unary::Kind::exp, y) * row_sums(dy);
  const Value norm = unary(Unary::Kind::sqrt, row_sums(unary(Unary::Kind::square, back.x())));
  const Value least = norm.like(Normalize::kLeastNorm);
  const Value along_row = where(less(norm, least), norm.like(0), row_sums(dy * y));
  return (dy - y * along_row) / maximum(norm, least);
}

Value gradient(const LayerNorm& op, const Backward& back, size_t i) {
  expect_supported(LayerNorm::has_equal_rows(back), "it has no gradient where its rows broadcast");
  const Value x = back.x();
  const Shape row{dims(x).back()};
  if (i > 0) {
    const Value terms = i == 1 ? back.dy() * emit(op, {x}) : back.dy();
    return in_shape(column_sums(terms, row[0]), back.input(i).shape);
  }
  const Value centred = op.centres ? x - row_means(x) : x;
  const Value scale =
      unary(Unary::Kind::rsqrt, row_means(unary(Unary::Kind::square, centred)) + op.epsilon);
  const Value standard = centred * scale;
  const Value dy = back.has_input(1) ? back.dy() * in_shape(back.x(1), row) : back.dy();
  const Value across = dy - standard * row_means(dy * standard);
  return (op.centres ? across - row_means(dy) : across) * scale;
}

Value spelt_out(const LocalResponse& op, const Values& inputs) {
  const Value x = inputs[0];
  const int64_t length = dims(x).back();
  const int64_t radius = std::min<int64_t>(op.radius, length - 1);
  const Value sums = window_sums(unary(Unary::Kind::square, x), dims(x).size() - 1,
                                 {length, length, 2 * radius + 1, 1, 1, radius});
  return x * binary(Binary::Kind::power, sums * op.alpha + op.bias, x.like(-op.beta));
}

}  // namespace plait::train
