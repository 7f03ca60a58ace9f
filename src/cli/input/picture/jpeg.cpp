// JPEG, by libjpeg-turbo.
#include <cstdio>  // jpeglib.h needs it, and does not include it
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <cstdlib>

#include "base/error.h"
#include "input/picture/decoder.h"
#include "input/picture/encoder.h"
#include "input/picture/exif.h"

namespace plait::cli {
namespace {

[[noreturn]] void throw_jpeg_error(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  fail(ErrorCode::invalid_argument, "the JPEG picture is truncated, damaged or unsupported: {}",
       message.data());
}

// Only the end marker may be lacking. A single Huffman scan that is cut short draws another
// warning.
bool may_end_early(j_common_ptr codec) {
  const auto& picture = *reinterpret_cast<j_decompress_ptr>(codec);
  return picture.progressive_mode == FALSE && picture.arith_code == FALSE &&
         picture.input_scan_number == 1 && picture.comps_in_scan == picture.num_components;
}

// libjpeg only warns where it makes pixels up. Its other warnings, as of padding, are harmless.
void judge_jpeg_warning(j_common_ptr codec, int /*level*/) {
  switch (codec->err->msg_code) {
    case JWRN_JPEG_EOF:
      if (may_end_early(codec)) break;
      [[fallthrough]];
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_ARITH_BAD_CODE:
    case JWRN_MUST_RESYNC: throw_jpeg_error(codec);
    default: break;
  }
}

// A scan takes a few bytes, and costs a pass over the whole picture.
void limit_jpeg_scans(j_common_ptr codec) {
  constexpr int kMostScans = 256;
  if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMostScans) {
    fail(ErrorCode::unsupported, "the JPEG picture has over {} scans", kMostScans);
  }
}

// Either of libjpeg's structures, with errors that throw.
template <class Structure>
struct JpegCodec : Structure {
  jpeg_error_mgr errors{};

  JpegCodec() : Structure{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = throw_jpeg_error;
    errors.emit_message = judge_jpeg_warning;
  }
  ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<Structure*>(this))); }
};

class JpegDecoder final : public Decoder {
 public:
  JpegDecoder(std::string_view content, bool as_grey) {
    jpeg_create_decompress(&codec_);
    codec_.progress = &progress_;
    jpeg_mem_src(&codec_, reinterpret_cast<const uint8_t*>(content.data()), content.size());
    jpeg_save_markers(&codec_, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&codec_, TRUE);
    if (as_grey && codec_.jpeg_color_space == JCS_YCbCr) codec_.out_color_space = JCS_GRAYSCALE;
  }

  PictureSize size() const override { return {codec_.image_width, codec_.image_height}; }

  std::string_view exif() const override {
    for (jpeg_saved_marker_ptr each = codec_.marker_list; each != nullptr; each = each->next) {
      const std::string_view segment(reinterpret_cast<const char*>(each->data), each->data_length);
      if (segment.starts_with(kExifHeader)) return segment;
    }
    return {};
  }

  void read_row(std::span<Pixel> row) override {
    if (samples_.empty()) {
      jpeg_start_decompress(&codec_);
      samples_.resize(row.size() * codec_.output_components);
    }
    JSAMPROW samples = samples_.data();
    jpeg_read_scanlines(&codec_, &samples, 1);
    widen_samples(samples, codec_.output_components, row);
    if (codec_.out_color_space != JCS_CMYK) return;
    // Inks are stored inverted, as Photoshop does it: 255 is none.
    for (Pixel& pixel : row) {
      const float light = pixel[3] / 255;
      pixel = {pixel[0] * light, pixel[1] * light, pixel[2] * light, kOpaque};
    }
  }

 private:
  jpeg_progress_mgr progress_{.progress_monitor = limit_jpeg_scans};
  JpegCodec<jpeg_decompress_struct> codec_;
  std::vector<uint8_t> samples_;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(std::string_view content, bool as_grey) {
  return std::make_unique<JpegDecoder>(content, as_grey);
}

std::string encode_jpeg(const Picture& picture) {
  constexpr int kQuality = 95;
  JpegCodec<jpeg_compress_struct> codec;
  jpeg_create_compress(&codec);
  unsigned char* file = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&codec, &file, &size);
  codec.image_width = picture.width;
  codec.image_height = picture.height;
  codec.input_components = Picture::kChannels;
  codec.in_color_space = JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, kQuality, TRUE);
  // Colours keep their resolution, so that captions stay legible.
  codec.comp_info[0].h_samp_factor = codec.comp_info[0].v_samp_factor = 1;
  jpeg_start_compress(&codec, TRUE);
  for (int64_t y = 0; y < picture.height; ++y) {
    auto* row = const_cast<JSAMPROW>(&picture.values[y * picture.width * Picture::kChannels]);
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(file, std::free);
  return {reinterpret_cast<const char*>(file), size};
}

}  // namespace plait::cli
