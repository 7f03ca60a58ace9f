// Reads JPEG, PNG, WebP and BMP pictures, upright and at any size, and saves pictures.
#pragma once

#include <string>

#include "frames/conversion.h"
#include "input/picture/decoder.h"
#include "input/picture/encoder.h"
#include "input/picture/exif.h"

namespace plait::cli {

bool is_picture(std::string_view content);

class PictureReader {
 public:
  // Reads the header. `content` must outlive this. `as_grey` lets a JPEG give its own luminance.
  PictureReader(std::string_view content, bool as_grey);

  // When upright.
  PictureSize size() const { return turned(decoder_->size()); }
  // Once only, with a conversion that stretches the upright picture.
  void read(const frames::Conversion& conversion, std::byte* to);
  // After `read`.
  bool has_transparency() const { return has_transparency_; }

 private:
  PictureSize turned(PictureSize size) const;
  void read_as_stored(const frames::Conversion& conversion, std::byte* to);

  std::unique_ptr<Decoder> decoder_;
  Orientation orientation_;
  bool has_transparency_ = false;
};

// Upright, and at its own size.
Picture decode_picture(std::string_view content);

// As JPEG if the path's extension says so, and otherwise as PNG.
void write_picture(const std::string& path, const Picture& picture);

}  // namespace plait::cli
