// A Session's variables, which keep their values from run to run.
#pragma once

#include "execute/result.h"

namespace plait {

class Variables {
 public:
  Variables(const std::vector<Tensor>& initial, const MemoryBudget& memory)
      : initial_(initial), memory_(memory), slots_(initial.size()) {}

  void reset() {
    for (Slot& slot : slots_) slot.dtype.reset();
  }

  void reset(size_t index) { slots_.at(index).dtype.reset(); }

  Argument read(const Argument& handle, DType dtype) const {
    const size_t index = index_in(handle);
    const Tensor& initial = initial_[index];
    const Slot& slot = slots_[index];
    if (!slot.dtype && !initial.is_constant()) {
      fail(ErrorCode::run_failed, "the variable '{}' is read before it is assigned", initial.name);
    }
    if (slot.dtype.value_or(initial.dtype) != dtype) {
      fail(ErrorCode::run_failed, "the variable '{}' holds {}, but is read as {}", initial.name,
           slot.dtype.value_or(initial.dtype), dtype);
    }
    return slot.dtype ? slot.value.argument() : Argument{initial.shape, initial.constant.data()};
  }

  void assign(const Argument& handle, const Tensor& tensor, const Argument& value) {
    Slot& slot = slots_[index_in(handle)];
    is_changed = true;
    slot.value.assign(tensor, value, memory_);
    slot.dtype = tensor.dtype;
  }

  // What a reset has left behind for the next assignment.
  void free_unassigned() {
    for (Slot& slot : slots_) {
      if (!slot.dtype) slot.value.free();
    }
  }

  // Every assignment sets it, even one that fails.
  bool is_changed = false;

 private:
  struct Slot {
    std::optional<DType> dtype;  // nothing until it is assigned
    Result value;
  };

  size_t index_in(const Argument& handle) const {
    const int64_t index =
        product(handle.shape) == 1 ? element_as<int64_t>(DType::i32, handle.data, 0) : -1;
    if (index < 0 || index >= slots_.size())
      fail(ErrorCode::run_failed, "its handle names no variable");
    return index;
  }

  const std::vector<Tensor>& initial_;
  const MemoryBudget& memory_;
  std::vector<Slot> slots_;
};

}  // namespace plait
