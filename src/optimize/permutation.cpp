#include "optimize/permutation.h"

namespace plait {

std::optional<Shape> listed_axes(const Tensor& list, size_t rank) {
  if (!list.is_constant() || list.elements() > kMaxRank) return std::nullopt;
  const auto count = static_cast<int64_t>(rank);
  Shape axes;
  for (int64_t i = 0; i < list.elements(); ++i) {
    const auto axis = element_as<int64_t>(list.dtype, list.constant.data(), i);
    if (axis < -count || axis >= count) return std::nullopt;
    axes.push_back(axis < 0 ? axis + count : axis);
  }
  return axes;
}

std::optional<Permutation> listed_permutation(const Tensor& list) {
  const std::optional<Shape> axes = listed_axes(list, list.elements());
  const auto repeats = [&](int64_t axis) { return std::ranges::count(*axes, axis) > 1; };
  return axes && std::ranges::none_of(*axes, repeats) ? axes : std::nullopt;
}

Shape permuted(const Shape& items, const Permutation& order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(items[axis]);
  return result;
}

Permutation inverse(const Permutation& order) {
  Permutation result = order;
  for (int64_t i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
  return result;
}

Permutation without_axes(const Permutation& order, const Shape& dropped) {
  const auto is_kept = [&](int64_t axis) { return std::ranges::count(dropped, axis) == 0; };
  Permutation result;
  for (const int64_t axis : order) {
    const auto is_kept_before = [&](int64_t other) { return other < axis && is_kept(other); };
    if (is_kept(axis)) result.push_back(std::ranges::count_if(order, is_kept_before));
  }
  return result;
}

}  // namespace plait
