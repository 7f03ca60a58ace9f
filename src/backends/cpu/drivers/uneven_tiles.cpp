#include "backends/cpu/drivers/uneven_tiles.h"

namespace plait::cpu {
namespace {

// How many times a tile's largest value may exceed a window's. Errors are a few millionths of the
// former, so they stay near 1e-4 of the latter at worst.
constexpr float kMostContrast = 64;
// Below float32's limit by more than all three transforms can magnify a value.
constexpr float kLargestSum = 0x1p112F;

}  // namespace

UnevenTiles::UnevenTiles(const WinogradPlan& plan, const ProductOperands& operands,
                         float largest_weight, const Job& job)
    : plan_(plan),
      conv_(plan.conv()),
      operands_(operands),
      weights_(job.node().input(1)),
      kernels_(job.kernels),
      products_(job.products(conv_.output_channels)),
      largest_input_(kLargestSum / (1 + largest_weight * static_cast<float>(conv_.input_channels))),
      panel_bytes_(round_up(plan.layout.bytes_of(plan.layout.panels().front()), kAlignment)),
      patch_bytes_(round_up(
          std::max(plan.points() * conv_.input_channels, plan.widest_panel()) * sizeof(float),
          kAlignment)) {
  const auto offset_of = [&](int64_t row, int64_t column) {
    return (row * plan.form().width.points + column) * conv_.input_channels *
           int64_t{sizeof(float)};
  };
  for (int column = 0; column < plan.form().width.outputs; ++column) {
    pixel_offsets_.push_back(offset_of(0, column));
  }
  for (int64_t tap = 0; tap < conv_.taps(); tap += plan.layout.segment_taps()) {
    segment_offsets_.push_back(offset_of(tap / conv_.width.size, tap % conv_.width.size));
  }
}

UnevenTiles::Span UnevenTiles::Span::of(const SlidingAxis& axis, int64_t position, int64_t count) {
  const int64_t first = position - axis.pad;
  return {std::clamp<int64_t>(first, 0, axis.input),
          std::clamp<int64_t>(first + count, 0, axis.input)};
}

UnevenTiles::Spans UnevenTiles::windows(const SlidingAxis& axis, int64_t first, int64_t outputs) {
  Spans spans;
  for (int64_t position = first; position < std::min(first + outputs, axis.output); ++position) {
    spans.push_back(Span::of(axis, position, axis.size));
  }
  return spans;
}

// As few single positions as it takes for each window to hold one. An empty window stays empty.
UnevenTiles::Spans UnevenTiles::shared_positions(const SlidingAxis& axis, int64_t first,
                                                 int64_t outputs) {
  Spans positions;
  for (int64_t next = first; next < std::min(first + outputs, axis.output);) {
    const Span window = Span::of(axis, next, axis.size);
    positions.push_back({std::max(window.begin, window.end - 1), window.end});
    next = window.begin < window.end ? window.end + axis.pad : next + 1;
  }
  return positions;
}

float UnevenTiles::largest_in(const float* image, Span rows, Span columns) const {
  const int64_t channels = conv_.input_channels;
  const int64_t stride = conv_.width.input * channels;
  return kernels_.largest_size(image + rows.begin * stride + columns.begin * channels,
                               rows.end - rows.begin, stride,
                               (columns.end - columns.begin) * channels);
}

bool UnevenTiles::all_reach(float size, const float* image, const Spans& rows,
                            const Spans& columns) const {
  for (const Span down : rows) {
    for (const Span across : columns) {
      if (largest_in(image, down, across) < size) return false;
    }
  }
  return true;
}

void UnevenTiles::mark(Tile tile, std::span<bool> is_uneven) const {
  const SlidingAxis& height = conv_.height;
  const SlidingAxis& width = conv_.width;
  const auto& down = plan_.form().height;
  const auto& across = plan_.form().width;
  const Span rows = Span::of(height, tile.row, down.points);
  const Spans shared_rows = shared_positions(height, tile.row, down.outputs);
  const auto is_even = [&] {
    const float largest = largest_in(tile.image, rows, Span::of(width, tile.column, across.points));
    if (!(largest <= largest_input_)) return false;
    // The few pixels that the windows share nearly always settle it.
    const float least = largest / kMostContrast;
    return all_reach(least, tile.image, shared_rows,
                     shared_positions(width, tile.column, across.outputs)) ||
           all_reach(least, tile.image, windows(height, tile.row, down.outputs),
                     windows(width, tile.column, across.outputs));
  };
  for (bool& mark : is_uneven) {
    mark = !is_even();
    tile.column += across.outputs;
  }
}

void UnevenTiles::pack(const Panel& panel, std::byte* scratch) const {
  auto* unused_sums = reinterpret_cast<int32_t*>(scratch + panel_bytes_);
  plan_.layout.pack_panel(panel, weights_.constant.data(), scratch, unused_sums);
}

void UnevenTiles::stage(const Tile& tile, float* patch) const {
  const WinogradForm& form = plan_.form();
  const int64_t channels = conv_.input_channels;
  const Span rows = Span::of(conv_.height, tile.row, form.height.points);
  const Span columns = Span::of(conv_.width, tile.column, form.width.points);
  std::fill_n(patch, plan_.points() * channels, 0.0F);
  for (int64_t y = rows.begin; y < rows.end && columns.begin < columns.end; ++y) {
    const int64_t row = y - conv_.height.source(tile.row, 0);
    const int64_t column = columns.begin - conv_.width.source(tile.column, 0);
    std::copy_n(tile.image + (y * conv_.width.input + columns.begin) * channels,
                (columns.end - columns.begin) * channels,
                patch + (row * form.width.points + column) * channels);
  }
}

void UnevenTiles::compute(const Tile& tile, const Panel& panel, const ProductOperands::Ready& ready,
                          std::byte* scratch) const {
  const WinogradForm& form = plan_.form();
  auto* const patch = reinterpret_cast<float*>(scratch + panel_bytes_);
  stage(tile, patch);
  ProductArgs args{
      .pixel_offsets = pixel_offsets_.data(),
      .pixels = std::min<int64_t>(form.width.outputs, conv_.width.output - tile.column),
      .segment_offsets = segment_offsets_.data(),
      .segments = std::ssize(segment_offsets_),
      .words = plan_.layout.words(),
      .panel = scratch,
      .channel = panel.channel,
      .channels = panel.channels};
  const int64_t rows = std::min<int64_t>(form.height.outputs, conv_.height.output - tile.row);
  for (int64_t y = 0; y < rows; ++y) {
    args.input = reinterpret_cast<std::byte*>(patch + y * form.width.points * conv_.input_channels);
    args.epilogue = ready.from((tile.row + y) * conv_.width.output + tile.column).epilogue;
    products_.dense(args);
    operands_.follow_up(args.epilogue, args.pixels, panel.channel, panel.channel + panel.channels);
  }
}

}  // namespace plait::cpu
