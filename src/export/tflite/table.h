// Writes a table of a FlatBuffer through the field descriptors that import/flatbuffer.h reads with.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <functional>

#include "import/flatbuffer.h"

namespace plait::writer {

using Offset = flatbuffers::Offset<void>;

// FlatBuffers lets nothing be written while a table is open, so the fields wait for `finish`.
class Table {
 public:
  explicit Table(flatbuffers::FlatBufferBuilder& builder) : builder_(builder) {}

  template <class T>
  Table& set(flat::Scalar<T> field, std::type_identity_t<T> value) {
    fields_.emplace_back([=, this] { builder_.AddElement(at(field.slot), value); });
    return *this;
  }
  template <class T>
  Table& set(flat::Vector<T> field, const std::vector<T>& values) {
    return refer(field.slot, builder_.CreateVector(values).Union());
  }
  Table& set(flat::String field, std::string_view text) {
    return refer(field.slot, builder_.CreateString(text.data(), text.size()).Union());
  }
  // Aligned for the vectors of kernels that read it where it lies.
  Table& set(flat::Blob field, std::string_view bytes) {
    constexpr size_t kBlobAlignment = 16;
    builder_.ForceVectorAlignment(bytes.size(), 1, kBlobAlignment);
    const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
    return refer(field.slot, builder_.CreateVector(data, bytes.size()).Union());
  }
  Table& set(flat::Child field, Offset table) { return refer(field.slot, table); }
  Table& set(flat::Children field, const std::vector<Offset>& tables) {
    return refer(field.slot, builder_.CreateVector(tables).Union());
  }

  Offset finish() {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& add : fields_) add();
    return builder_.EndTable(start);
  }

 private:
  static flatbuffers::voffset_t at(int slot) { return flatbuffers::FieldIndexToOffset(slot); }

  Table& refer(int slot, Offset target) {
    fields_.emplace_back([=, this] { builder_.AddOffset(at(slot), target); });
    return *this;
  }

  flatbuffers::FlatBufferBuilder& builder_;
  std::vector<std::function<void()>> fields_;
};

}  // namespace plait::writer
