// The two floats of 16 bits, as storage types. Arithmetic happens in float32.
#pragma once

#include <bit>
#include <cstdint>

namespace plait {

// IEEE binary16.
class Half {
 public:
  Half() = default;

  // Rounds to the nearest, ties to even.
  explicit Half(float value) {
    const auto sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000;
    const auto magnitude = std::bit_cast<uint32_t>(value) & 0x7fffffff;
    uint32_t bits = 0;
    if (magnitude > 0x7f800000) {
      bits = 0x7e00;
    } else if (magnitude >= 0x477ff000) {  // rounds past 65504
      bits = 0x7c00;
    } else if (magnitude < 0x38800000) {  // subnormal: adding 0.5 makes the FPU round for us
      bits = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000;
    } else {
      bits = (magnitude - kRebias + 0xfff + (magnitude >> 13 & 1)) >> 13;
    }
    bits_ = static_cast<uint16_t>(sign | bits);
  }

  operator float() const {
    const uint32_t sign = (bits_ & 0x8000U) << 16;
    const uint32_t magnitude = bits_ & 0x7fffU;
    uint32_t bits = (magnitude << 13) + kRebias;
    if (magnitude >= 0x7c00) bits += kRebias;
    if (magnitude < 0x400) bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(sign | bits);
  }

 private:
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  uint16_t bits_;
};

// The upper half of a float32.
class BFloat16 {
 public:
  BFloat16() = default;

  // Rounds to the nearest, ties to even.
  explicit BFloat16(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    bits_ =
        static_cast<uint16_t>((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }

  operator float() const { return std::bit_cast<float>(uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

}  // namespace plait
