// Element types, and the step from one to its C++ type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "base/half.h"

namespace plait {

// The values are those of plait_dtype, which lacks the last: only a constant can be `packed`, and
// its BlockEncoding says what its elements are.
enum class DType : uint8_t {
  f32,
  f16,
  i8,
  u8,
  i16,
  i32,
  i64,
  boolean,
  u16,
  u32,
  f64,
  c64,
  bf16,
  u64,
  packed
};

// A boolean's byte. Any value but zero is true, which `bool` itself would not allow.
struct Bool8 {
  uint8_t byte;

  Bool8() = default;
  explicit Bool8(bool value) : byte(value ? 1 : 0) {}
  operator bool() const { return byte != 0; }
};

// As a real number it is its real part, which is what a cast takes.
struct Complex64 {
  float real;
  float imaginary;

  Complex64() = default;
  explicit Complex64(float re, float im = 0) : real(re), imaginary(im) {}
  operator float() const { return real; }
};

[[noreturn]] void fail_for_packed_elements();
// For the rest of a switch over the types that an operation's rules let through.
[[noreturn]] void fail_for_type(DType dtype);

// Calls `visitor.operator()<T>()` with the C++ type of `dtype`. A packed element has none.
template <class Visitor>
constexpr decltype(auto) with_type(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::f32: return visitor.template operator()<float>();
    case DType::f16: return visitor.template operator()<Half>();
    case DType::i8: return visitor.template operator()<int8_t>();
    case DType::u8: return visitor.template operator()<uint8_t>();
    case DType::i16: return visitor.template operator()<int16_t>();
    case DType::i32: return visitor.template operator()<int32_t>();
    case DType::i64: return visitor.template operator()<int64_t>();
    case DType::u16: return visitor.template operator()<uint16_t>();
    case DType::u32: return visitor.template operator()<uint32_t>();
    case DType::u64: return visitor.template operator()<uint64_t>();
    case DType::f64: return visitor.template operator()<double>();
    case DType::c64: return visitor.template operator()<Complex64>();
    case DType::bf16: return visitor.template operator()<BFloat16>();
    case DType::boolean: return visitor.template operator()<Bool8>();
    case DType::packed: break;
  }
  fail_for_packed_elements();
}

constexpr size_t size_of(DType dtype) {
  return with_type(dtype, []<class T>() { return sizeof(T); });
}

constexpr size_t alignment_of(DType dtype) {
  if (dtype == DType::packed) return 1;
  return with_type(dtype, []<class T>() { return alignof(T); });
}

constexpr bool is_16_bit_float(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
// The type that arithmetic on this one is done in.
constexpr DType widened(DType dtype) { return is_16_bit_float(dtype) ? DType::f32 : dtype; }
constexpr bool is_float(DType dtype) { return widened(dtype) == DType::f32 || dtype == DType::f64; }
constexpr bool is_8_bit(DType dtype) { return dtype == DType::i8 || dtype == DType::u8; }

struct IntegerRange {
  int64_t min;
  int64_t max;
};

// {0, 0} for a type that is not an integer. That of uint64 ends where int64 does.
IntegerRange range_of(DType dtype);

// NumPy's name, such as "float32".
std::string to_string(DType dtype);

}  // namespace plait
