// Kernels that compare elements and choose between them. A boolean is a byte.
#pragma once

#include "backends/cpu/kernels/numbers.h"

namespace plait::cpu {
namespace {

// A vector of an operand's elements, as they are stored.
template <class T, class Extent>
PLAIT_INLINE auto load_operand(const BinaryOperand& operand, int64_t row, int64_t column,
                               Extent extent) {
  const T* values = static_cast<const T*>(operand.data) + row * operand.row_stride;
  return operand.repeats ? splat(+*values) : load(values + column, extent);
}

template <class Vector>
PLAIT_INLINE Ints truth(CompareKind kind, Vector a, Vector b) {
  const auto bit = [](auto mask) PLAIT_INLINE_LAMBDA {
    return hn::IfThenElseZero(hn::RebindMask(kInts, mask), splat(1));
  };
  switch (kind) {
    case CompareKind::equal: return bit(a == b);
    case CompareKind::not_equal: return splat(1) - bit(a == b);
    case CompareKind::less: return bit(a < b);
    case CompareKind::less_equal: break;
  }
  return bit(hn::Or(a < b, a == b));
}

template <class T>
void compare_as(CompareKind kind, const BinaryArgs& shared) {
  const BinaryArgs args = shared;
  for (int64_t row = 0; row < args.rows; ++row) {
    int8_t* output = static_cast<int8_t*>(args.output) + row * args.columns;
    for_each_vector(0, args.columns, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      const auto value = [&](const BinaryOperand& operand) PLAIT_INLINE_LAMBDA {
        const auto stored = load_operand<T>(operand, row, i, extent);
        if constexpr (kIsQuantized<T>) {
          return to_float(stored - splat(operand.zero_point)) * splat(operand.multiplier);
        } else {
          return stored;
        }
      };
      store(truth(kind, value(args.a), value(args.b)), output + i, extent);
    });
  }
}

inline void compare(CompareKind kind, Storage storage, const BinaryArgs& args) {
  if (storage == Storage::f32) return compare_as<float>(kind, args);
  return storage == Storage::i32 ? compare_as<int32_t>(kind, args) : compare_as<int8_t>(kind, args);
}

// T stands for any type of its size.
template <class T>
void select_as(const SelectArgs& shared) {
  const SelectArgs args = shared;
  for (int64_t row = 0; row < args.rows; ++row) {
    T* output = static_cast<T*>(args.output) + row * args.columns;
    for_each_vector(0, args.columns, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      const auto fails = load_operand<int8_t>(args.condition, row, i, extent) == splat(0);
      store(hn::IfThenElse(fails, load_operand<T>(args.b, row, i, extent),
                           load_operand<T>(args.a, row, i, extent)),
            output + i, extent);
    });
  }
}

}  // namespace
}  // namespace plait::cpu
