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
    case BinaryKind::maximum: return larger(x, y);
    case BinaryKind::minimum: return smaller(x, y);
    case BinaryKind::divide: return scaled(x / y, multipliers.product);
    case BinaryKind::squared_difference: return scaled((x - y) * (x - y), multipliers.product);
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
    case BinaryKind::divide: return binary_rows<T, BinaryKind::divide>(args);
    case BinaryKind::squared_difference:
      return binary_rows<T, BinaryKind::squared_difference>(args);
  }
}

inline void multiply_add(const MultiplyAddArgs& shared) {
  const MultiplyAddArgs args = shared;
  const Writer write(args.limits);
  for (int64_t row = 0; row < args.rows; ++row) {
    const auto row_of = [row](const BinaryOperand& operand) PLAIT_INLINE_LAMBDA {
      return static_cast<const float*>(operand.data) + row * operand.row_stride;
    };
    const float* const a = row_of(args.a);
    const float* const b = row_of(args.b);
    const float* const c = row_of(args.c);
    float* const output = static_cast<float*>(args.output) + row * args.columns;
    for_each_vector(0, args.columns, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
      write(load(a + i, extent) * load(b + i, extent) + load(c + i, extent), output + i, extent);
    });
  }
}

// ---- Unary ----

PLAIT_INLINE Floats hard_swish(Floats x) {
  return x * (clamp(x + splat(3.0F), splat(0.0F), splat(6.0F)) * splat(1.0F / 6));
}

PLAIT_INLINE Floats sign(Floats x) {
  return hn::IfThenElse(hn::Abs(x) > splat(0.0F), hn::CopySign(splat(1.0F), x), hn::Abs(x));
}

// From 2^23 up every float is whole.
PLAIT_INLINE Floats round(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats whole = splat(0x1p23F);
  return hn::IfThenElse(size < whole, hn::CopySign((size + whole) - whole, x), x);
}

// The function alone.
inline void map_function(const UnaryArgs& args, const float* input, float* output, int64_t count) {
  const Floats slope = splat(args.slope);
  const auto map = [&](const auto& function) __attribute__((flatten, noinline)) {
    map_vectors(input, output, count, [function](Floats x) { return function(x); });
  };
  switch (args.kind) {
    case UnaryKind::identity: return map([](Floats x) { return x; });
    case UnaryKind::zero: return map([](Floats /*x*/) { return splat(0.0F); });
    case UnaryKind::abs: return map([](Floats x) { return hn::Abs(x); });
    case UnaryKind::negate: return map([](Floats x) { return hn::Neg(x); });
    case UnaryKind::sign: return map([](Floats x) { return sign(x); });
    case UnaryKind::square: return map([](Floats x) { return x * x; });
    case UnaryKind::ceil: return map([](Floats x) { return hn::Ceil(x); });
    case UnaryKind::floor: return map([](Floats x) { return hn::Floor(x); });
    case UnaryKind::round: return map([](Floats x) { return round(x); });
    case UnaryKind::sqrt: return map([](Floats x) { return hn::Sqrt(x); });
    case UnaryKind::rsqrt: return map([](Floats x) { return splat(1.0F) / hn::Sqrt(x); });
    case UnaryKind::exp: return map([](Floats x) { return exp(x); });
    case UnaryKind::log: return map([](Floats x) { return log(x); });
    case UnaryKind::sin: return map([](Floats x) { return sine(x, 0); });
    case UnaryKind::cos: return map([](Floats x) { return sine(x, 1); });
    case UnaryKind::logistic: return map([](Floats x) { return logistic(x); });
    case UnaryKind::tanh: return map([](Floats x) { return tanh(x); });
    case UnaryKind::hard_swish: return map([](Floats x) { return hard_swish(x); });
    case UnaryKind::swish: return map([](Floats x) { return gated(x, x); });
    case UnaryKind::elu: return map([](Floats x) { return elu(x); });
    case UnaryKind::gelu: return map([](Floats x) { return gelu(x); });
    case UnaryKind::gelu_tanh: return map([](Floats x) { return gelu_tanh(x); });
    case UnaryKind::leaky_relu:
      return map([slope](Floats x) { return hn::IfThenElse(x < splat(0.0F), x * slope, x); });
    case UnaryKind::erf: return map([](Floats x) { return erf(x); });
  }
}

