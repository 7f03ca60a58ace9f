// The items that a loop collects, side by side along a new first axis.
//
// Where the number of turns is known ahead, the body writes each item but the first straight into
// its place. Otherwise items are copied into storage that doubles when it is full and is kept for
// the next run. Either way a loop takes linear time, and a warm one allocates nothing.
#pragma once

#include "execute/result.h"

namespace plait {

class Stack {
 public:
  // `tensor` is the body's output, which gives the items their type and errors a name.
  Stack(const Tensor& tensor, const MemoryBudget& memory) : tensor_(tensor), memory_(memory) {}

  // Drops all items. Until the next one comes, the stack is `empty`.
  void restart(const Argument& empty);
  // The same for exactly `count` items, which go straight into `home`.
  void restart(const Argument& empty, int64_t count, Result& home);

  // Where the next item may be written ahead of its `push`. Empty if it has no place yet.
  std::span<std::byte> room() const;
  // Throws unless the item has the shape of the earlier ones. One that fails may be repeated.
  void push(const Argument& item);
  // The same for each part of `items` along its first axis. It is not for a stack with a home.
  void push_all(const Argument& items);
  const Argument& argument() const { return whole_; }

 private:
  void push(const Argument& items, const Shape& item, int64_t count);
  void take_shape(const Shape& item);
  void grow(size_t used, size_t needed);

  const Tensor& tensor_;
  const MemoryBudget& memory_;
  Result* home_ = nullptr;
  int64_t expected_ = 0;  // items, if there is a home
  ChargedBytes own_;
  Argument whole_;
  Shape item_shape_;
  size_t item_bytes_ = 0;
  int64_t count_ = 0;
};

}  // namespace plait
