#include "backends/cpu/drivers/uneven_tiles.h"

#include <cmath>

namespace plait::cpu {
namespace {

// How many times a tile's largest value may exceed a window's. Errors are a few millionths of the
// former, so they stay near 1e-4 of the latter at worst.
constexpr float kMostContrast = 64;
// Below float32's limit by more than all three transforms can magnify a value.
constexpr float kLargestSum = 0x1p112F;

}  // namespace

UnevenTiles::UnevenTiles(const WinogradPlan& plan, float largest_weight, const Job& job)
    : plan_(plan),
      conv_(plan.conv()),
      weights_(job.node().input(1)),
      kernels_(job.kernels),
      products_(job.products(conv_.output_channels)),
      largest_input_(kLargestSum / (1 + largest_weight * static_cast<float>(plan.depth()))),
      panel_bytes_(round_up(plan.layout.bytes_of(plan.layout.panels().front()), kAlignment)),
      patch_bytes_(
          round_up(std::max(plan.down.inputs() * plan.across.inputs() * conv_.input_channels,
                            plan.widest_panel()) *
                       sizeof(float),
                   kAlignment)) {
  const auto offset_of = [&](int64_t row, int64_t column) {
    return (row * plan.across.inputs() + column) * conv_.input_channels * int64_t{sizeof(float)};
  };
  for (int column = 0; column < plan.across.form.outputs; ++column) {
    pixel_offsets_.push_back(offset_of(0, column));
  }
  for (int64_t tap = 0; tap < conv_.taps(); tap += plan.layout.segment_taps()) {
    segment_offsets_.push_back(offset_of(tap / conv_.width.size, tap % conv_.width.size));
  }
}

// The first few channels nearly always settle it.
bool UnevenTiles::reaches(float size, const float* pixel) const {
  constexpr int kGlance = 8;
  if (conv_.input_channels >= kGlance) {
    int found = 0;
    for (int i = 0; i < kGlance; ++i) found |= std::abs(pixel[i]) >= size ? 1 : 0;
    if (found != 0) return true;
  }
  return kernels_.largest_size(pixel, 1, 0, conv_.input_channels) >= size;
}

// Tries as few pixels as it takes for each window to hold one. A window's last pixel is also in all
// those that start no later.
bool UnevenTiles::corners_reach(float size, const WinogradTile& tile, const float* input) const {
  for (int64_t y = 0; y < tile.down.outputs;) {
    const Span rows = Span::window(plan_.down, tile.down, y);
    for (int64_t x = 0; x < tile.across.outputs;) {
      const Span columns = Span::window(plan_.across, tile.across, x);
      if (rows.begin >= rows.end || columns.begin >= columns.end) return false;
      if (!reaches(size, pixel_of(tile, rows.end - 1, columns.end - 1, input))) return false;
      x = columns.end;
    }
    y = rows.end;
  }
  return true;
}

bool UnevenTiles::windows_reach(float size, const WinogradTile& tile, const float* input) const {
  const auto holds_one = [&](Span rows, Span columns) {
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; ++x) {
        if (reaches(size, pixel_of(tile, y, x, input))) return true;
      }
    }
    return false;
  };
  for (int64_t y = 0; y < tile.down.outputs; ++y) {
    for (int64_t x = 0; x < tile.across.outputs; ++x) {
      if (!holds_one(Span::window(plan_.down, tile.down, y),
                     Span::window(plan_.across, tile.across, x))) {
        return false;
      }
    }
  }
  return true;
}

bool UnevenTiles::is_even(const WinogradTile& tile, std::span<const float> sizes,
                          const float* input) const {
  float largest = 0;
  for (const float size : sizes) {
    if (!(size <= largest_input_)) return false;
    largest = std::max(largest, size);
  }
  const float least = largest / kMostContrast;
  return least == 0 || corners_reach(least, tile, input) || windows_reach(least, tile, input);
}

void UnevenTiles::pack(const Panel& panel, std::byte* scratch) const {
  auto* unused_sums = reinterpret_cast<int32_t*>(scratch + panel_bytes_);
  plan_.layout.pack_panel(panel, weights_.constant.data(), scratch, unused_sums);
}

void UnevenTiles::stage(const WinogradTile& tile, const float* input, float* patch) const {
  const int64_t channels = conv_.input_channels;
  const int64_t width = plan_.across.inputs();
  std::fill_n(patch, plan_.down.inputs() * width * channels, 0.0F);
  for (int64_t y = tile.down.begin; y < tile.down.end; ++y) {
    for (int64_t x = tile.across.begin; x < tile.across.end; ++x) {
      std::copy_n(pixel_of(tile, y, x, input), channels, patch + (y * width + x) * channels);
    }
  }
}

void UnevenTiles::compute(const WinogradTile& tile, const float* input, const Panel& panel,
                          const ProductOperands::Ready& ready, std::byte* scratch) const {
  auto* const patch = reinterpret_cast<float*>(scratch + panel_bytes_);
  stage(tile, input, patch);
  // The kernel writes pixels that follow each other.
  ProductArgs args{.pixel_offsets = pixel_offsets_.data(),
                   .pixels = conv_.width.dilation == 1 ? tile.across.outputs : 1,
                   .segment_offsets = segment_offsets_.data(),
                   .segments = std::ssize(segment_offsets_),
                   .words = plan_.layout.words(),
                   .panel = scratch,
                   .channel = panel.channel,
                   .channels = panel.channels};
  for (int64_t y = 0; y < tile.down.outputs; ++y) {
    for (int64_t x = 0; x < tile.across.outputs; x += args.pixels) {
      args.input = reinterpret_cast<std::byte*>(patch + (y * plan_.across.inputs() + x) *
                                                            conv_.input_channels);
      args.epilogue = ready.from(plan_.output_pixel(tile, y, x)).epilogue;
      products_.dense(args);
    }
  }
}

}  // namespace plait::cpu
