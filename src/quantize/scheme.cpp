#include "quantize/scheme.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace plait::quantize {
namespace {

constexpr std::array<std::string_view, 7> kSchemeNames = {
    "int8", "uint8", "int16", "weights-int8", "weights-int16", "weights-int4", "float16"};

}  // namespace

Scheme parse_scheme(std::string_view name) {
  const auto* found = std::ranges::find(kSchemeNames, name);
  if (found == kSchemeNames.end()) {
    fail(ErrorCode::invalid_argument, "expected one of {}; got '{}'", join(kSchemeNames), name);
  }
  return static_cast<Scheme>(found - kSchemeNames.begin());
}

std::string_view name_of(Scheme scheme) { return kSchemeNames[static_cast<size_t>(scheme)]; }

}  // namespace plait::quantize
