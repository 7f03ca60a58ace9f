#include "backends/cpu/drivers/tiling.h"

#include "backends/cpu/drivers/split.h"

namespace plait::cpu {
namespace {

// Every panel passes over a band, and every band over the weights. Weights that stay in the
// second-level cache cost little to pass over, so then the band is kept within the first level.
// Larger ones come from further away, and the band grows to pay for the trip.
constexpr int64_t kSmallBandBytes = 24 << 10;
constexpr int64_t kLargeBandBytes = 256 << 10;

// A multiple of every tile's height, so that only the last band has a remainder.
constexpr int64_t kPixelMultiple = 24;
// A band with a window re-reads its neighbours' rows and ends in a part tile, so it needs more.
constexpr int64_t kWindowedBandPixels = 192;
// If not even the lowest band would stay in the cache beside a panel, the pixels may as well stream
// past each panel, and save passes over the weights.
constexpr int64_t kStreamedBandPixels = 10 * kPixelMultiple;

int64_t rows_that_fit(const ConvGeometry& conv, const WeightLayout& layout) {
  const int64_t element_bytes = layout.depth() == 1 ? 4 : 1;
  const int64_t row_bytes = (conv.height.stride * conv.width.input * conv.input_channels +
                             conv.width.output * conv.output_channels) *
                            element_bytes;
  const int64_t budget = layout.bytes() <= kResidentWeightBytes ? kSmallBandBytes : kLargeBandBytes;
  const bool streams = row_bytes / conv.width.output * kPixelMultiple > kLargeBandBytes;
  const int64_t fewest_pixels = conv.taps() > 1 ? kWindowedBandPixels
                                : streams       ? kStreamedBandPixels
                                                : kPixelMultiple;
  return std::max(budget / row_bytes, divide_up(fewest_pixels, conv.width.output));
}

}  // namespace

ConvGeometry flattened(const ConvGeometry& conv) {
  if (!conv.is_pointwise()) return conv;
  ConvGeometry flat = conv;
  flat.batch = 1;
  flat.height = {conv.output_pixels(), conv.output_pixels(), 1, 1, 1, 0};
  flat.width = {1, 1, 1, 1, 1, 0};
  return flat;
}

// Two multiply-adds a cycle; a lone pixel waits for its weights instead.
int64_t product_cycles(const WeightLayout& layout) {
  const ConvGeometry& conv = layout.conv();
  const int64_t vectors = conv.groups * divide_up<int64_t>(conv.group_outputs(), layout.lanes());
  return (conv.output_pixels() + 2) * vectors * (layout.segments() * layout.words() + 4) / 2;
}

int64_t pixels_in_slice(const WeightLayout& layout) {
  const int64_t cycles_per_pixel = product_cycles(layout) / (layout.conv().output_pixels() + 2) + 1;
  return round_up(kMostCyclesPerTask / cycles_per_pixel + 1, kStreamedBandPixels);
}

Tiling choose_tiling(const WeightLayout& layout, int threads) {
  const ConvGeometry& conv = layout.conv();
  const auto panels = static_cast<int64_t>(layout.panels().size());
  const int64_t tasks = task_count(product_cycles(layout), threads);

  // Each thread should see only its share of whichever is larger, the weights or the pixels.
  const int64_t activations = conv.output_pixels() * (conv.input_channels + conv.output_channels);
  const bool weights_dominate = conv.multiply_adds() / conv.output_pixels() > activations;
  const int64_t panel_groups = weights_dominate ? std::min({panels, tasks, int64_t{threads}}) : 1;

  const int64_t rows = conv.height.output;
  const int64_t for_threads =
      divide_up(panel_groups > 1 ? threads : tasks, panel_groups * conv.batch);
  const int64_t for_cache = divide_up(rows, rows_that_fit(conv, layout));
  const int64_t bands = for_cache <= for_threads || tasks == 1
                            ? std::max(for_cache, for_threads)
                            : round_up(for_cache, panel_groups > 1 ? 1 : threads);
  int64_t band_rows = divide_up(rows, bands);
  if (conv.width.output == 1 && band_rows > kPixelMultiple / 2) {
    band_rows = std::min(rows, round_up(band_rows, kPixelMultiple));
  }
  const int64_t image_bands = divide_up(rows, band_rows);
  const int64_t pieces = std::min(
      divide_up(std::min<int64_t>(tasks, threads), conv.batch * image_bands * panel_groups),
      divide_up(conv.width.output, kPixelMultiple));
  return {band_rows, image_bands, pieces, panel_groups, tasks > 1};
}

}  // namespace plait::cpu
