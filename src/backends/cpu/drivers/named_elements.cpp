#include "backends/cpu/drivers/named_elements.h"

#include <atomic>

#include "graph/ops/indexing.h"

namespace plait::cpu {

NamedElements::NamedElements(int32_t axis, const Node& node, bool in_order, int threads)
    : index_type_(node.input(1).dtype),
      axis_(resolve_axis(axis, node.input().rank())),
      together_(in_order ? std::max<int64_t>(product(node.input(1).shape, axis_), 1) : 1),
      split_(node.input(1).elements() / together_, 3 * node.input(1).elements(), threads) {
  const Shape& x = node.input().shape;
  const Shape& indices = node.input(1).shape;
  Coordinates strides = strides_of(x);
  length_ = x[axis_];
  stride_ = std::exchange(strides[axis_], 0);
  shape_ = {1};
  strides_ = {0};
  for (size_t i = 0; i < x.size(); ++i) {
    if (indices[i] == 1) continue;
    if (shape_.back() == 1 || strides_.back() == indices[i] * strides[i]) {
      shape_.back() *= indices[i];
      strides_.back() = strides[i];
    } else {
      shape_.push_back(indices[i]);
      strides_.push_back(strides[i]);
    }
  }
}

void NamedElements::run(Kernel kernel, const std::byte* indices, const std::byte* from,
                        std::byte* to, Crew& crew) const {
  std::atomic<bool> are_in_range = true;
  split_.run(crew, [&](int64_t first, int64_t last, int /*thread*/) {
    IndexRow row{indices, index_type_ == DType::i64, first * together_, 0,
                 0,       strides_.back(),           length_,           stride_};
    const int64_t end = last * together_;
    for (Coordinates at = position_of(row.begin, shape_); row.begin < end; row.begin = row.end) {
      row.end = std::min(end, row.begin + shape_.back() - at.back());
      row.base = offset_of(at, strides_);
      if (!kernel(row, from, to)) are_in_range = false;
      at.back() = shape_.back() - 1;
      advance(at, shape_);
    }
  });
  for (int64_t i = 0; !are_in_range && i < product(shape_); ++i) {
    checked_index(element_as<int64_t>(index_type_, indices, i), length_, /*wraps=*/true);
  }
}

}  // namespace plait::cpu
