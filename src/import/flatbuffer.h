// Reads an untrusted FlatBuffer without generated code.
//
// A schema is a set of typed field descriptors. Each field is verified at the moment it is read,
// and a fault throws invalid_model; what is never read, such as an archive after the buffer, is
// never judged. Tables may share their vectors, so a small file could ask for endless copying:
// all copies draw on a budget that is proportional to the file's size.
#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "base/memory.h"

namespace plait::flat {

static_assert(std::endian::native == std::endian::little, "values are used as they are stored");

template <class T>
struct Scalar {
  int slot;
  T fallback{};
};
template <class T>
struct Vector {
  int slot;
};
struct String {
  int slot;
};
// A vector of bytes that is shared with the file, not copied.
struct Blob {
  int slot;
};
struct Child {
  int slot;
};
struct Children {
  int slot;
};

class File;
class Tables;

// An absent table has the default in every field, and an absent vector is empty.
class Table {
 public:
  Table() = default;
  Table(File& file, size_t position);

  explicit operator bool() const { return file_ != nullptr; }

  template <class T>
  T operator[](Scalar<T> field) const {
    const std::byte* stored = scalar(field.slot, sizeof(T));
    if (stored == nullptr) return field.fallback;
    std::conditional_t<std::is_same_v<T, bool>, uint8_t, T> value;
    copy_bytes(&value, stored, sizeof value);
    return static_cast<T>(value);
  }

  template <class T>
  std::vector<T> operator[](Vector<T> field) const {
    const std::span<const std::byte> stored = bytes_to_copy(field.slot, sizeof(T));
    std::vector<T> values(stored.size() / sizeof(T));
    copy_bytes(values.data(), stored.data(), stored.size());
    return values;
  }

  std::string operator[](String field) const;
  SharedBytes operator[](Blob field) const;
  Table operator[](Child field) const;
  Tables operator[](Children field) const;

  // Positions count from the start of the file. Zero stands for an absent field.
  size_t position() const { return position_; }
  size_t position_of(int slot) const;
  // Of the table, vector or string that the field refers to.
  size_t target_of(int slot) const;

 private:
  struct Extent {
    size_t position = 0;
    size_t bytes = 0;
  };

  const std::byte* scalar(int slot, size_t size) const;
  Extent elements(int slot, size_t element_size) const;
  std::span<const std::byte> bytes_to_copy(int slot, size_t element_size) const;

  File* file_ = nullptr;
  size_t position_ = 0;
};

class Tables {
 public:
  Tables() = default;
  Tables(File& file, size_t position, size_t count)
      : file_(&file), position_(position), count_(count) {}

  size_t size() const { return count_; }
  // `what` names an element in the error for an index that is out of range.
  Table at(int64_t index, const char* what) const;

 private:
  File* file_ = nullptr;
  size_t position_ = 0;
  size_t count_ = 0;
};

// Outlives the tables that are read from it.
class File {
 public:
  // A file may ask for memory in proportion to its size, and overdraw that by a fixed amount.
  // Files that are read together share that amount, of which they have used `overdrawn` so far.
  explicit File(const SharedBytes& bytes, size_t overdrawn = 0);
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  Table root();
  // Any part of the file, also beyond the 2 GB that a FlatBuffer can span.
  SharedBytes range(uint64_t offset, uint64_t size) const;
  // Accounts for memory that is spent because of what the file says.
  void charge(size_t bytes);
  size_t overdrawn() const;

 private:
  friend class Table;
  friend class Tables;

  void check(bool sound) const;
  // The target of the offset that is stored at `position`.
  size_t follow(size_t position) const;

  SharedBytes bytes_;
  size_t budget_;
};

}  // namespace plait::flat
