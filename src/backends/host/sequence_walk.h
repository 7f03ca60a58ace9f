// The walk of a recurrent layer through time: its direction, its items' lengths, and the products
// of its weights with x.
//
// Those products are made a band of steps at a time. A band has enough rows for the product kernel
// to reuse each weight, and few enough to be in the cache still when its steps read it.
#pragma once

#include "backends/host/cells.h"

namespace plait {

// x and y hold `Element`, and the products `Sum`.
template <class Element, class Sum>
class SequenceWalk {
 public:
  // `lengths` is the position of that input. Throws if one is out of range.
  SequenceWalk(const CellGeometry& cell, Traversal traversal, HostCall& call, size_t lengths)
      : cell_(cell),
        traversal_(traversal),
        call_(call),
        lengths_(call.in<int32_t>(lengths)),
        longest_(checked_longest()),
        band_steps_(steps_per_band(cell, traversal)),
        sums_(call.take<Sum>(band_steps_ * cell.batch * cell.sums)) {}

  // Calls `multiply(rows, count, sums)` for the rows of x in each band, and `step()` for each time
  // at which any item has a step.
  template <class Multiply, class Step>
  void run(const Multiply& multiply, const Step& step) {
    for (int64_t done = 0; done < longest_; done += band_length_) {
      band_length_ = std::min(band_steps_, longest_ - done);
      band_start_ = traversal_.reversed ? longest_ - done - band_length_ : done;
      multiply_band(multiply);
      for (int64_t i = 0; i < band_length_; ++i) {
        time_ = band_start_ + (traversal_.reversed ? band_length_ - 1 - i : i);
        step();
      }
    }
    if (lengths_ != nullptr) clear_padding();
  }

  // Within a step: calls `visit(item, sums, y)` for each item whose sequence includes it, with that
  // item's products and its row of the output.
  template <class Visit>
  void for_each_item(const Visit& visit) const {
    for (int64_t item = 0; item < cell_.batch; ++item) {
      if (lengths_ != nullptr && time_ >= lengths_[item]) continue;
      const Sum* sums = sums_ + row(time_ - band_start_, item, band_length_) * cell_.sums;
      visit(item, sums, y(time_, item));
    }
  }

 private:
  // In a sequence of so many steps.
  int64_t row(int64_t time, int64_t item, int64_t steps) const {
    return traversal_.time_major ? time * cell_.batch + item : item * steps + time;
  }
  Element* y(int64_t time, int64_t item) const {
    return call_.out<Element>() + row(time, item, cell_.steps) * cell_.outputs;
  }

  int64_t checked_longest() const {
    int64_t longest = 0;
    for (int64_t item = 0; item < cell_.batch; ++item) {
      const int64_t length = lengths_ != nullptr ? lengths_[item] : cell_.steps;
      if (length < 0 || length > cell_.steps) {
        fail(ErrorCode::run_failed, "sequence {} has the length {}; expected 0 to {}", item, length,
             cell_.steps);
      }
      longest = std::max(longest, length);
    }
    return longest;
  }

  // Where the batch comes first, only a whole sequence's rows adjoin those of the next item.
  template <class Multiply>
  void multiply_band(const Multiply& multiply) const {
    const bool is_contiguous = traversal_.time_major || band_length_ == cell_.steps;
    const int64_t items = is_contiguous ? cell_.batch : 1;
    for (int64_t item = 0; item < cell_.batch; item += items) {
      multiply(call_.in<Element>() + row(band_start_, item, cell_.steps) * cell_.inputs,
               items * band_length_, sums_ + item * band_length_ * cell_.sums);
    }
  }

  void clear_padding() const {
    for (int64_t item = 0; item < cell_.batch; ++item) {
      for (int64_t time = lengths_[item]; time < cell_.steps; ++time) {
        call_.poll();
        std::fill_n(y(time, item), cell_.outputs, Element{});
      }
    }
  }

  CellGeometry cell_;
  Traversal traversal_;
  const HostCall& call_;
  const int32_t* lengths_;  // null if every item has all steps
  int64_t longest_;
  int64_t band_steps_;
  Sum* sums_;
  int64_t band_start_ = 0;
  int64_t band_length_ = 0;
  int64_t time_ = 0;
};

}  // namespace plait
