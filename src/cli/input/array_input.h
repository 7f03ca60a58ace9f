// Makes a model's input out of a NumPy array of a type and a shape that are nearly right.
#pragma once

#include "input/inputs.h"
#include "input/npy.h"

namespace plait::cli {

// Floats convert to other floats, with a note if that rounds them, and integers to other plain
// integers. Throws if a value is out of range, and for any other pair of types.
Input array_input(const NpyArray& array, const Tensor& tensor);

// The array's shape with the axes of length 1 that it seems to lack: the batch, or all of those of
// `declared`. Null if it lacks none.
std::optional<Shape> with_missing_axes(const Shape& array, const Shape& declared);

}  // namespace plait::cli
