// Makes a depthwise convolution of one whose groups are too narrow to fill a vector.
//
// Each row of the input is spread into planes, one for each input of a group. A plane holds that
// input under every output channel that reads it. The planes are then just more rows of the window,
// and a vector's lanes run through several groups. No weight is padded with zeros.
#pragma once

#include "backends/cpu/job.h"

namespace plait::cpu {

// For a Conv that is not depthwise as it is.
bool gains_by_spreading(const Job& job);

// In bytes. A depthwise convolution's one plane is its input's row.
size_t plane_pitch(const ConvGeometry& conv, size_t element_bytes);

void spread_row(const ConvGeometry& conv, size_t element_bytes, const std::byte* row,
                std::byte* planes);

}  // namespace plait::cpu
