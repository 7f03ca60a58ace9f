#include "graph/quantized.h"

namespace plait {

Rounding rounding_for(const Tensor& output, Activation activation) {
  const IntegerRange range = range_of(output.dtype);
  const auto lowest = static_cast<float>(range.min - output.zero_point());
  const auto highest = static_cast<float>(range.max - output.zero_point());
  const auto steps = [&](float bound) {
    return std::clamp(std::round(bound / output.scale()), lowest, highest);
  };
  return {steps(activation.min), steps(activation.max), output.zero_point()};
}

}  // namespace plait
