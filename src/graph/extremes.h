// Maxima and minima that keep a NaN, as NumPy's and PyTorch's do. Those of the standard library
// drop it or not depending on the order of their operands.
#pragma once

#include <cmath>

namespace plait {

// Whether `next` replaces the best value so far. The first of equals stays, and so does the first
// NaN.
template <class T>
bool is_new_maximum(T next, T so_far) {
  return !(next <= so_far) && !std::isnan(static_cast<double>(so_far));
}
template <class T>
bool is_new_minimum(T next, T so_far) {
  return !(next >= so_far) && !std::isnan(static_cast<double>(so_far));
}

template <class T>
T maximum_of(T a, T b) {
  return is_new_maximum(b, a) ? b : a;
}
template <class T>
T minimum_of(T a, T b) {
  return is_new_minimum(b, a) ? b : a;
}

}  // namespace plait
