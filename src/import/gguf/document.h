// A GGUF file: metadata by key, and tensors by name.
//
// Reading one allocates only an entry for each. Every count and offset is checked against the bytes
// that the file has, and tensors may not overlap, so nothing made from them outgrows the file.
#pragma once

#include <map>
#include <variant>

#include "base/function_ref.h"
#include "graph/tensor.h"

namespace plait::gguf {

using Item = std::variant<bool, int64_t, uint64_t, double, std::string_view>;

struct MetadataValue {
  uint32_t type;  // the format's number for it, or for an array's items
  bool is_array;
  uint64_t count;
  std::span<const std::byte> bytes;

  // Calls `visit` with each. What is no array has one.
  void for_each(FunctionRef<void(const Item&)> visit) const;
};

using Metadata = std::map<std::string_view, MetadataValue>;

struct Document {
  static constexpr uint64_t kMostEntries = 1 << 16;  // keys, and tensors

  SharedBytes file;
  Metadata metadata;  // it points into the file
  std::map<std::string, Tensor, std::less<>>
      tensors;  // constants, with their axes in row-major order
};

bool recognizes(const SharedBytes& bytes);
// It points into the bytes.
Metadata read_metadata(const SharedBytes& bytes);
Document read_document(const SharedBytes& bytes);

// Each of these throws if the key has another kind of value, and gives nothing if it is absent.
std::optional<int64_t> integer_at(const Metadata& metadata, std::string_view key);
std::optional<double> real_at(const Metadata& metadata, std::string_view key);
std::optional<std::string_view> text_at(const Metadata& metadata, std::string_view key);

}  // namespace plait::gguf
