#include "graph/records.h"

#include <array>
#include <cstring>

#include "base/half.h"

namespace plait {
namespace {

using Bytes = uint8_t __attribute__((vector_size(16)));
constexpr int kSixteen = sizeof(Bytes);

template <class T = Bytes>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

void write(Bytes codes, uint8_t* to) { std::memcpy(to, &codes, sizeof codes); }

// 16 in each place whose bit is set, and 0 in the others.
Bytes fifth_bits(uint16_t bits) {
  using Halves = uint64_t __attribute__((vector_size(16)));
  constexpr uint64_t kEveryByte = 0x0101010101010101;
  constexpr uint64_t kOwnBit = 0x8040201008040201;
  const Halves own = Halves{(bits & 0xffU) * kEveryByte, (bits >> 8U) * kEveryByte} & kOwnBit;
  return std::bit_cast<Bytes>(std::bit_cast<Bytes>(own) != 0) & 16;
}

// A scale, maybe an offset, maybe 32 fifth bits, and 16 bytes. The low nibbles come first in the
// row.
template <int Bits, bool HasOffset>
void split_nibbles(const std::byte* record, int64_t index, const RecordFields& to) {
  to.scales[index] = read<Half>(record);
  if (HasOffset) to.offsets[index] = read<Half>(record + 2);
  const std::byte* rest = record + (HasOffset ? 4 : 2);
  const Bytes nibbles = read(rest + (Bits == 5 ? 4 : 0));
  const auto high = [&](int at) {
    return Bits == 5 ? fifth_bits(read<uint16_t>(rest + at)) : Bytes{};
  };
  write((nibbles & 15) | high(0), to.codes + 32 * index);
  write(nibbles >> 4 | high(2), to.codes + 32 * index + kSixteen);
}

// A scale and 32 signed bytes.
void split_bytes(const std::byte* record, int64_t index, const RecordFields& to) {
  to.scales[index] = read<Half>(record);
  for (const int i : {0, kSixteen}) write(read(record + 2 + i) ^ 0x80, to.codes + 32 * index + i);
}

// Sixteen factors of 6 bits, in 12 bytes. The last four of each kind have their top bits beside the
// first four.
void split_factors(std::array<uint8_t, 12> stored, int8_t* scales, uint8_t* offsets) {
  for (int i = 0; i < 4; ++i) {
    scales[i] = static_cast<int8_t>(stored[i] & 63);
    offsets[i] = stored[i + 4] & 63;
    scales[i + 4] = static_cast<int8_t>((stored[i + 8] & 15) | stored[i] >> 6 << 4);
    offsets[i + 4] = stored[i + 8] >> 4 | stored[i + 4] >> 6 << 4;
  }
}

// A scale, a negated offset, the factors, maybe 32 bytes with a fifth bit for each part, and 32
// bytes for each two parts.
template <int Bits>
void split_eight_parts(const std::byte* record, int64_t index, const RecordFields& to) {
  to.scales[index] = read<Half>(record);
  to.offsets[index] = -read<Half>(record + 2);
  split_factors(read<std::array<uint8_t, 12>>(record + 4), to.part_scales + 8 * index,
                to.part_offsets + 8 * index);
  const std::byte* const fifths = record + 16;
  const std::byte* const nibbles = fifths + (Bits == 5 ? 32 : 0);
  for (int part = 0; part < 8; ++part) {
    for (const int i : {0, kSixteen}) {
      Bytes codes = read(nibbles + part / 2 * 32 + i) >> part % 2 * 4 & 15;
      if (Bits == 5) codes |= (read(fifths + i) >> part & 1) << 4;
      write(codes, to.codes + 256 * index + 32 * part + i);
    }
  }
}

// 128 bytes of low nibbles, 64 of top bit pairs, 16 factors and a scale. Each half of the record
// has its own half of the first two.
void split_sixteen_parts(const std::byte* record, int64_t index, const RecordFields& to) {
  std::memcpy(to.part_scales + 16 * index, record + 192, 16);
  to.scales[index] = read<Half>(record + 208);
  for (int first = 0; first < 256; first += kSixteen) {
    const int half = first / 128;
    const int at = first % 128;
    const Bytes low = read(record + 64 * half + at % 64) >> at / 64 * 4 & 15;
    const Bytes high = read(record + 128 + 32 * half + at % 32) >> at / 32 * 2 & 3;
    write(low | high << 4, to.codes + 256 * index + first);
  }
}

using SplitOne = void (*)(const std::byte* record, int64_t index, const RecordFields& to);

template <int Size, SplitOne Split>
void split_all(const std::byte* records, int64_t count, const RecordFields& shared) {
  const RecordFields to = shared;  // a copy, since a store of bytes might change the original
  for (int64_t i = 0; i < count; ++i) Split(records + i * Size, i, to);
}

// -127, -104 and so on, as unsigned levels.
constexpr uint8_t kNonLinearLevels[] = {1,   24,  45,  63,  79,  93,  106, 118,
                                        129, 141, 153, 166, 181, 197, 217, 241};

}  // namespace

void RecordType::decode(const std::byte* record, float* values) const {
  std::array<uint8_t, kMostElements> codes{};
  std::array<int8_t, kMostParts> part_scales{1};
  std::array<uint8_t, kMostParts> part_offsets{1};
  float scale = 0;
  float offset = 0;
  split(record, 1, {codes.data(), &scale, &offset, part_scales.data(), part_offsets.data()});
  for (int own = 0; own * part < elements; ++own) {
    const float factor = scale * static_cast<float>(part_scales[own]);
    for (int i = own * part; i < (own + 1) * part; ++i) {
      const int32_t level = levels != nullptr ? levels[codes[i]] : codes[i];
      values[i] = static_cast<float>(level - zero_point) * factor;
      if (has_offsets) values[i] += offset * static_cast<float>(part_offsets[own]);
    }
  }
}

namespace records {

const RecordType kQ40{"Q4_0", 32, 18, 4, 8, false, 32, split_all<18, split_nibbles<4, false>>};
const RecordType kQ41{"Q4_1", 32, 20, 4, 0, true, 32, split_all<20, split_nibbles<4, true>>};
const RecordType kQ50{"Q5_0", 32, 22, 5, 16, false, 32, split_all<22, split_nibbles<5, false>>};
const RecordType kQ51{"Q5_1", 32, 24, 5, 0, true, 32, split_all<24, split_nibbles<5, true>>};
const RecordType kQ80{"Q8_0", 32, 34, 8, 128, false, 32, split_all<34, split_bytes>};
const RecordType kQ4K{"Q4_K", 256, 144, 4, 0, true, 32, split_all<144, split_eight_parts<4>>};
const RecordType kQ5K{"Q5_K", 256, 176, 5, 0, true, 32, split_all<176, split_eight_parts<5>>};
const RecordType kQ6K{"Q6_K", 256, 210, 6, 32, false, 16, split_all<210, split_sixteen_parts>};
const RecordType kIq4Nl{
    "IQ4_NL", 32, 18, 4, 128, false, 32, split_all<18, split_nibbles<4, false>>, kNonLinearLevels};

}  // namespace records
}  // namespace plait
