#include <cstring>

#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

void compute(const Bitcast& /*op*/, const Call& call) {
  std::memcpy(call.out(), call.in(), call.output().bytes());
}

void compute(const Cast& /*op*/, const Call& call) {
  const DType from = call.input().dtype;
  const int64_t count = call.output().elements();
  if (from == call.output().dtype) return compute(Bitcast{}, call);
  const bool keeps_sign = from != DType::u64 || is_numeric(call.output(), kInteger);
  if (!is_float(from) && from != DType::c64 && keeps_sign) {
    for (int64_t i = 0; i < count; ++i) write_integer(call, i, read_integer(call, 0, i));
    return;
  }
  with_type(call.output().dtype, [&]<class T>() {
    for (int64_t i = 0; i < count; ++i) {
      const auto value = element_as<double>(from, call.in(), i);
      if constexpr (std::is_integral_v<T>) {
        call.out<T>()[i] = saturated<T>(value);
      } else {
        call.out<T>()[i] = static_cast<T>(value);
      }
    }
  });
}

void compute(const Decode& /*op*/, const Call& call) {
  const size_t count = call.output().elements();
  if (call.output().dtype == DType::f32) return decode(call.input(), 0, {call.out<float>(), count});
  unpack(call.input(), {call.out(), count});
}

}  // namespace

void evaluate(const OneOf<CastOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
