// Random operations that move elements.

#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

// Every axis has its turn at being long. A large case spans several tiles.
Shape shape_to_move(Generator& g, int64_t rank, int64_t large_elements = 120'000) {
  const bool large = g.most_multiply_adds > 1'000'000;
  Shape shape = Shape::filled(rank, 1);
  for (int64_t& dim : shape) dim = g.random.between(1, 4);
  const int64_t most = large ? large_elements : 1500;
  for (const int64_t reach : {large ? 300 : 40, large ? 20'000 : 40}) {
    int64_t& dim = shape[g.random.between(0, rank - 1)];
    const int64_t room = std::clamp<int64_t>(most / product(shape), 1, reach);
    dim *= g.random.between(divide_up(room, 3), room);
  }
  return shape;
}

Shape shape_to_move(Generator& g) { return shape_to_move(g, g.random.between(1, 5)); }

// One number for each dimension.
template <class Choose>
Values for_dims(const Shape& shape, const Choose& choose) {
  Values values(shape.size());
  std::transform(shape.begin(), shape.end(), values.begin(), choose);
  return values;
}

TensorId fed_like(Generator& g, TensorId x, const Shape& shape) {
  return g.net.input(g.values(shape, encoding_of(g.net[x])));
}

TensorId indices_within(Generator& g, const Shape& shape, const Shape& dims, int64_t beyond = 0) {
  const auto index = [&](int64_t i) {
    return static_cast<double>(g.random.between(-beyond, dims[i % dims.size()] - 1 + beyond));
  };
  return g.net.input(generate(shape, {g.random.pick({DType::i32, DType::i64})}, index));
}

TensorId transposing(Generator& g, DType /*dtype*/) {
  const Shape shape = shape_to_move(g);
  Values order;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    order.insert(order.begin() + g.random.between(0, axis), static_cast<double>(axis));
  }
  return g.net.add(Transpose{}, {g.input(shape), g.net.integers(order)});
}

TensorId slicing(Generator& g, DType /*dtype*/) {
  const Shape shape = shape_to_move(g);
  const auto near_start = [&](int64_t dim) { return g.random.between(0, dim / 3); };
  const auto stride = [&](int64_t /*dim*/) { return g.random.pick({1, 1, 1, 1, 2, -1, -3}); };
  const TensorId begin = g.net.integers(for_dims(shape, near_start));
  const StridedSlice slice{.open_begin = static_cast<uint32_t>(g.random.between(0, 31)),
                           .open_end = 31};
  return g.net.add(slice, {g.input(shape), begin, begin, g.net.integers(for_dims(shape, stride))});
}

TensorId tiling(Generator& g, DType /*dtype*/) {
  const Shape shape = shape_to_move(g, g.random.between(1, 4), 4000);
  const auto repeats = [&](int64_t dim) { return g.random.between(1, dim == 1 ? 9 : 3); };
  return g.net.add(Tile{}, {g.input(shape), g.net.integers(for_dims(shape, repeats))});
}

TensorId mirroring(Generator& g, DType /*dtype*/) {
  const Shape shape = shape_to_move(g, g.random.between(1, 4), 30'000);
  Values margins(2 * shape.size());
  for (size_t i = 0; i < margins.size(); ++i) {
    margins[i] = static_cast<double>(g.random.between(0, shape[i / 2] / 2));
  }
  return g.net.add(MirrorPad{g.random.percent(50)}, {g.input(shape), g.net.integers(margins)});
}

TensorId depth_to_space(Generator& g, DType /*dtype*/) {
  const auto block = static_cast<int32_t>(g.random.between(1, 3));
  Shape shape = shape_to_move(g, 4, 20'000);
  shape[3] *= int64_t{block} * block;
  const TensorId spread = g.net.add(SpaceToDepth{block, true}, {g.input(shape)});
  return g.random.percent(50) ? spread : g.net.add(SpaceToDepth{block, false}, {spread});
}

TensorId updating(Generator& g, DType /*dtype*/) {
  const Shape shape = shape_to_move(g);
  Shape block = shape;
  for (int64_t& dim : block) dim = g.random.between(divide_up(dim, 2), dim);
  const TensorId x = g.input(shape);
  // The first result may be overwritten by the second.
  const auto update = [&](TensorId old) {
    const TensorId start = indices_within(g, {std::ssize(shape)}, shape, 2);
    return g.net.add(UpdateSlice{}, {old, fed_like(g, x, block), start});
  };
  return update(update(x));
}

TensorId gathering(Generator& g, DType dtype) {
  const Shape shape = shape_to_move(g, g.random.between(1, 4), 15'000);
  const TensorId x = g.input(shape);
  const auto axis = static_cast<int32_t>(g.random.between(0, std::ssize(shape) - 1));
  if (g.random.percent(30)) {
    const Shape dims(shape.begin(), shape.begin() + axis + 1);
    const TensorId tuples = indices_within(g, {g.random.between(1, 9), axis + 1}, dims);
    return g.net.add(Gather{.by_tuples = true}, {x, tuples});
  }
  const auto batch = static_cast<int32_t>(g.random.between(0, axis));
  Shape positions(shape.begin(), shape.begin() + batch);
  positions.push_back(g.random.between(1, 5 * shape[axis]));
  const bool dequantizes = dtype == DType::i8 && axis == 0 && g.random.percent(50);
  return g.net.add(Gather{axis, batch}, {x, indices_within(g, positions, {shape[axis]})},
                   dequantizes ? Encoding{} : encoding_of(g.net[x]));
}

// Joined with other values, so that the result is varied.
TensorId marking(Generator& g, DType /*dtype*/) {
  const Shape shape = shape_to_move(g, g.random.between(1, 3), 5000);
  const int64_t depth = g.random.between(1, 20);
  const TensorId on = g.input({});
  const OneHot one_hot{static_cast<int32_t>(g.random.between(-1, std::ssize(shape)))};
  const TensorId marks =
      g.net.add(one_hot,
                {indices_within(g, shape, {depth}, 1), g.net.integers({static_cast<double>(depth)}),
                 on, fed_like(g, on, {})},
                encoding_of(g.net[on]));
  return g.net.add(Concat{}, {marks, fed_like(g, on, g.net[marks].shape)});
}

}  // namespace

std::vector<OperationSubject> movement_subjects() {
  using enum DType;
  std::vector<OperationSubject> subjects;
  const auto add = [&](const char* name, auto make) {
    for (const DType dtype : {f32, i8, i16, i64}) {
      subjects.push_back({format("{}_{}", name, dtype), dtype, make, /*on_opencl=*/false});
    }
  };
  add("transpose", transposing);
  add("strided_slice", slicing);
  add("tile", tiling);
  add("mirror_pad", mirroring);
  add("depth_to_space", depth_to_space);
  add("update_slice", updating);
  add("gather", gathering);
  add("one_hot", marking);
  return subjects;
}

}  // namespace plait::test
