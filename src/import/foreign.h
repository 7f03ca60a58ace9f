// Tells what a file really is, so that an error can name the mistake.
#pragma once

#include <string>
#include <string_view>

#include "base/memory.h"

namespace plait {

// Those that some reader takes.
inline constexpr std::string_view kJpegFormat = "a JPEG picture";
inline constexpr std::string_view kPngFormat = "a PNG picture";
inline constexpr std::string_view kWebpFormat = "a WebP picture";
inline constexpr std::string_view kBmpFormat = "a BMP picture";
inline constexpr std::string_view kWavFormat = "a WAV sound";
inline constexpr std::string_view kZipFormat = "a zip archive, as PyTorch, Keras and Excel save";

// The well-known format whose signature `content` has, such as "a TIFF picture", with the remedy if
// there is one. Empty if there is none. A signature is too long to be met by chance in raw numbers.
std::string_view known_format(std::string_view content);

// Of a file that is no model: a clause such as "the file is empty".
std::string describe_foreign(const SharedBytes& bytes);

}  // namespace plait
