// GGML's block types, which GGUF and circle files use. Each is a record of fixed size that holds
// some neighbours in a row together with their scales.
//
// All of them are cases of one formula. A record has a scale and maybe an offset. It may be cut
// into parts, each with a small integer that multiplies the scale and one that multiplies the
// offset:
//
//   real = (level - zero_point) * (scale * part_scale) + offset * part_offset
//
// A level is the code itself, unless the type has a table.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plait {

// Arrays for the fields of some records. Those that a type lacks are left as they are.
struct RecordFields {
  uint8_t* codes;
  float* scales;
  float* offsets;
  int8_t* part_scales;
  uint8_t* part_offsets;
};

struct RecordType {
  static constexpr int kMostElements = 256;
  static constexpr int kMostParts = 16;

  const char* name;
  int elements;
  int bytes;
  int bits;
  int32_t zero_point;
  bool has_offsets;
  int part;  // its elements, which are all the record's if that has no parts
  // Takes apart `count` records that follow each other.
  void (*split)(const std::byte* records, int64_t count, const RecordFields& to);
  const uint8_t* levels = nullptr;  // 16 of them

  bool has_parts() const { return part < elements; }
  void decode(const std::byte* record, float* values) const;
};

namespace records {

extern const RecordType kQ40, kQ41, kQ50, kQ51, kQ80, kQ4K, kQ5K, kQ6K, kIq4Nl;

}  // namespace records
}  // namespace plait
