// The padding and strides that convolutions and pools begin their options with.
#pragma once

#include "compat/nnapi/translate/context.h"

namespace plait::nnapi {

// Whether a padding code says SAME rather than VALID.
bool is_same_padding(int32_t code);

// Reads options in the order in which the call lists them.
class WindowOptions {
 public:
  // From input `first` on come the padding, as one code or four numbers, the two strides, and then
  // `further` more INT32. It is their number that tells which form of padding it is.
  WindowOptions(const Context& op, size_t first, size_t further);

  const Window& window() const { return window_; }
  // The position of the i-th input after the strides.
  size_t operator[](size_t i) const { return after_strides_ + i; }

 private:
  Window window_;
  size_t after_strides_;
};

}  // namespace plait::nnapi
