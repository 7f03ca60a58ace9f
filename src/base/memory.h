// Owned, aligned memory, and shared read-only views of it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace plait {

class MappedFile;

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

inline bool is_aligned(const void* address, size_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

// Uninitialized bytes that start on a multiple of kAlignment.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(size_t size);
  // Zeros, of which a page takes up no memory until it is written.
  static AlignedBytes zeros(size_t size);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return data_ ? size_ : 0; }

 private:
  struct Free {
    size_t mapped_bytes;  // 0 for what came from the heap
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Free> data_;
  size_t size_ = 0;
};

// Immutable bytes that keep their owner, such as a mapped file, alive.
class SharedBytes {
 public:
  SharedBytes() = default;
  SharedBytes(AlignedBytes bytes);
  SharedBytes(std::shared_ptr<const void> owner, std::span<const std::byte> bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  static SharedBytes copy_of(const void* data, size_t size);
  static SharedBytes mapped(const std::shared_ptr<const MappedFile>& file);

  // The caller has checked the range.
  SharedBytes slice(size_t offset, size_t size) const {
    SharedBytes part = *this;
    part.bytes_ = bytes_.subspan(offset, size);
    return part;
  }

  // A file's bytes leave the process's memory until they are read again. Others stay.
  void release_pages() const;
  // Null unless the bytes lie in one.
  std::shared_ptr<const MappedFile> mapped_file() const;

  const std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }
  std::span<const std::byte> span() const { return bytes_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size()}; }
  // False for the default value alone: zero bytes with an owner are still something.
  explicit operator bool() const { return owner_ != nullptr; }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> bytes_;
  bool is_mapped_ = false;
};

// memcpy, defined for a null pointer when there is nothing to copy.
inline void copy_bytes(void* to, const void* from, size_t size) {
  if (size > 0) __builtin_memcpy(to, from, size);
}

}  // namespace plait
