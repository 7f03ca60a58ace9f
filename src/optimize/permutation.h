// Orders of axes. Axis i of a transposed tensor is axis `order[i]` of the original.
#pragma once

#include <optional>

#include "graph/tensor.h"

namespace plait {

using Permutation = Shape;

// The axes that a constant lists, none of them negative. Nothing if a tensor of that rank lacks
// one.
std::optional<Shape> listed_axes(const Tensor& list, size_t rank);
// Nothing unless it is a constant that lists each axis once.
std::optional<Permutation> listed_permutation(const Tensor& list);

inline bool is_identity(const Permutation& order) { return std::ranges::is_sorted(order); }
// Of two permutations, this is the one that does the first and then the second.
Shape permuted(const Shape& items, const Permutation& order);
Permutation inverse(const Permutation& order);
// What is left of a transposition if the original loses those axes.
Permutation without_axes(const Permutation& order, const Shape& dropped);

}  // namespace plait
