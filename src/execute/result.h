// A tensor that outlives the Plan that writes it: an output, or a value passed between stages.
// It always has room on the host, but its bytes may be on a device until the host asks for them.
#pragma once

#include "base/budget.h"
#include "execute/device_copy.h"

namespace plait {

// A variable's bytes, for a stretch to update in place.
struct Loan {
  Buffer buffer;
  std::weak_ptr<const Memory> memory;  // on a device; it tells one allocation from a later one
};

class Result {
 public:
  // Null goes back to memory of the Result's own.
  void use_callers(std::byte* data, size_t capacity);
  // The caller wants the value on a device: in this memory, or else in some of the Result's own.
  void use_callers(std::unique_ptr<DeviceCopy> memory);
  void keep_on(SpaceId space);
  // The space that the caller has chosen, if it is a device's.
  std::optional<SpaceId> home() const { return home_; }
  // The addresses of the caller's memory there. A GPU's are none of the host's.
  std::span<std::byte> callers_on_device() const;
  // Moves the value there, unless a Plan has written it there.
  void deliver(const Tensor& tensor, Workspace& workspace);
  // What holds it after that. For as long as this is shared, later values go elsewhere.
  std::shared_ptr<Memory> device_memory() const { return device_ ? device_->memory() : nullptr; }

  // Takes the tensor's shape and makes room for it. Own memory grows until it is freed.
  void prepare(const Tensor& tensor, const Shape& shape, const MemoryBudget& memory) {
    const size_t bytes = product(shape) * size_of(tensor.dtype);
    if (callers_.data() == nullptr && bytes > own_.size()) grow(tensor, bytes, memory);
    expect_room(tensor, shape, bytes, storage().size());
    shape_ = shape;
    bytes_ = bytes;
    is_on_device_ = false;
  }

  // Copies the value, unless it is this one's already.
  void assign(const Tensor& tensor, const Argument& value, const MemoryBudget& memory) {
    prepare(tensor, value.shape, memory);
    if (value.data != storage().data())
      return copy_bytes(storage().data(), host_data(value), bytes_);
    is_on_device_ = value.device != nullptr;
  }

  void assign_zeros(const Tensor& tensor, const Shape& shape, const MemoryBudget& memory);

  // For a Result that the caller of a run reads.
  void keep_on_host() { stays_on_host_ = true; }
  // After `prepare`: where a Plan may write the tensor on that device. Null if it must not.
  const DeviceCopy* room_on(SpaceId space, const Tensor& tensor, Workspace& workspace);
  void note_written_on_device(const Tensor& tensor);
  // Moves the value to that space, where a Plan is about to update it in place.
  Loan lend(SpaceId space, const Tensor& tensor, Workspace& workspace);

  // The value is lost.
  void free() {
    own_ = {};
    bytes_ = 0;
    spare_.reset();
    if (!is_borrowed_) device_.reset();
    spare_on_device_.reset();
    is_on_device_ = false;
  }

  // Gives the value's memory away, which then counts against no limit. Once its new owner lets go
  // of it, it may serve this Result again. Null if a copy would be cheaper.
  std::shared_ptr<std::byte> hand_over();

  Argument argument() const {
    return {shape_, storage().data(), is_on_device_ ? device_.get() : nullptr};
  }
  const Shape& shape() const { return shape_; }
  // Empty once they are handed over.
  std::span<std::byte> bytes() const { return storage().first(std::min(bytes_, storage().size())); }
  std::span<std::byte> storage() const {
    return callers_.data() != nullptr ? callers_ : std::span(own_.data(), own_.size());
  }

 private:
  struct Spare;

  static void expect_room(const Tensor& tensor, const Shape& shape, size_t bytes, size_t capacity);
  void grow(const Tensor& tensor, size_t bytes, const MemoryBudget& memory);

  std::span<std::byte> callers_;
  ChargedBytes own_;
  std::shared_ptr<Spare> spare_;
  Shape shape_;
  size_t bytes_ = 0;
  std::unique_ptr<DeviceCopy> device_;
  std::unique_ptr<DeviceCopy> spare_on_device_;
  std::optional<SpaceId> home_;
  bool is_borrowed_ = false;  // of `device_`
  bool is_on_device_ = false;
  bool stays_on_host_ = false;
};

}  // namespace plait
