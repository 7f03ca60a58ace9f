#include "execute/result.h"

#include <atomic>

#include "plan/headroom.h"

namespace plait {

// Any thread may leave memory here, also after the Result has gone.
struct Result::Spare {
  std::atomic<AlignedBytes*> bytes = nullptr;

  ~Spare() { exchange(nullptr); }
  std::unique_ptr<AlignedBytes> exchange(AlignedBytes* other) {
    return std::unique_ptr<AlignedBytes>(bytes.exchange(other));
  }
};

void Result::use_callers(std::byte* data, size_t capacity) {
  callers_ = {data, data != nullptr ? capacity : 0};
  if (!std::exchange(home_, std::nullopt)) return;
  device_.reset();
  is_borrowed_ = is_on_device_ = false;
}

void Result::use_callers(std::unique_ptr<DeviceCopy> memory) {
  keep_on(memory->space());
  device_ = std::move(memory);
  is_borrowed_ = true;
}

void Result::keep_on(SpaceId space) {
  if (is_borrowed_ || home_ != space) use_callers(nullptr, 0);
  home_ = space;
}

std::span<std::byte> Result::callers_on_device() const {
  if (!is_borrowed_) return {};
  return {static_cast<std::byte*>(device_->memory()->device_address()), device_->capacity()};
}

void Result::deliver(const Tensor& tensor, Workspace& workspace) {
  if (!home_ || is_on_device_ || bytes_ == 0) return;
  room_on(*home_, tensor, workspace);
  device_->upload(tensor, bytes().data());
  is_on_device_ = true;
}

// Memory that was handed over before is as good as new, and its pages need not be faulted in again.
void Result::grow(const Tensor& tensor, size_t bytes, const MemoryBudget& memory) {
  const bool is_growing = bytes_ > 0 && bytes_ < bytes && !memory.has_chosen_limit();
  const std::unique_ptr<AlignedBytes> spare = spare_ ? spare_->exchange(nullptr) : nullptr;
  own_ = {};  // first, so that the two are never counted together
  bytes_ = 0;
  const std::string purpose = format("the tensor '{}'", tensor.name);
  if (spare && spare->size() >= bytes && spare->size() / 2 <= bytes) {
    own_ = {memory.charge(spare->size(), purpose.c_str()), std::move(*spare)};
    return;
  }
  const bool has_room = is_growing && memory.has_room_for(with_headroom(bytes));
  own_ = memory.allocate(has_room ? with_headroom(bytes) : bytes, purpose.c_str());
}

void Result::expect_room(const Tensor& tensor, const Shape& shape, size_t bytes, size_t capacity) {
  if (bytes <= capacity) return;
  fail(ErrorCode::invalid_argument, "output '{}' is {}{} and needs {} bytes, but its buffer has {}",
       tensor.name, tensor.dtype, shape, bytes, capacity);
}

void Result::assign_zeros(const Tensor& tensor, const Shape& shape, const MemoryBudget& memory) {
  own_ = {};
  own_ = memory.zeros(product(shape) * size_of(tensor.dtype),
                      format("the tensor '{}'", tensor.name).c_str());
  prepare(tensor, shape, memory);
}

// It keeps to one device, so that a copy which an input still points at is never replaced.
const DeviceCopy* Result::room_on(SpaceId space, const Tensor& tensor, Workspace& workspace) {
  const bool must_stay = home_ ? space != home_ : stays_on_host_ || callers_.data() != nullptr;
  if (must_stay || (device_ && device_->space() != space)) return nullptr;
  const size_t bytes = workspace.backends()[owner_of(space)]->stored_bytes(tensor);
  if (is_borrowed_) {
    expect_room(tensor, tensor.shape, bytes, device_->capacity());
    return device_.get();
  }
  const auto is_shared = [&] { return home_ && device_ && device_->memory().use_count() > 1; };
  if (is_shared()) std::swap(device_, spare_on_device_);
  if (is_shared()) device_.reset();
  if (!device_ || device_->capacity() < bytes) {
    const size_t capacity = std::exchange(device_, nullptr) ? with_headroom(bytes) : bytes;
    device_ = std::make_unique<DeviceCopy>(workspace, space, capacity, "a value on a device");
  }
  return device_.get();
}

void Result::note_written_on_device(const Tensor& tensor) {
  device_->note_written(tensor);
  is_on_device_ = true;
}

Loan Result::lend(SpaceId space, const Tensor& tensor, Workspace& workspace) {
  if (!is_on_device_ || device_->space() != space) {
    host_data(argument());
    is_on_device_ = false;
    if (space == SpaceId::host) return {{bytes().data()}};
    const size_t stored = workspace.backends()[owner_of(space)]->stored_bytes(tensor);
    if (!device_ || device_->space() != space || device_->capacity() < stored) {
      device_.reset();
      device_ = std::make_unique<DeviceCopy>(workspace, space, stored, "a variable on a device");
    }
    device_->upload(tensor, bytes().data());
  }
  note_written_on_device(tensor);
  Memory& memory = *device_->memory();
  return {{memory.host(), &memory}, device_->memory()};
}

std::shared_ptr<std::byte> Result::hand_over() {
  constexpr size_t kFewestBytes = 64 << 10;  // that take longer to copy
  if (callers_.data() != nullptr || bytes_ < kFewestBytes || own_.size() / 2 > bytes_) return {};
  if (!spare_) spare_ = std::make_shared<Spare>();
  auto* const given = new AlignedBytes(std::move(std::exchange(own_, {}).bytes));
  return {given->data(), [given, home = std::weak_ptr(spare_)](std::byte* /*data*/) {
            std::unique_ptr<AlignedBytes> returned(given);
            if (const auto spare = home.lock()) spare->exchange(returned.release());
          }};
}

}  // namespace plait
