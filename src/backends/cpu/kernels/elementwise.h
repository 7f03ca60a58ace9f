// Kernels that treat each element alone. Any of them may write over an input of the same size.
#pragma once

#include "backends/cpu/kernels/transcendental.h"

namespace plait::cpu {
namespace {

// ---- Binary ----

struct BinaryMultipliers {
  Floats a;
  Floats b;
  Floats product;
};

// Floats have no multipliers; quantized values follow the order written at graph's Binary.
template <BinaryKind Kind, class Vector>
PLAIT_INLINE Floats combine(Vector a, Vector b, const BinaryMultipliers& multipliers) {
  const auto scaled = [](Floats value, Floats multiplier) PLAIT_INLINE_LAMBDA {
    return hwy::IsSame<Vector, Ints>() ? value * multiplier : value;
  };
  const Floats x = scaled(to_float(a), multipliers.a);
  const Floats y = scaled(to_float(b), multipliers.b);
  const Floats product = scaled(to_float(a) * to_float(b), multipliers.product);
  switch (Kind) {
    case BinaryKind::add: return x + y;
    case BinaryKind::subtract: return x - y;
    case BinaryKind::multiply: return product;
    case BinaryKind::maximum: return hn::IfThenElse(x < y, y, x);
    case BinaryKind::minimum: return hn::IfThenElse(y < x, y, x);
    case BinaryKind::prelu: break;
  }
  return hn::IfThenElse(to_float(a) < splat(0.0F), product, x);
}

template <class T, BinaryKind Kind>
void binary_rows(const BinaryArgs& shared) {
  const BinaryArgs args = shared;
  const Reader<T> read_a(args.a.zero_point);
  const Reader<T> read_b(args.b.zero_point);
  const Writer write(args.limits);
  const BinaryMultipliers multipliers{splat(args.a.multiplier), splat(args.b.multiplier),
                                      splat(args.product_multiplier)};
  for (int64_t row = 0; row < args.rows; ++row) {
    const T* a = static_cast<const T*>(args.a.data) + row * args.a.row_stride;
    const T* b = static_cast<const T*>(args.b.data) + row * args.b.row_stride;
    T* output = static_cast<T*>(args.output) + row * args.columns;
    for_each_vector(0, args.columns, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      const auto x = args.a.repeats ? read_a.repeated(a) : read_a(a + i, extent);
      const auto y = args.b.repeats ? read_b.repeated(b) : read_b(b + i, extent);
      write(combine<Kind>(x, y, multipliers), output + i, extent);
    });
  }
}

template <class T>
void binary(const BinaryArgs& args) {
  switch (args.kind) {
    case BinaryKind::add: return binary_rows<T, BinaryKind::add>(args);
    case BinaryKind::subtract: return binary_rows<T, BinaryKind::subtract>(args);
    case BinaryKind::multiply: return binary_rows<T, BinaryKind::multiply>(args);
    case BinaryKind::maximum: return binary_rows<T, BinaryKind::maximum>(args);
    case BinaryKind::minimum: return binary_rows<T, BinaryKind::minimum>(args);
    case BinaryKind::prelu: return binary_rows<T, BinaryKind::prelu>(args);
  }
}

// ---- Unary ----

PLAIT_INLINE Floats hard_swish(Floats x) {
  return x * (clamp(x + splat(3.0F), splat(0.0F), splat(6.0F)) * splat(1.0F / 6));
}

inline void unary(UnaryKind kind, Limits limits, const float* input, float* output, int64_t count) {
  const Writer write(limits);
  const auto map = [&](const auto& function) {
    for_each_vector(0, count, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      write(function(load(input + i, extent)), output + i, extent);
    });
  };
  switch (kind) {
    case UnaryKind::identity: return map([](Floats x) { return x; });
    case UnaryKind::logistic: return map([](Floats x) { return logistic(x); });
    case UnaryKind::tanh: return map([](Floats x) { return tanh(x); });
    case UnaryKind::hard_swish: return map([](Floats x) { return hard_swish(x); });
  }
}

// ---- Convert ----

// A uint8 is read as an int8 whose sign extension is then masked off. It needs no care on the way
// out, since only low bytes are stored.
template <class From, class To>
void convert_as(const ConvertArgs& args, const void* input, void* output, int64_t count) {
  const Ints mask = splat(args.from == Storage::u8 ? 0xff : -1);
  const Ints zero_point = splat(args.zero_point);
  const Floats factor = splat(args.factor);
  const Writer write(args.limits);
  for_each_vector(0, count, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    auto value = load(static_cast<const From*>(input) + i, extent);
    if constexpr (kIsQuantized<From>) value = hn::And(value, mask) - zero_point;
    write(to_float(value) * factor, static_cast<To*>(output) + i, extent);
  });
}

inline void convert(const ConvertArgs& args, const void* input, void* output, int64_t count) {
  const bool to_floats = args.to == Storage::f32;
  const auto kernel = args.from == Storage::f32
                          ? (to_floats ? convert_as<float, float> : convert_as<float, int8_t>)
                          : (to_floats ? convert_as<int8_t, float> : convert_as<int8_t, int8_t>);
  kernel(args, input, output, count);
}

}  // namespace
}  // namespace plait::cpu
