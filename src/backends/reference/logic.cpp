#include <cstring>

#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

template <class T>
bool holds(Compare::Kind kind, T a, T b) {
  switch (kind) {
    case Compare::Kind::equal: return a == b;
    case Compare::Kind::not_equal: return a != b;
    case Compare::Kind::less: return a < b;
    case Compare::Kind::less_equal: break;
  }
  return a <= b;
}

void compute(const Compare& op, const Call& call) {
  const auto compare = [&](const auto& value_of) {
    for_each_pair(call, [&](int64_t index, int64_t a, int64_t b) {
      call.out<Bool8>()[index] = Bool8(holds(op.kind, value_of(0, a), value_of(1, b)));
    });
  };
  if (call.input().is_quantized()) {
    compare([&](size_t i, int64_t at) { return Reader(call, i)(at) * call.input(i).scale(); });
  } else if (is_float(call.input().dtype)) {
    compare([&](size_t i, int64_t at) { return RealReader(call, i)(at); });
  } else if (call.input().dtype == DType::u64) {
    compare([&](size_t i, int64_t at) -> uint64_t { return read_integer(call, i, at); });
  } else {
    compare([&](size_t i, int64_t at) { return read_integer(call, i, at); });
  }
}

void compute(const Select& op, const Call& call) {
  const Shape& shape = call.output().shape;
  const size_t bytes = size_of(call.output().dtype);
  const std::array strides = {broadcast_strides(op.condition_shape(call), shape),
                              broadcast_strides(call.input(1).shape, shape),
                              broadcast_strides(call.input(2).shape, shape)};
  for_each_position(shape, [&](int64_t index, const Coordinates& position) {
    const size_t chosen = call.in<Bool8>()[offset_of(position, strides[0])] ? 1 : 2;
    std::memcpy(call.out() + index * bytes,
                call.in(chosen) + offset_of(position, strides[chosen]) * bytes, bytes);
  });
}

void compute(const Bucketize& /*op*/, const Call& call) {
  const std::span boundaries(call.in<float>(1), call.input(1).elements());
  const RealReader read(call);
  for (int64_t i = 0, count = call.output().elements(); i < count; ++i) {
    const auto above = std::upper_bound(boundaries.begin(), boundaries.end(), read(i));
    call.out<int32_t>()[i] = static_cast<int32_t>(above - boundaries.begin());
  }
}

}  // namespace

void evaluate(const OneOf<LogicOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
