#include "backends/reference/families.h"

namespace plait::reference {
namespace {

void compute(const DynamicQuantize& /*op*/, const Call& call) {
  const std::span x(call.in<float>(), call.input().elements());
  float least = 0;
  float most = 0;
  for (const float value : x) {
    if (value < least) least = value;
    if (value > most) most = value;
  }
  const auto [scale, rounding] = DynamicQuantize::encoding(least, most, call.output().dtype);
  for (size_t i = 0; i < x.size(); ++i) {
    call.out<uint8_t>()[i] = static_cast<uint8_t>(rounding(x[i] / scale));
  }
  *call.out<float>(DynamicQuantize::kScale) = scale;
  *call.out<uint8_t>(DynamicQuantize::kZeroPoint) = static_cast<uint8_t>(rounding.zero_point);
}

}  // namespace

void evaluate(const OneOf<QuantizerOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
