#include "backends/reference/families.h"

namespace plait::reference {
namespace {

void compute(const Unary& op, const Call& call) {
  const int64_t count = call.output().elements();
  if (call.input().is_quantized()) {
    const auto table = op.table(call);
    for (int64_t i = 0; i < count; ++i) call.out<uint8_t>()[i] = table[call.in<uint8_t>()[i]];
    return;
  }
  const Writer write(call, op.activation);
  for (int64_t i = 0; i < count; ++i) write(i, static_cast<float>(op.apply(call.in<float>()[i])));
}

// `Ring` is the type that adds and multiplies: for integers an unsigned one, which wraps.
template <class T, class Ring = T>
T combine(Binary::Kind kind, T a, T b) {
  switch (kind) {
    case Binary::Kind::add: return static_cast<Ring>(a) + static_cast<Ring>(b);
    case Binary::Kind::subtract: return static_cast<Ring>(a) - static_cast<Ring>(b);
    case Binary::Kind::multiply: return static_cast<Ring>(a) * static_cast<Ring>(b);
    case Binary::Kind::maximum: return std::max(a, b);
    case Binary::Kind::minimum: return std::min(a, b);
    case Binary::Kind::prelu: break;
  }
  return a >= 0 ? a : combine<T, Ring>(Binary::Kind::multiply, a, b);
}

// A product of two 9-bit integers is exact in float32.
float combine_quantized(Binary::Kind kind, float a, float b, const Binary::Multipliers& times) {
  if (kind == Binary::Kind::prelu && a >= 0) return a * times.a;
  if (kind == Binary::Kind::prelu || kind == Binary::Kind::multiply) return a * b * times.product;
  return combine(kind, a * times.a, b * times.b);
}

// Calls `visit(output index, index into a, index into b)`.
template <class Visit>
void for_each_pair(const Call& call, const Visit& visit) {
  const Shape& shape = call.output().shape;
  const Coordinates a = broadcast_strides(call.input(0).shape, shape);
  const Coordinates b = broadcast_strides(call.input(1).shape, shape);
  for_each_position(shape, [&](int64_t index, const Coordinates& position) {
    visit(index, offset_of(position, a), offset_of(position, b));
  });
}

template <class T>
T saturated(float value) {
  constexpr T kLowest = std::numeric_limits<T>::min();
  if (value >= -static_cast<float>(kLowest)) return std::numeric_limits<T>::max();
  return static_cast<T>(std::max(value, static_cast<float>(kLowest)));
}

template <class T>
void combine_integers(const Binary& op, const Call& call) {
  const T low = saturated<T>(op.activation.min);
  const T high = saturated<T>(op.activation.max);
  for_each_pair(call, [&](int64_t index, int64_t a, int64_t b) {
    const T y = combine<T, std::make_unsigned_t<T>>(op.kind, call.in<T>(0)[a], call.in<T>(1)[b]);
    call.out<T>()[index] = std::clamp(y, low, high);
  });
}

void compute(const Binary& op, const Call& call) {
  if (call.output().dtype == DType::i32) return combine_integers<int32_t>(op, call);
  if (call.output().dtype == DType::i64) return combine_integers<int64_t>(op, call);
  const Reader left(call, 0);
  const Reader right(call, 1);
  const Writer write(call, op.activation);
  const auto times = write.quantized() ? Binary::multipliers(call) : Binary::Multipliers{};
  for_each_pair(call, [&](int64_t index, int64_t a, int64_t b) {
    write(index, write.quantized() ? combine_quantized(op.kind, left(a), right(b), times)
                                   : combine(op.kind, left(a), right(b)));
  });
}

void compute(const Convert& /*op*/, const Call& call) {
  const Quantization& quantization = call.input().quantization;
  const Reader read(call);
  const Writer write(call);
  for_each_position(call.output().shape, [&](int64_t index, const Coordinates& position) {
    const int64_t channel = quantization.per_channel() ? position[quantization.axis] : 0;
    write(index, read(index, channel) * Convert::factor(call, channel));
  });
}

}  // namespace

void evaluate(const OneOf<ElementwiseOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
