#include "base/memory.h"

#include <new>

#include "base/error.h"

namespace plait {

AlignedBytes::AlignedBytes(size_t size) : size_(size) {
  data_.reset(
      static_cast<std::byte*>(::operator new (size, std::align_val_t{kAlignment}, std::nothrow)));
  if (!data_) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", size);
}

void AlignedBytes::Free::operator()(std::byte* data) const {
  ::operator delete (data, std::align_val_t{kAlignment});
}

SharedBytes::SharedBytes(AlignedBytes bytes) : bytes_(bytes.data(), bytes.size()) {
  owner_ = std::make_shared<AlignedBytes>(std::move(bytes));
}

SharedBytes SharedBytes::copy_of(const void* data, size_t size) {
  AlignedBytes copy(size);
  copy_bytes(copy.data(), data, size);
  return copy;
}

}  // namespace plait
