// Micro-kernels that copy a rectangle of equal units of bytes.
//
// They wait for memory rather than for arithmetic, so 16-byte vectors suffice, and they are
// compiled once, for the baseline instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/strided_copy.h"

namespace plait::cpu {

// Strides are in bytes here.
struct Plane {
  CopyAxis rows;
  CopyAxis columns;
  int64_t unit = 1;

  // Whether it reads down the rows and writes along the columns.
  bool is_transposed() const { return rows.from == unit && columns.to == unit; }
};

using PlaneKernel = void (*)(const Plane& plane, std::byte* to, const std::byte* from);

// For planes with these strides and this unit, of any lengths.
PlaneKernel kernel_for(const Plane& plane);

// One plane, whose strides are in elements.
void copy_floats(CopyAxis rows, CopyAxis columns, float* to, const float* from);

// Calls `visitor.operator()<N>()` with N equal to `bytes` if that much moves in one or two
// instructions, and otherwise zero.
template <class Visitor>
decltype(auto) with_unit(int64_t bytes, const Visitor& visitor) {
  switch (bytes) {
    case 1: return visitor.template operator()<1>();
    case 2: return visitor.template operator()<2>();
    case 4: return visitor.template operator()<4>();
    case 8: return visitor.template operator()<8>();
    case 12: return visitor.template operator()<12>();
    case 16: return visitor.template operator()<16>();
    case 32: return visitor.template operator()<32>();
    default: return visitor.template operator()<0>();
  }
}

}  // namespace plait::cpu
