#include "graph/window.h"

#include "graph/node.h"

namespace plait {

void Window::validate() const {
  for (const WindowAxis& axis : {height, width}) {
    expect(axis.stride >= 1, "the stride is {}; expected at least 1", axis.stride);
    expect(axis.dilation >= 1, "the dilation is {}; expected at least 1", axis.dilation);
    expect(axis.pad_before >= 0 && axis.pad_after >= 0, "the padding is negative");
  }
}

SlidingAxis Window::slide(const WindowAxis& axis, int64_t input, int64_t size) const {
  expect(size >= 1, "the window is empty");
  SlidingAxis sliding{input, 0, size, axis.stride, axis.dilation, axis.pad_before};
  expect_supported(sliding.extent() <= kMaxElements, "the window spans {}", sliding.extent());
  if (same) {
    sliding.output = divide_up(input, sliding.stride);
    sliding.pad = std::max<int64_t>(0, sliding.span(sliding.output) - input + int{pads_early}) / 2;
  } else {
    const int64_t padded = input + axis.pad_before + axis.pad_after;
    const int64_t room = padded - sliding.extent() + (rounds_up ? sliding.stride - 1 : 0);
    if (input == 0 && room < 0) return sliding;
    expect(room >= 0, "a window of {} does not fit an input of {}", sliding.extent(), padded);
    sliding.output = room / sliding.stride + 1;
    if (rounds_up && sliding.source(sliding.output - 1, 0) >= input) --sliding.output;
    sliding.overhang = std::max<int64_t>(0, sliding.span(sliding.output) - padded);
  }
  return sliding;
}

}  // namespace plait
