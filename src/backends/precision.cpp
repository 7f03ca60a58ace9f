#include "backends/precision.h"

#include <algorithm>

#include "base/text.h"

namespace plait {

Precision precision_in(const BackendOptions& options) {
  const std::vector<std::string_view> names = split(kPrecisionOption.choices, ",");
  const auto chosen = std::ranges::find(names, value_of(options, kPrecisionOption.key));
  return chosen != names.end() ? Precision(chosen - names.begin()) : Precision::float32;
}

std::string to_string(Precision precision) {
  return std::string(split(kPrecisionOption.choices, ",")[static_cast<size_t>(precision)]);
}

}  // namespace plait
