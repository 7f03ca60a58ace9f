#include "backends/cpu/drivers/spreading.h"

#include <cstring>

namespace plait::cpu {
namespace {

// `copies` is a constant where the compiler can make one store of them.
template <class Element>
void spread(const ConvGeometry& conv, auto copies, const std::byte* row, std::byte* planes) {
  const int64_t inputs = conv.group_inputs();
  const int64_t groups = conv.width.input * conv.groups;
  for (int64_t plane = 0; plane < inputs; ++plane) {
    std::byte* to = planes + plane * plane_pitch(conv, sizeof(Element));
    for (int64_t group = 0; group < groups; ++group) {
      Element value;
      std::memcpy(&value, row + (group * inputs + plane) * sizeof value, sizeof value);
      for (int64_t copy = 0; copy < copies; ++copy, to += sizeof value) {
        std::memcpy(to, &value, sizeof value);
      }
    }
  }
}

template <class Element>
void spread(const ConvGeometry& conv, const std::byte* row, std::byte* planes) {
  switch (conv.group_outputs()) {
    case 1: return spread<Element>(conv, std::integral_constant<int, 1>{}, row, planes);
    case 2: return spread<Element>(conv, std::integral_constant<int, 2>{}, row, planes);
    case 4: return spread<Element>(conv, std::integral_constant<int, 4>{}, row, planes);
    default: return spread<Element>(conv, conv.group_outputs(), row, planes);
  }
}

}  // namespace

// It is about twice as fast or more, if a window's planes stay in the cache and most pixels meet
// several taps. But the threads can share only whole rows.
bool gains_by_spreading(const Job& job) {
  constexpr int64_t kMostPlanes = 8;
  constexpr int64_t kMostWindowElements = 256 << 10;
  const ConvGeometry conv = job.conv();
  if (conv.groups == 1 || conv.group_inputs() > kMostPlanes ||
      2 * conv.group_outputs() > job.products(conv.group_outputs()).lanes) {
    return false;
  }
  const int64_t rows = std::min(conv.height.extent(), conv.height.input);
  const int64_t room = kMostWindowElements / conv.output_channels / conv.group_inputs();
  return rows * conv.width.input <= room &&
         2 * conv.height.stride * conv.width.stride <= conv.taps() + 1 &&
         3 * conv.batch * conv.height.output >= job.context.threads;
}

// An odd number of cache lines, so that a window's planes fall into different sets.
size_t plane_pitch(const ConvGeometry& conv, size_t element_bytes) {
  const size_t bytes = conv.width.input * conv.output_channels * element_bytes;
  return conv.is_depthwise() ? bytes : (divide_up(bytes, kAlignment) | 1) * kAlignment;
}

void spread_row(const ConvGeometry& conv, size_t element_bytes, const std::byte* row,
                std::byte* planes) {
  if (element_bytes == 1) return spread<int8_t>(conv, row, planes);
  if (element_bytes == 2) return spread<int16_t>(conv, row, planes);
  spread<int32_t>(conv, row, planes);
}

}  // namespace plait::cpu
