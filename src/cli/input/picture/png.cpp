// PNG, by libpng.
#include <png.h>

#include "base/error.h"
#include "base/memory.h"
#include "input/binary.h"
#include "input/picture/decoder.h"
#include "input/picture/encoder.h"

namespace plait::cli {
namespace {

[[noreturn]] void throw_png_error(png_structp /*codec*/, const char* message) {
  fail(ErrorCode::invalid_argument, "the PNG picture is truncated or damaged: {}", message);
}

void take_png_bytes(png_structp codec, png_bytep to, size_t size) {
  std::string_view& unread = *static_cast<std::string_view*>(png_get_io_ptr(codec));
  if (unread.copy(reinterpret_cast<char*>(to), size) < size) png_error(codec, "it ends early");
  unread.remove_prefix(size);
}

struct PngCodec {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error,
                                           [](png_structp, const char*) {});
  png_infop info = png_create_info_struct(png);

  ~PngCodec() { png_destroy_read_struct(&png, &info, nullptr); }
};

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(std::string_view content) : content_(content), unread_(content) {
    if (codec_.info == nullptr) throw std::bad_alloc();
    png_set_read_fn(codec_.png, &unread_, take_png_bytes);
    png_set_keep_unknown_chunks(codec_.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // only pixels
    png_read_info(codec_.png, codec_.info);
    png_set_expand(codec_.png);
    png_set_swap(codec_.png);
    passes_ = png_set_interlace_handling(codec_.png);
    png_read_update_info(codec_.png, codec_.info);
  }

  PictureSize size() const override {
    return {png_get_image_width(codec_.png, codec_.info),
            png_get_image_height(codec_.png, codec_.info)};
  }

  // Some writers put it after the pixels, where libpng would come to it too late.
  std::string_view exif() const override {
    // A chunk is its content's length, a type, the content and a checksum.
    for (size_t position = 8; position + 8 <= content_.size();) {
      const size_t length = number_at(content_, position, 4, std::endian::big);
      if (content_.substr(position + 4, 4) == "eXIf") return content_.substr(position + 8, length);
      position += 12 + length;
    }
    return {};
  }

  void read_row(std::span<Pixel> row) override {
    const uint8_t* samples = next_samples();
    const int channels = png_get_channels(codec_.png, codec_.info);
    if (png_get_bit_depth(codec_.png, codec_.info) == 16) {
      widen_samples(reinterpret_cast<const uint16_t*>(samples), channels, row);
    } else {
      widen_samples(samples, channels, row);
    }
  }

 private:
  // No row of an interlaced picture is complete before the last pass, so all are kept.
  const uint8_t* next_samples() {
    const size_t row_bytes = png_get_rowbytes(codec_.png, codec_.info);
    const int64_t kept = passes_ > 1 ? size().height : 1;
    if (rows_read_ == 0) rows_ = AlignedBytes(kept * row_bytes);
    auto* rows = reinterpret_cast<uint8_t*>(rows_.data());
    const int64_t position = rows_read_++ % kept;
    for (int64_t i = 0; position == 0 && i < passes_ * kept; ++i) {
      png_read_row(codec_.png, rows + i % kept * row_bytes, nullptr);
    }
    return rows + position * row_bytes;
  }

  std::string_view content_;
  std::string_view unread_;
  PngCodec codec_;
  int passes_ = 1;
  AlignedBytes rows_;
  int64_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> open_png(std::string_view content) {
  return std::make_unique<PngDecoder>(content);
}

std::string encode_png(const Picture& picture) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(picture.width),
                  .height = static_cast<png_uint_32>(picture.height),
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  const AlignedBytes file(size);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, picture.values.data(), 0, nullptr) ==
      0) {
    fail(ErrorCode::io, "cannot encode the picture as PNG: {}", std::string(image.message));
  }
  return {reinterpret_cast<const char*>(file.data()), size};
}

}  // namespace plait::cli
