#include "backends/reference/families.h"
#include "backends/reference/numbers.h"
#include "graph/extremes.h"

namespace plait::reference {
namespace {

int64_t apply_to_integer(const Unary& op, DType dtype, int64_t x) {
  const bool only_looks_negative = dtype == DType::u64 && x < 0;
  if (only_looks_negative && op.kind == Unary::Kind::abs) return x;
  return only_looks_negative && op.kind == Unary::Kind::sign ? 1 : op.on_integer(x);
}

void compute(const Unary& op, const Call& call) {
  const int64_t count = call.output().elements();
  if (is_numeric(call.input(), kInteger)) {
    for (int64_t i = 0; i < count; ++i) {
      write_integer(call, i, apply_to_integer(op, call.input().dtype, read_integer(call, 0, i)),
                    op.activation);
    }
  } else if (is_8_bit(call.input().dtype)) {
    const auto table = op.table(call);
    for (int64_t i = 0; i < count; ++i) call.out<uint8_t>()[i] = table[call.in<uint8_t>()[i]];
  } else if (call.input().is_quantized()) {
    const Rounding rounding = rounding_for(call.output(), op.activation);
    for (int64_t i = 0; i < count; ++i) {
      write_integer(call, i, op.on_quantized(call, rounding, read_integer(call, 0, i)));
    }
  } else {
    const RealReader read(call);
    const RealWriter write(call, op.activation);
    for (int64_t i = 0; i < count; ++i) write(i, op.apply(read(i)));
  }
}

template <class Real>
Real floor_modulo(Real a, Real b) {
  const Real remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

template <class Real>
Real combine(Binary::Kind kind, Real a, Real b) {
  switch (kind) {
    case Binary::Kind::add: return a + b;
    case Binary::Kind::subtract: return a - b;
    case Binary::Kind::multiply: return a * b;
    case Binary::Kind::maximum: return maximum_of(a, b);
    case Binary::Kind::minimum: return minimum_of(a, b);
    case Binary::Kind::divide: return a / b;
    case Binary::Kind::squared_difference: return (a - b) * (a - b);
    case Binary::Kind::floor_divide: return std::floor(a / b);
    case Binary::Kind::floor_modulo: return floor_modulo(a, b);
    case Binary::Kind::remainder: return std::fmod(a, b);
    case Binary::Kind::power: return std::pow(a, b);
    case Binary::Kind::atan2: return std::atan2(a, b);
    default: return a >= 0 ? a : a * b;
  }
}

// A product of two 9-bit integers is exact in float32.
float combine_quantized(Binary::Kind kind, float a, float b, const Binary::Multipliers& times) {
  if (kind == Binary::Kind::prelu && a >= 0) return a * times.a;
  if (kind == Binary::Kind::prelu || kind == Binary::Kind::multiply) return a * b * times.product;
  const float result = combine(kind, a * times.a, b * times.b);
  return Binary::needs_real_values(kind) ? result * times.product : result;
}

Complex64 combine_complex(Binary::Kind kind, Complex64 a, Complex64 b) {
  if (kind != Binary::Kind::multiply) {
    return Complex64(combine(kind, a.real, b.real), combine(kind, a.imaginary, b.imaginary));
  }
  return Complex64(a.real * b.real - a.imaginary * b.imaginary,
                   a.real * b.imaginary + a.imaginary * b.real);
}

void compute(const Binary& op, const Call& call) {
  const Tensor& y = call.output();
  if (is_numeric(y, kInteger | kBool)) {
    for_each_pair(call, [&](int64_t index, int64_t a, int64_t b) {
      const int64_t value =
          combine_integers(op, y.dtype, read_integer(call, 0, a), read_integer(call, 1, b));
      write_integer(call, index, value, op.activation);
    });
  } else if (y.dtype == DType::c64) {
    for_each_pair(call, [&](int64_t index, int64_t a, int64_t b) {
      call.out<Complex64>()[index] =
          combine_complex(op.kind, call.in<Complex64>(0)[a], call.in<Complex64>(1)[b]);
    });
  } else if (y.is_quantized()) {
    const Reader left(call, 0);
    const Reader right(call, 1);
    const Writer write(call, op.activation);
    const auto times = Binary::multipliers(call, op.kind);
    for_each_pair(call, [&](int64_t index, int64_t a, int64_t b) {
      write(index, combine_quantized(op.kind, left(a), right(b), times));
    });
  } else {
    const RealReader left(call, 0);
    const RealReader right(call, 1);
    const RealWriter write(call, op.activation);
    for_each_pair(call, [&](int64_t index, int64_t a, int64_t b) {
      write(index, combine(op.kind, left(a), right(b)));
    });
  }
}

// As Rounding does, but for any channel, and for 32 bits, whose bounds float32 cannot hold.
int64_t quantize(float steps, const Tensor& output, int64_t channel) {
  const auto [low, high] = range_of(output.dtype);
  const double stored = double{std::nearbyint(steps)} + output.quantization.zero_point(channel);
  return std::isnan(stored) ? low : std::clamp(saturated<int64_t>(stored), low, high);
}

void compute(const Convert& /*op*/, const Call& call) {
  const Tensor& y = call.output();
  const Quantization& channels = (y.quantization.per_channel() ? y : call.input()).quantization;
  const Reader read(call);
  for_each_position(y.shape, [&](int64_t index, const Coordinates& position) {
    const int64_t channel = channels.per_channel() ? position[channels.axis] : 0;
    const float value = Convert::apply(call, read(index, channel), channel);
    with_type(y.dtype, [&]<class T>() {
      call.out<T>()[index] = std::is_integral_v<T> ? T(quantize(value, y, channel)) : T(value);
    });
  });
}

}  // namespace

void evaluate(const OneOf<ElementwiseOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
