// A tensor that outlives the Plan that writes it: an output, or a value passed between stages.
#pragma once

#include "base/budget.h"
#include "plan/stretch.h"

namespace plait {

class Result {
 public:
  // Null goes back to memory of the Result's own.
  void use_callers(std::byte* data, size_t capacity) { callers_ = {data, data ? capacity : 0}; }

  // Takes the tensor's shape and makes room for it. Own memory grows until it is freed.
  void prepare(const Tensor& tensor, const Shape& shape, const MemoryBudget& memory) {
    const size_t bytes = product(shape) * size_of(tensor.dtype);
    if (callers_.data() == nullptr && bytes > own_.size()) grow(tensor, bytes, memory);
    if (bytes > storage().size()) {
      fail(ErrorCode::invalid_argument,
           "output '{}' is {}{} and needs {} bytes, but its buffer has {}", tensor.name,
           tensor.dtype, shape, bytes, storage().size());
    }
    shape_ = shape;
    bytes_ = bytes;
  }

  // Copies the value, unless it is this one's already.
  void assign(const Tensor& tensor, const Argument& value, const MemoryBudget& memory) {
    prepare(tensor, value.shape, memory);
    if (value.data != storage().data()) copy_bytes(storage().data(), value.data, bytes_);
  }

  // The value is lost.
  void free() {
    own_ = {};
    bytes_ = 0;
    spare_.reset();
  }

  // Gives the value's memory away, which then counts against no limit. Once its new owner lets go
  // of it, it may serve this Result again. Null if a copy would be cheaper.
  std::shared_ptr<std::byte> hand_over();

  Argument argument() const { return {shape_, storage().data()}; }
  const Shape& shape() const { return shape_; }
  // Empty once they are handed over.
  std::span<std::byte> bytes() const { return storage().first(std::min(bytes_, storage().size())); }
  std::span<std::byte> storage() const {
    return callers_.data() != nullptr ? callers_ : std::span(own_.data(), own_.size());
  }

 private:
  struct Spare;

  void grow(const Tensor& tensor, size_t bytes, const MemoryBudget& memory);

  std::span<std::byte> callers_;
  ChargedBytes own_;
  std::shared_ptr<Spare> spare_;
  Shape shape_;
  size_t bytes_ = 0;
};

}  // namespace plait
