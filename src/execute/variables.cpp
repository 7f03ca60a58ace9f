#include "execute/variables.h"

namespace plait {

void Variables::reset() {
  for (Slot& slot : slots_) slot.dtype.reset();
}

void Variables::free_unassigned() {
  for (Slot& slot : slots_) {
    if (!slot.dtype) slot = {};
  }
}

size_t Variables::index_in(const Argument& handle) const {
  const int64_t index =
      product(handle.shape) == 1 ? element_as<int64_t>(DType::i32, handle.data, 0) : -1;
  if (index < 0 || index >= slots_.size())
    fail(ErrorCode::run_failed, "its handle names no variable");
  return index;
}

size_t Variables::index_holding(const Argument& handle, DType dtype) const {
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
  return index;
}

const Shape& Variables::shape(const Argument& handle, DType dtype) const {
  const size_t index = index_holding(handle, dtype);
  return slots_[index].dtype ? slots_[index].value.shape() : initial_[index].shape;
}

Argument Variables::read(const Argument& handle, DType dtype) {
  const size_t index = index_holding(handle, dtype);
  Slot& slot = slots_[index];
  if (!slot.dtype) return {initial_[index].shape, initial_[index].constant.data()};
  bring_home(slot);
  return slot.value.argument();
}

Loan Variables::lend(const Argument& handle, const Tensor& tensor, SpaceId space) {
  Slot& slot = slots_[index_in(handle)];
  if (!slot.dtype) {
    // Making its first value writable is no change to it.
    const bool was_changed = is_changed;
    assign(handle, tensor, read(handle, tensor.dtype), nullptr);
    is_changed = was_changed;
  }
  if (space == SpaceId::host) {
    bring_home(slot);
    slot.is_on_device = false;
    return {{slot.value.bytes().data()}};
  }
  if (!slot.is_on_device || slot.device->space != space) send(slot, tensor, space);
  slot.is_on_host = false;
  Memory& memory = *slot.device->memory;
  return {{memory.host(), &memory}, slot.device->memory};
}

void Variables::assign(const Argument& handle, const Tensor& tensor, const Argument& value,
                       Result* owner) {
  Slot& slot = slots_[index_in(handle)];
  is_changed = true;
  slot.dtype.reset();
  slot.is_on_host = true;
  slot.is_on_device = false;
  // Not for memory that is too small, which the owner's next run would have to replace.
  if (owner != nullptr && owner->bytes().data() == value.data &&
      slot.value.storage().size() >= owner->bytes().size()) {
    std::swap(slot.value, *owner);
  } else {
    slot.value.assign(tensor, value, workspace_.memory());
  }
  slot.dtype = tensor.dtype;
}

void Variables::bring_home(Slot& slot) {
  if (slot.is_on_host) return;
  const DeviceCopy& copy = *slot.device;
  Queue& queue = workspace_.queue(owner_of(copy.space));
  queue.download(copy.tensor, {copy.memory->host(), copy.memory.get()}, slot.value.bytes().data());
  queue.finish();
  slot.is_on_host = true;
}

void Variables::send(Slot& slot, const Tensor& tensor, SpaceId space) {
  bring_home(slot);
  slot.is_on_device = false;
  Queue& queue = workspace_.queue(owner_of(space));
  const size_t bytes = workspace_.backends()[owner_of(space)]->stored_bytes(tensor);
  if (!slot.device || slot.device->space != space || slot.device->bytes < bytes) {
    slot.device.reset();
    Charge charge = workspace_.memory().charge(bytes, "a variable on a device");
    slot.device = {space, {}, bytes, std::move(charge), queue.allocate(bytes)};
  }
  DeviceCopy& copy = *slot.device;
  copy.tensor = tensor;
  queue.upload(tensor, slot.value.bytes().data(), {copy.memory->host(), copy.memory.get()});
  queue.finish();
  slot.is_on_device = true;
}

}  // namespace plait
