#include "frames/converter.h"

#include <cstring>

#include "base/arithmetic.h"
#include "frames/elements.h"

namespace plait::frames {
namespace {

constexpr int64_t kColours = 3;

size_t spare_row_bytes(const Fit& fit) {
  constexpr size_t kMostPixelBytes = 4;
  return fit.frame_width * kMostPixelBytes + kOverread;
}

// A row after which the plane ends too soon for the kernels is read from a copy.
const uint8_t* readable_row(const Plane& plane, int64_t row, uint8_t* spare) {
  const size_t start = row * plane.stride;
  if (start + plane.row_bytes + kOverread <= plane.bytes) return plane.data + start;
  std::memcpy(spare, plane.data + start, plane.row_bytes);
  return spare;
}

// Bands let threads share unequal rows, but each samples its first rows afresh.
int64_t band_count(const Fit& fit, const TapPairs& taps, size_t threads) {
  constexpr int64_t kLeastPairs = 8192;
  constexpr int64_t kLeastRows = 8;
  constexpr int64_t kBandsPerThread = 4;
  if (threads == 1) return 1;
  const int64_t pairs = taps.count * taps.width * fit.target.height;
  const int64_t worthwhile = std::min(pairs / kLeastPairs, fit.target.height / kLeastRows);
  return std::clamp<int64_t>(worthwhile, 1, static_cast<int64_t>(threads) * kBandsPerThread);
}

}  // namespace

void Converter::prepare(const Conversion& conversion, int threads) {
  conversion_ = conversion;
  const plait_area& source = conversion.fit.source;
  const plait_area& target = conversion.fit.target;
  across_.prepare({source.left, source.width, target.width, conversion.antialias});
  down_.prepare({source.top, source.height, target.height, conversion.antialias});
  scratch_.resize(threads);
  for (Scratch& scratch : scratch_) prepare_scratch(scratch);
  if (target.width < conversion.fit.input_width || target.height < conversion.fit.input_height) {
    prepare_bar();
  }
}

void Converter::prepare_scratch(Scratch& scratch) const {
  const int64_t row_floats = kColours * across_.pairs().pitch;
  const int64_t floats = (down_.most_taps() + 1) * row_floats;
  const size_t bytes = floats * sizeof(float) + 2 * spare_row_bytes(conversion_.fit);
  if (scratch.bytes.size() < bytes) scratch.bytes = memory_.zeros(bytes, "converting a frame");
  scratch.values = reinterpret_cast<float*>(scratch.bytes.data());
  scratch.window = scratch.values + row_floats;
  scratch.spare = reinterpret_cast<uint8_t*>(scratch.values + floats);
  scratch.blended.resize(down_.most_taps());
}

// One pixel goes the way of any other, and is then repeated.
void Converter::prepare_bar() {
  std::array<float, kColours * kMostLanes> colours{};
  std::array<float, kColours * kMostLanes> values{};
  for (int64_t i = 0; i < kColours; ++i) colours[i * kMostLanes] = conversion_.padding[i];
  const float* const row = colours.data();
  const float weight = 1;
  kernels_->blend(
      {&row, &weight, 1, 1, kMostLanes, conversion_.channels, conversion_.encoding.data()},
      values.data());
  const size_t row_bytes = offset_of(0, 1, 0);
  bar_.resize(conversion_.planes() * row_bytes);
  for (int64_t plane = 0; plane < conversion_.planes(); ++plane) {
    std::byte* const bar = &bar_[plane * row_bytes];
    store(&values[plane * kMostLanes], conversion_.pixel_elements(), bar);
    for (size_t done = conversion_.pixel_bytes(); done < row_bytes; done *= 2) {
      std::memcpy(bar + done, bar, std::min(done, row_bytes - done));
    }
  }
}

void Converter::convert(const Frame& frame, std::byte* to, Crew& crew) {
  const Fit& fit = conversion_.fit;
  // A grey input gets a YUV frame's own luma.
  const bool is_grey = conversion_.channels == Channels::grey;
  const YuvFactors yuv = is_grey ? YuvFactors{frame.yuv.black, frame.yuv.luma} : frame.yuv;
  const int64_t bands = band_count(fit, across_.pairs(), scratch_.size());
  crew.for_each(bands, [&](size_t index, int thread) {
    Scratch& scratch = scratch_[thread];
    const auto source = [&](int64_t y) {
      SourceRow row{frame.packing, readable_row(frame.pixels, y, scratch.spare), nullptr, yuv,
                    frame.is_reversed};
      if (frame.packing == Packing::semi_planar) {
        row.chroma = readable_row(frame.chroma, y / 2, scratch.spare + spare_row_bytes(fit));
      }
      return row;
    };
    const auto band = static_cast<int64_t>(index);
    write_rows(fit.input_height * band / bands, fit.input_height * (band + 1) / bands, source,
               scratch, to);
  });
}

void Converter::convert(FunctionRef<void(std::span<Pixel>)> read, std::byte* to) {
  const Fit& fit = conversion_.fit;
  std::vector<Pixel> pixels(fit.frame_width + 1);
  int64_t rows_read = 0;
  const auto source = [&](int64_t y) {
    for (; rows_read <= y; ++rows_read) read(std::span(pixels).first(fit.frame_width));
    return SourceRow{Packing::four_floats, reinterpret_cast<const uint8_t*>(pixels.data())};
  };
  write_rows(0, fit.input_height, source, scratch_[0], to);
  source(fit.frame_height - 1);
}

void Converter::write_rows(int64_t begin, int64_t end, RowSource source, Scratch& scratch,
                           std::byte* to) const {
  const plait_area& target = conversion_.fit.target;
  const TapPairs& pairs = across_.pairs();
  int64_t sampled_end = 0;
  for (int64_t y = begin; y < end; ++y) {
    write_bars(y, to);
    if (y < target.top || y >= target.top + target.height) continue;
    const auto [first, weights] = down_.taps(y - target.top);
    for (int64_t row = first; row < first + std::ssize(weights); ++row) {
      float* const slot = scratch.window + row % down_.most_taps() * kColours * pairs.pitch;
      scratch.blended[row - first] = slot;
      if (row < sampled_end) continue;
      kernels_->sample(source(row), pairs, slot);
      sampled_end = row + 1;
    }
    kernels_->blend({scratch.blended.data(), weights.data(), std::ssize(weights), target.width,
                     pairs.pitch, conversion_.channels, conversion_.encoding.data()},
                    scratch.values);
    for (int64_t plane = 0; plane < conversion_.planes(); ++plane) {
      store(scratch.values + plane * pairs.pitch, target.width * conversion_.pixel_elements(),
            to + offset_of(plane, y, target.left));
    }
  }
}

void Converter::write_bars(int64_t row, std::byte* to) const {
  const plait_area& target = conversion_.fit.target;
  const auto fill = [&](int64_t begin, int64_t end) {
    for (int64_t plane = 0; plane < conversion_.planes() && begin < end; ++plane) {
      std::memcpy(to + offset_of(plane, row, begin), &bar_[plane * offset_of(0, 1, 0)],
                  (end - begin) * conversion_.pixel_bytes());
    }
  };
  const bool is_bar = row < target.top || row >= target.top + target.height;
  fill(0, target.left);
  fill(target.left + (is_bar ? 0 : target.width), conversion_.fit.input_width);
}

void Converter::store(const float* values, int64_t count, std::byte* to) const {
  const DType dtype = conversion_.dtype;
  if (dtype == DType::f32) return copy_bytes(to, values, count * sizeof(float));
  if (dtype == DType::f16) return kernels_->to_halves(values, count, to);
  if (is_8_bit(dtype)) return kernels_->to_bytes(values, count, range_of(dtype).min, to);
  for (int64_t i = 0; i < count; ++i) store_nearest(dtype, to, i, values[i]);
}

size_t Converter::offset_of(int64_t plane, int64_t row, int64_t column) const {
  const Fit& fit = conversion_.fit;
  return ((plane * fit.input_height + row) * fit.input_width + column) * conversion_.pixel_bytes();
}

}  // namespace plait::frames
