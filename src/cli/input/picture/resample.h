// Resizes a picture while it is decoded, and keeps only the rows that the filter spans.
#pragma once

#include "base/function_ref.h"
#include "input/picture/decoder.h"

namespace plait::cli {

// With a triangle filter that widens as the picture shrinks, so that every pixel counts. `read`
// fills each row of the original in turn, and `write` gets each of the result, with its number.
void resample(PictureSize from, PictureSize to, FunctionRef<void(std::span<Pixel>)> read,
              FunctionRef<void(int64_t, std::span<const Pixel>)> write);

}  // namespace plait::cli
