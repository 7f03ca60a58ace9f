// Cameras store a photo as the sensor saw it, with an EXIF tag that says how to turn it upright.
#pragma once

#include <string_view>

namespace plait::cli {

// What to do to the stored pixels: first the flips, then the transposition.
struct Orientation {
  bool flip_rows = false;
  bool flip_columns = false;
  bool transpose = false;

  bool operator==(const Orientation&) const = default;
};

inline constexpr std::string_view kExifHeader{"Exif\0\0", 6};

// `exif` is a TIFF structure, maybe after that header. Nothing to do, unless it has a sound tag.
Orientation orientation_of(std::string_view exif);

}  // namespace plait::cli
