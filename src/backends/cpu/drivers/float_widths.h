// Conversions between float32 and the floats of 16 bits, with the very bits of base/half.h.
#pragma once

#include "backends/cpu/drivers/element_map.h"

namespace plait::cpu {

inline bool changes_float_width(DType from, DType to) {
  return from == DType::f32 ? is_16_bit_float(to) : is_16_bit_float(from) && to == DType::f32;
}

ElementMap float_width_map(DType from, DType to);

}  // namespace plait::cpu
