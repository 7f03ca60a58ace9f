// Random operations that pick elements, by their values or by an index for each.

#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

bool picks_from_many(const Generator& g) { return g.most_multiply_adds > 1'000'000; }

// One of its axes is long.
Shape shape_to_pick_from(Generator& g) {
  Shape shape = Shape::filled(g.random.between(1, 4), 1);
  for (int64_t& dim : shape) dim = g.random.between(1, 4);
  const int64_t most = (picks_from_many(g) ? 30'000 : 700) / product(shape);
  shape[g.random.between(0, std::ssize(shape) - 1)] *= g.random.between(most / 8 + 1, most);
  return shape;
}

// Negative ones among them. They run through `dims` in turn.
TensorId wrapping_indices(Generator& g, const Shape& shape, const Shape& dims) {
  const auto index = [&](int64_t i) {
    const int64_t dim = dims[i % dims.size()];
    return static_cast<double>(g.random.between(-dim, dim - 1));
  };
  return g.operand(generate(shape, {g.random.pick({DType::i32, DType::i64})}, index), 80);
}

// Often shorter than x on the other axes, and long enough on `axis` to name an element twice.
TensorId element_indices(Generator& g, const Shape& x, int32_t axis) {
  const size_t indexed = resolve_axis(axis, x.size());
  Shape shape = x;
  for (int64_t& dim : shape) dim = g.random.percent(60) ? dim : g.random.between(1, dim);
  shape[indexed] = g.random.between(g.random.percent(4) ? 0 : 1, 2 * x[indexed]);
  return wrapping_indices(g, shape, {x[indexed]});
}

int32_t any_axis_of(Generator& g, const Shape& shape) {
  return static_cast<int32_t>(g.random.between(-std::ssize(shape), std::ssize(shape) - 1));
}

TensorId gathering_elements(Generator& g, DType /*dtype*/) {
  const Shape shape = shape_to_pick_from(g);
  const int32_t axis = any_axis_of(g, shape);
  const TensorId x = g.input(shape);
  return g.net.add(GatherElements{axis}, {x, element_indices(g, shape, axis)});
}

TensorId scattered_into(Generator& g, TensorId x, bool by_tuples) {
  using enum ScatterInto::Kind;
  const Shape shape = g.net[x].shape;
  const Encoding encoding = encoding_of(g.net[x]);
  const bool combines = size_of(encoding.dtype) >= 4;
  const ScatterInto op{
      combines ? g.random.pick({replace, add, multiply, maximum, minimum}) : replace, by_tuples,
      by_tuples ? 0 : any_axis_of(g, shape)};
  if (!by_tuples) {
    const TensorId indices = element_indices(g, shape, op.axis);
    return g.net.add(op, {x, indices, g.net.input(g.values(g.net[indices].shape, encoding))});
  }
  const Shape dims(shape.begin(), shape.begin() + g.random.between(1, std::ssize(shape)));
  Shape updates{g.random.between(g.random.percent(4) ? 0 : 1, 2 * product(dims))};
  const TensorId tuples = wrapping_indices(g, {updates[0], std::ssize(dims)}, dims);
  for (size_t axis = dims.size(); axis < shape.size(); ++axis) updates.push_back(shape[axis]);
  return g.net.add(op, {x, tuples, g.net.input(g.values(updates, encoding))});
}

// The second may overwrite the result of the first, which the third then may not.
template <bool kByTuples>
TensorId scattering(Generator& g, DType /*dtype*/) {
  const TensorId once = scattered_into(g, g.input(shape_to_pick_from(g)), kByTuples);
  const TensorId twice = scattered_into(g, once, kByTuples);
  if (g.random.percent(80)) return twice;
  const Shape shape = g.net[twice].shape;
  const TensorId moved =
      g.net.add(ScatterInto{}, {twice, wrapping_indices(g, shape, {shape[0]}), twice});
  return g.net.add(Concat{}, {moved, moved});
}

TensorId taking_the_top(Generator& g, DType dtype) {
  const Shape shape = shape_to_pick_from(g);
  const int64_t k = g.random.between(1, std::min(shape.back(), g.random.pick<int64_t>({9, 9999})));
  const TensorId x = g.input(shape);
  const TopK op{g.random.percent(30), g.random.percent(50)};
  const Encoding index{dtype == DType::i64 ? dtype : g.random.pick({DType::i32, DType::i64})};
  const std::vector top = g.net.add_many(op, {x, g.net.integers({static_cast<double>(k)})},
                                         {encoding_of(g.net[x]), index});
  g.net.output(top[0]);
  return top[1];
}

// Coarse numbers make equal scores, boxes without area, and overlaps that equal the threshold.
TensorId suppressing(Generator& g, DType /*dtype*/) {
  const Shape scores{g.random.between(1, 2), g.random.between(1, 5),
                     g.random.between(1, picks_from_many(g) ? 1500 : 60)};
  const double steps = g.random.pick({6, 40, 1 << 20});
  const auto coarse = [&](int64_t /*index*/) {
    return std::round(g.random.real(0, steps)) / steps;
  };
  const auto scalar = [&](double value) { return g.operand(array({1}, {value}), 20); };
  std::vector operands{g.net.input(generate({scores[0], scores[2], 4}, {}, coarse)),
                       g.net.input(generate(scores, {}, coarse)),
                       g.net.integers({g.random.pick({0.0, 1.0, 7.0, 7.0, 100.0, 1e9})}),
                       scalar(g.random.pick({-1.0, 0.0, 0.25, 0.5, 0.5, 1.0}))};
  if (g.random.percent(70)) operands.push_back(scalar(g.random.pick({0.0, 0.5, 0.9})));
  const std::vector picks =
      g.net.add_many(SuppressByClass{g.random.percent(40)}, operands, {{DType::i64}, {DType::i64}});
  g.net.output(picks[0]);
  return picks[1];
}

}  // namespace

std::vector<OperationSubject> picking_subjects() {
  using enum DType;
  std::vector<OperationSubject> subjects;
  const auto add = [&](const char* name, auto make, std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes)
      subjects.push_back({format("{}_{}", name, dtype), dtype, make, /*on_opencl=*/false});
  };
  add("gather_elements", gathering_elements, {f32, i8, i16, i64});
  add("scatter_elements", scattering<false>, {f32, i8, i32, i64});
  add("scatter_slices", scattering<true>, {f32, i8, i32, i64});
  add("top_k", taking_the_top, {f32, u8, i64});
  add("suppress_by_class", suppressing, {f32});
  return subjects;
}

}  // namespace plait::test
