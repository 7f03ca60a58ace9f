#include "execute/stack.h"

namespace plait {

void Stack::restart(const Argument& empty) {
  whole_ = empty;
  home_ = nullptr;
  count_ = 0;
}

void Stack::restart(const Argument& empty, int64_t count, Result& home) {
  restart(empty);
  home_ = &home;
  expected_ = count;
}

std::span<std::byte> Stack::room() const {
  if (home_ == nullptr || count_ == 0) return {};
  return home_->bytes().subspan(count_ * item_bytes_);
}

void Stack::push(const Argument& item) { push(item, item.shape, 1); }

void Stack::push_all(const Argument& items) {
  if (items.shape.empty()) fail(ErrorCode::run_failed, "cannot join the scalar '{}'", tensor_.name);
  push(items, {items.shape.begin() + 1, items.shape.end()}, items.shape[0]);
}

void Stack::push(const Argument& items, const Shape& item, int64_t count) {
  if (count_ == 0) take_shape(item);
  if (item != item_shape_) {
    fail(ErrorCode::run_failed, "cannot stack {} on the earlier results {}", item, item_shape_);
  }
  const size_t used = count_ * item_bytes_;
  const size_t added = count * item_bytes_;
  if (home_ == nullptr) {
    whole_.shape[0] = count_ + count;
    check_shape(whole_.shape);
    if (used + added > own_.size()) grow(used, used + added);
  }
  std::byte* const data = home_ != nullptr ? home_->bytes().data() : own_.data();
  if (items.data != data + used) copy_bytes(data + used, host_data(items), added);
  whole_.data = data;
  count_ += count;
}

void Stack::take_shape(const Shape& item) {
  item_shape_ = item;
  item_bytes_ = product(item) * size_of(tensor_.dtype);
  whole_.shape = {expected_};
  for (const int64_t length : item) whole_.shape.push_back(length);
  if (home_ == nullptr) return;
  check_shape(whole_.shape);
  home_->prepare(tensor_, whole_.shape, memory_);
}

// Near the memory limit it spares less, and leaves room for the copy that the next growth or the
// loop's reader will make. So a stack that fits is not refused for its spare room.
void Stack::grow(size_t used, size_t needed) {
  size_t spare = used;
  while (spare > 0 && !memory_.has_room_for(2 * (needed + spare) - own_.size())) spare /= 2;
  ChargedBytes larger =
      memory_.allocate(needed + spare, format("the tensor '{}'", tensor_.name).c_str());
  copy_bytes(larger.data(), own_.data(), used);
  own_ = std::move(larger);
}

}  // namespace plait
