// Cameras store a photo as the sensor saw it, with an EXIF tag that says how to turn it upright.
#pragma once

#include <string_view>

namespace plait::cli {

// What to do to the stored pixels: first the flips, then the transposition.
struct Orientation {
  bool flip_rows = false;
  bool flip_columns = false;
  bool transpose = false;
};

// Nothing to do, unless `content` is a JPEG or PNG with a sound orientation tag.
Orientation orientation_of(std::string_view content);

}  // namespace plait::cli
