// The forms that a float model can be given.
#pragma once

#include <cstdint>
#include <string_view>

namespace plait::quantize {

// Integer weights have a scale for each output channel.
enum class Scheme : uint8_t {
  int8,   // activations with a zero point, and symmetric int8 weights
  uint8,  // activations and weights with zero points
  int16,  // symmetric 16-bit activations, and int8 weights
  weights_int8,
  weights_int16,
  weights_int4,  // with a scale for each block of a row
  float16,       // the weights alone
};

constexpr bool quantizes_activations(Scheme scheme) { return scheme <= Scheme::int16; }

// From a name such as "weights-int8". Throws invalid_argument, with the choices, for any other.
Scheme parse_scheme(std::string_view name);
std::string_view name_of(Scheme scheme);

}  // namespace plait::quantize
