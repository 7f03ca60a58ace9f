#include "quantize/range.h"

namespace plait::quantize {

Range range_of_values(std::span<const float> values) {
  Range range;
  bool has_nan = false;
  for (const float value : values) {
    range = range.joined({value, value});
    has_nan |= std::isnan(value);
  }
  return range.is_finite() && !has_nan ? range : kAllValues;
}

}  // namespace plait::quantize
