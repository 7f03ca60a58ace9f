// Finds the elements that the indices of a GatherElements or a ScatterInto name.
#pragma once

#include "backends/cpu/drivers/split.h"
#include "graph/node.h"

namespace plait::cpu {

// Counts a negative index from the end. Gives false if it is out of range.
inline bool wrap_into(int64_t length, int64_t& index) {
  if (static_cast<uint64_t>(index) < length) [[likely]]
    return true;
  if (index >= 0 || index < -length) return false;
  index += length;
  return true;
}

// Some neighbouring indices, whose elements differ on one more axis at most.
struct IndexRow {
  const std::byte* indices;  // all of them
  bool are_int64;
  int64_t begin;
  int64_t end;
  int64_t base;    // the element of x that the first would name if it were 0
  int64_t step;    // from there to the next one's
  int64_t length;  // these two are of x's indexed axis
  int64_t stride;

  // Calls `visit(number of the index, its element of x)`. Gives false at one that is out of range.
  template <class Visit>
  bool for_each(Visit visit) const {
    return are_int64 ? walk<int64_t>(*this, visit) : walk<int32_t>(*this, visit);
  }

 private:
  // A copy stays in registers, whatever `visit` writes.
  template <class Index, class Visit>
  static bool walk(IndexRow row, Visit visit) {
    for (int64_t i = row.begin; i < row.end; ++i, row.base += row.step) {
      int64_t index = reinterpret_cast<const Index*>(row.indices)[i];
      if (!wrap_into(row.length, index)) return false;
      visit(i, row.base + index * row.stride);
    }
    return true;
  }
};

class NamedElements {
 public:
  // Gives what the row's `for_each` does.
  using Kernel = bool (*)(const IndexRow& row, const std::byte* from, std::byte* to);

  // If `in_order`, the indices that name one element are visited by one thread, in their order.
  NamedElements(int32_t axis, const Node& node, bool in_order, int threads);

  // Fails the run if an index is out of range.
  void run(Kernel kernel, const std::byte* indices, const std::byte* from, std::byte* to,
           Crew& crew) const;

 private:
  DType index_type_;
  size_t axis_;
  int64_t together_;  // how many indices are one item of the split
  Split split_;
  int64_t length_;  // these two are of x's indexed axis
  int64_t stride_;
  Shape shape_;          // of the indices, with as few axes as can be
  Coordinates strides_;  // in x, and 0 for the indexed axis
};

}  // namespace plait::cpu
