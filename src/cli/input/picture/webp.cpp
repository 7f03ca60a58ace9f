// WebP, by libwebp, which decodes a picture only whole.
#include <webp/decode.h>
#include <webp/demux.h>

#include "base/error.h"
#include "base/memory.h"
#include "input/picture/decoder.h"

namespace plait::cli {
namespace {

void expect_sound_webp(bool is_sound) {
  if (!is_sound) fail(ErrorCode::invalid_argument, "the WebP picture is truncated or damaged");
}

class WebpDecoder final : public Decoder {
 public:
  explicit WebpDecoder(std::string_view content)
      : file_{reinterpret_cast<const uint8_t*>(content.data()), content.size()} {
    expect_sound_webp(WebPGetFeatures(file_.bytes, file_.size, &features_) == VP8_STATUS_OK);
    if (features_.has_animation != 0) {
      fail(ErrorCode::unsupported, "the WebP picture is animated; save one of its frames");
    }
  }

  PictureSize size() const override { return {features_.width, features_.height}; }

  std::string_view exif() const override {
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks(WebPDemux(&file_),
                                                                      WebPDemuxDelete);
    WebPChunkIterator found{};
    if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &found) == 0) return {};
    return {reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size};  // within the file
  }

  void read_row(std::span<Pixel> row) override {
    const int channels = features_.has_alpha != 0 ? 4 : 3;
    const int row_bytes = features_.width * channels;
    if (next_ == nullptr) {
      samples_ = AlignedBytes(static_cast<size_t>(row_bytes) * features_.height);
      const auto decode = channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto;
      next_ = decode(file_.bytes, file_.size, reinterpret_cast<uint8_t*>(samples_.data()),
                     samples_.size(), row_bytes);
      expect_sound_webp(next_ != nullptr);
    }
    widen_samples(next_, channels, row);
    next_ += row_bytes;
  }

 private:
  WebPData file_;
  WebPBitstreamFeatures features_{};
  AlignedBytes samples_;
  const uint8_t* next_ = nullptr;
};

}  // namespace

std::unique_ptr<Decoder> open_webp(std::string_view content) {
  return std::make_unique<WebpDecoder>(content);
}

}  // namespace plait::cli
