// Integer helpers. The checked ones are for sizes that come from a file or a caller.
#pragma once

#include <concepts>
#include <type_traits>

#include "base/error.h"

namespace plait {

template <std::integral T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

template <std::integral T>
T checked_add(T a, std::type_identity_t<T> b) {
  T sum;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::invalid_model, "the size {} + {} overflows", a, b);
  }
  return sum;
}

template <std::integral T>
T checked_multiply(T a, std::type_identity_t<T> b) {
  T product;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::invalid_model, "the size {} x {} overflows", a, b);
  }
  return product;
}

}  // namespace plait