// What follows a function is rare, and gets a pass of its own. Only hard swish is both cheap enough
// for that to show, and often scaled.
inline void unary(const UnaryArgs& args, const void* input, void* output, int64_t count) {
  const auto* from = static_cast<const float*>(input);
  auto* const to = static_cast<float*>(output);
  const auto scaled = [factor = splat(args.factor), term = splat(args.term)](Floats x)
                          PLAIT_INLINE_LAMBDA { return x * factor + term; };
  const bool is_scaled = args.factor != 1 || args.term != 0 || __builtin_signbit(args.term) == 0;
  const bool is_limited = args.limits.low != -kInfinity || args.limits.high != kInfinity;
  if (!is_scaled && !is_limited) return map_function(args, from, to, count);
  if (args.kind == UnaryKind::hard_swish && !is_limited) {
    return map_vectors(from, to, count,
                       [&](Floats x) PLAIT_INLINE_LAMBDA { return scaled(hard_swish(x)); });
  }
  if (args.kind != UnaryKind::identity) {
    map_function(args, from, to, count);
    from = to;
  }
  const Writer write(args.limits);
  map_vectors(from, to, count,
              [&](Floats x) PLAIT_INLINE_LAMBDA { return write.limit(scaled(x)); });
}

// On x86 a shuffle looks up 16 entries, so there is one for each high half of a byte. That beats a
// byte at a time only on wide vectors. NEON's looks up 64, and leaves the other lanes alone.
inline void look_up(const uint8_t* table, const void* input, void* output, int64_t count) {
  const auto* from = static_cast<const uint8_t*>(input);
  auto* to = static_cast<uint8_t*>(output);
  int64_t i = 0;
#ifdef PLAIT_X86
  for (; i + kByteLanes <= count; i += kByteLanes) {
    auto rest = hn::LoadU(kBytes, from + i);
    auto found = hn::Zero(kBytes);
    PLAIT_UNROLL for (int block = 0; block < 256; block += 16) {
      // An index from 16 on saturates into the top half, where the shuffle gives zero.
      const auto index = hn::SaturatedAdd(rest, hn::Set(kBytes, 0x70));
      found = hn::Or(found, hn::TableLookupBytesOr0(hn::LoadDup128(kBytes, table + block), index));
      rest = rest - hn::Set(kBytes, 16);
    }
    hn::StoreU(found, kBytes, to + i);
  }
#elif defined(PLAIT_NEON)
  const uint8x16x4_t quarters[] = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64),
                                   vld1q_u8_x4(table + 128), vld1q_u8_x4(table + 192)};
  for (; i + kByteLanes <= count; i += kByteLanes) {
    uint8x16_t index = vld1q_u8(from + i);
    uint8x16_t found = index;
    PLAIT_UNROLL for (const uint8x16x4_t& quarter : quarters) {
      found = vqtbx4q_u8(found, quarter, index);
      index -= 64;
    }
    vst1q_u8(to + i, found);
  }
#endif
  for (; i < count; ++i) to[i] = table[from[i]];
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
    constexpr bool kDivides = !kIsQuantized<From> && kIsQuantized<To>;  // see graph's Convert
    const Floats result = kDivides ? to_float(value) / factor : to_float(value) * factor;
    write(result, static_cast<To*>(output) + i, extent);
  });
}

template <class From>
void convert_from(const ConvertArgs& args, const void* input, void* output, int64_t count) {
  if (args.to == Storage::f32) return convert_as<From, float>(args, input, output, count);
  if (args.to == Storage::i16) return convert_as<From, int16_t>(args, input, output, count);
  convert_as<From, int8_t>(args, input, output, count);
}

inline void convert(const ConvertArgs& args, const void* input, void* output, int64_t count) {
  if (args.from == Storage::f32) return convert_from<float>(args, input, output, count);
  if (args.from == Storage::i16) return convert_from<int16_t>(args, input, output, count);
  convert_from<int8_t>(args, input, output, count);
}

// ---- Cast ----

template <class From, class To, class Change>
void cast_as(const void* input, void* output, int64_t count, const Change& change) {
  for_each_vector(0, count, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    store(change(load(static_cast<const From*>(input) + i, extent)), static_cast<To*>(output) + i,
          extent);
  });
}

inline void cast(Storage from, const void* input, void* output, int64_t count) {
  const auto from_signed = [](Ints x) { return to_float(x); };
  const auto from_unsigned = [](Ints x) { return to_float(hn::And(x, splat(0xff))); };
  const auto from_boolean = [](Ints x) { return to_float(hn::Min(hn::Abs(x), splat(1))); };
  // Highway's conversion saturates, but leaves NaN open.
  const auto from_float = [](Floats x) {
    return hn::ConvertTo(kInts, hn::IfThenZeroElse(hn::IsNaN(x), x));
  };
  switch (from) {
    case Storage::f32: return cast_as<float, int32_t>(input, output, count, from_float);
    case Storage::i8: return cast_as<int8_t, float>(input, output, count, from_signed);
    case Storage::u8: return cast_as<int8_t, float>(input, output, count, from_unsigned);
    case Storage::i16: return cast_as<int16_t, float>(input, output, count, from_signed);
    case Storage::i32: return cast_as<int32_t, float>(input, output, count, from_signed);
    case Storage::boolean: return cast_as<int8_t, float>(input, output, count, from_boolean);
  }
}

}  // namespace
}  // namespace plait::cpu
