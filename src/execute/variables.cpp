#include "execute/variables.h"

namespace plait {

void Variables::reset() {
  for (Slot& slot : slots_) slot.dtype.reset();
}

void Variables::assign_zeros(size_t index, const Shape& shape) {
  Slot& slot = slots_.at(index);
  slot.dtype.reset();
  slot.value.assign_zeros(initial_[index], shape, workspace_.memory());
  slot.dtype = initial_[index].dtype;
}

void Variables::free_unassigned() {
  for (Slot& slot : slots_) {
    if (!slot.dtype) slot = {};
  }
}

size_t Variables::index_in(const Argument& handle) const {
  const int64_t index =
      product(handle.shape) == 1 ? element_as<int64_t>(DType::i32, host_data(handle), 0) : -1;
  if (index < 0 || index >= slots_.size())
    fail(ErrorCode::run_failed, "its handle names no variable");
  return index;
}

size_t Variables::index_holding(const Argument& handle, DType dtype) {
  const size_t index = index_in(handle);
  const Tensor& initial = initial_[index];
  const Slot& slot = slots_[index];
  if (!slot.dtype && initial.starts_as_zeros) assign_zeros(index, initial.shape);
  if (!slot.dtype && !initial.is_constant()) {
    fail(ErrorCode::run_failed, "the variable '{}' is read before it is assigned", initial.name);
  }
  if (slot.dtype.value_or(initial.dtype) != dtype) {
    fail(ErrorCode::run_failed, "the variable '{}' holds {}, but is read as {}", initial.name,
         slot.dtype.value_or(initial.dtype), dtype);
  }
  return index;
}

const Shape& Variables::shape(const Argument& handle, DType dtype) {
  const size_t index = index_holding(handle, dtype);
  return slots_[index].dtype ? slots_[index].value.shape() : initial_[index].shape;
}

Argument Variables::read(const Argument& handle, DType dtype) {
  const size_t index = index_holding(handle, dtype);
  Slot& slot = slots_[index];
  if (!slot.dtype) return {initial_[index].shape, initial_[index].constant.data()};
  return slot.value.argument();
}

Loan Variables::lend(const Argument& handle, const Tensor& tensor, SpaceId space) {
  Slot& slot = slots_[index_in(handle)];
  if (!slot.dtype) {  // making its first value writable is no change to it
    slot.value.assign(tensor, read(handle, tensor.dtype), workspace_.memory());
    slot.dtype = tensor.dtype;
  }
  return slot.value.lend(space, tensor, workspace_);
}

void Variables::assign(const Argument& handle, const Tensor& tensor, const Argument& value,
                       Result* owner) {
  Slot& slot = slots_[index_in(handle)];
  is_changed = true;
  slot.dtype.reset();
  // Not for memory that is too small, which the owner's next run would have to replace.
  if (owner != nullptr && owner->bytes().data() == value.data &&
      slot.value.storage().size() >= owner->bytes().size()) {
    std::swap(slot.value, *owner);
  } else {
    slot.value.assign(tensor, value, workspace_.memory());
  }
  slot.dtype = tensor.dtype;
}

}  // namespace plait
