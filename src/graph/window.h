// The sliding window that convolutions and pools share.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"

namespace plait {

// One spatial axis once its sizes are known.
struct SlidingAxis {
  int64_t input;
  int64_t output;
  int64_t size;
  int64_t stride;
  int64_t dilation;
  int64_t pad;           // before the first element
  int64_t overhang = 0;  // of the last window, beyond the padding

  int64_t extent() const { return (size - 1) * dilation + 1; }
  // What a tap of an output position reads; outside [0, input) it is padding.
  int64_t source(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - pad;
  }
  // The other way round: the output position whose tap reads this element, or -1.
  int64_t reader(int64_t element, int64_t tap) const {
    const int64_t start = element + pad - tap * dilation;
    return start >= 0 && start % stride == 0 && start / stride < output ? start / stride : -1;
  }
  // How much of the padded input `positions` consecutive outputs read.
  int64_t span(int64_t positions) const { return (positions - 1) * stride + extent(); }
  bool reads_padding() const { return pad > 0 || span(output) > input; }
  bool is_pointwise() const { return size == 1 && stride == 1 && !reads_padding(); }

  // The taps of an output position that lie inside the input are [first_tap, end_tap).
  int64_t first_tap(int64_t position) const {
    return std::min(size, divide_up(std::max<int64_t>(0, -source(position, 0)), dilation));
  }
  int64_t end_tap(int64_t position) const {
    return std::min(size, divide_up(std::max<int64_t>(0, input - source(position, 0)), dilation));
  }
  // How many lie inside the input or its padding.
  int64_t padded_taps(int64_t position) const {
    return position + 1 < output ? size : size - divide_up(overhang, dilation);
  }
};

struct WindowAxis {
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t pad_before = 0;
  int32_t pad_after = 0;

  bool operator==(const WindowAxis&) const = default;
};

struct Window {
  WindowAxis height;
  WindowAxis width;
  // TensorFlow's SAME: ignore the paddings above, and pad so that output = ceil(input / stride).
  bool same = false;
  bool pads_early = false;  // under `same`, an odd unit of padding goes before the input, not after
  // For pools: one more window takes what is left over, unless that is only padding.
  bool rounds_up = false;

  void validate() const;
  // `axis` is `height` or `width`. Throws if the window is larger than the padded input, unless
  // the input is empty.
  SlidingAxis slide(const WindowAxis& axis, int64_t input, int64_t size) const;
  bool operator==(const Window&) const = default;
};

}  // namespace plait
