#include "backends/cpu/drivers/gatherer.h"

namespace plait::cpu {
namespace {

// Every panel passes over the rows, so they should stay in the second-level cache. But each slice
// passes over all the weights, which takes some pixels to pay for.
int64_t pixels_to_gather(int64_t band_pixels, int64_t pitch, int64_t tile_pixels) {
  constexpr int64_t kRowBudget = 256 << 10;
  constexpr int64_t kFewestPixels = 64;
  const int64_t most = std::max(kRowBudget / pitch, kFewestPixels);
  const int64_t even_share = divide_up(band_pixels, divide_up(band_pixels, most));
  return std::min(band_pixels, round_up(even_share, tile_pixels));
}

}  // namespace

Gatherer::Gatherer(const WeightLayout& layout, int64_t band_pixels, bool may_pair)
    : kernels_(layout.gathered()) {
  if (kernels_ == nullptr) return;
  constexpr int64_t kLine = kAlignment;
  rows_.words = layout.gathered_words();
  // An odd number of cache lines, so that a tile's rows fall into different sets.
  rows_.pitch = ((divide_up(rows_.words * kernels_->input_bytes, kLine) + 1) | 1) * kLine;
  rows_.may_pair = may_pair;
  most_pixels_ = pixels_to_gather(band_pixels, rows_.pitch, kernels_->tile_pixels);
  note_bytes_ = round_up(most_pixels_ * sizeof(RowNote), kAlignment);
  // A tile may be a row higher than its pixels.
  const int64_t rows = round_up(most_pixels_ + 1, kGatheredRowMultiple);
  const size_t lane_bytes = layout.panels().front().width * sizeof(float);
  const bool has_blocks = kernels_->block > 0 && rows_.words > kernels_->block;
  row_bytes_ = checked_multiply<size_t>(rows, rows_.pitch);
  sum_bytes_ = round_up((has_blocks ? rows : kernels_->tile_pixels) * lane_bytes, kAlignment);
  if (!kernels_->widens) return;
  widened_bytes_ =
      round_up(std::min<size_t>(rows_.words, kernels_->block) * lane_bytes, kAlignment);
}

void Gatherer::multiply(const ProductArgs& args, const std::byte* weights,
                        std::span<const Panel> panels, std::byte* scratch) const {
  if (args.pixels == 0) return;
  GatheredRows rows = rows_;
  rows.notes = reinterpret_cast<RowNote*>(scratch);
  rows.data = scratch + note_bytes_;
  rows.sums = rows.data + row_bytes_;
  rows.widened = rows.data + row_bytes_ + sum_bytes_;
  kernels_->gather(args, rows);
  kernels_->multiply(args, rows, weights, panels.data(), std::ssize(panels));
}

}  // namespace plait::cpu
