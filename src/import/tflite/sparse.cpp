#include "import/tflite/sparse.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/huge_pages.h"
#include "graph/node.h"
#include "import/tflite/schema.h"

namespace plait::tflite {
namespace {

// A sparse tensor is a tree with a level for each axis, and one more for each axis cut into blocks.
// A node of a dense level has every child. In a compressed level, node n has the children from
// segments[n] up to segments[n + 1], and `indices` says where along the axis each of those is.
struct SparseLevel {
  int64_t extent = 0;
  int64_t stride = 0;  // in the dense tensor
  bool is_compressed = false;
  std::vector<int32_t> segments;
  std::vector<int32_t> indices;
};

template <class T>
std::vector<int32_t> widened_indices(const flat::Table& table) {
  const std::vector<T> values = table[flat::Vector<T>{0}];
  return {values.begin(), values.end()};
}

void read_level(const flat::Table& table, SparseLevel& level) {
  namespace fields = schema::sparse_level;
  const uint8_t kind = table[fields::kFormat];
  expect(kind <= 1, "has the unknown sparse format {}", kind);
  level.is_compressed = kind == 1;
  if (!level.is_compressed) {
    expect(table[fields::kDenseSize] == level.extent, "has a dense level of {}; expected {}",
           table[fields::kDenseSize], level.extent);
    return;
  }
  level.segments = sparse_indices(table[fields::kSegmentsTag], table[fields::kSegments]);
  level.indices = sparse_indices(table[fields::kIndicesTag], table[fields::kIndices]);
  expect(!level.segments.empty() && level.segments.front() == 0 &&
             std::ranges::is_sorted(level.segments) &&
             level.segments.back() <= std::ssize(level.indices),
         "its sparse segments do not fit its indices");
  for (const int64_t index : level.indices) {
    if (index >= 0 && index < level.extent) continue;
    fail(ErrorCode::invalid_model, "has the sparse index {}; expected one below {}", index,
         level.extent);
  }
}

std::vector<SparseLevel> levels_of(const flat::Table& sparsity, const Shape& shape) {
  const std::vector<int32_t> order = sparsity[schema::sparsity::kTraversalOrder];
  const std::vector<int32_t> blocked_axes = sparsity[schema::sparsity::kBlockMap];
  const flat::Tables tables = sparsity[schema::sparsity::kLevels];
  std::vector<SparseLevel> levels(shape.size() + blocked_axes.size());
  expect(blocked_axes.size() <= shape.size() && order.size() == levels.size() &&
             tables.size() == levels.size(),
         "its sparse levels do not fit its shape {}", shape);
  const auto depth_of = [&](size_t axis) {
    const auto found = std::ranges::find(order, static_cast<int32_t>(axis));
    expect(found != order.end(), "its sparse traversal order lacks axis {}", axis);
    return found - order.begin();
  };

  const Coordinates strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    levels[depth_of(axis)] = {shape[axis], strides[axis]};
  }
  for (size_t i = 0; i < blocked_axes.size(); ++i) {
    const int64_t depth = depth_of(shape.size() + i);
    const int64_t size = tables.at(depth, "sparse level")[schema::sparse_level::kDenseSize];
    SparseLevel& outer = levels[depth_of(resolve_axis(blocked_axes[i], shape.size()))];
    expect(size > 0 && outer.extent % size == 0, "has blocks of {} along an axis of {}", size,
           outer.extent);
    levels[depth] = {size, outer.stride};
    outer = {outer.extent / size, outer.stride * size};
  }
  for (int64_t depth = 0; depth < std::ssize(levels); ++depth) {
    read_level(tables.at(depth, "sparse level"), levels[depth]);
  }
  return levels;
}

// The leaves of the tree, which is how many values are stored.
int64_t count_leaves(const std::vector<SparseLevel>& levels) {
  int64_t nodes = 1;
  for (const SparseLevel& level : levels) {
    expect(!level.is_compressed || std::ssize(level.segments) > nodes,
           "has too few sparse segments");
    nodes = level.is_compressed ? level.segments[nodes] : checked_multiply(nodes, level.extent);
  }
  return nodes;
}

// Copies the leaves under a node to their places, counted from `dense`.
template <size_t Bytes>
void scatter_leaves(std::span<const SparseLevel> levels, int64_t node, const std::byte* values,
                    std::byte* dense) {
  if (levels.empty()) return void(std::memcpy(dense, values + node * Bytes, Bytes));
  const SparseLevel& level = levels.front();
  const int64_t first = level.is_compressed ? level.segments[node] : node * level.extent;
  const int64_t end = level.is_compressed ? level.segments[node + 1] : first + level.extent;
  const int32_t* indices = level.is_compressed ? level.indices.data() : nullptr;
  const size_t stride = level.stride * Bytes;
  if (levels.size() == 1 && indices != nullptr) {  // where nearly all the time goes
    for (int64_t leaf = first; leaf < end; ++leaf)
      std::memcpy(dense + indices[leaf] * stride, values + leaf * Bytes, Bytes);
    return;
  }
  for (int64_t child = first; child < end; ++child) {
    const int64_t position = indices != nullptr ? indices[child] : child - first;
    scatter_leaves<Bytes>(levels.subspan(1), child, values, dense + position * stride);
  }
}

}  // namespace

std::vector<int32_t> sparse_indices(uint8_t tag, const flat::Table& table) {
  expect(tag >= 1 && tag <= 3, "has sparse indices of the unknown kind {}", tag);
  if (tag == 1) return widened_indices<int32_t>(table);
  return tag == 2 ? widened_indices<uint16_t>(table) : widened_indices<uint8_t>(table);
}

SharedBytes densify(const flat::Table& sparsity, const SharedBytes& values, const Tensor& tensor) {
  const std::vector<SparseLevel> levels = levels_of(sparsity, tensor.shape);
  const size_t size = size_of(tensor.dtype);
  const size_t leaves = count_leaves(levels);
  expect(leaves <= values.size() / size, "its sparse indices name {} values, but its buffer has {}",
         leaves, values.size() / size);
  AlignedBytes dense(tensor.bytes());
  populate({dense.data(), dense.size()});
  std::memset(dense.data(), 0, dense.size());
  with_type(tensor.dtype,
            [&]<class T>() { scatter_leaves<sizeof(T)>(levels, 0, values.data(), dense.data()); });
  return dense;
}

}  // namespace plait::tflite
