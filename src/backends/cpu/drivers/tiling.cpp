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
// A gathered product keeps a block of weights in the first cache instead, while many pixels pass.
constexpr int64_t kGatheredBandPixels = 160;

int64_t element_bytes(const WeightLayout& layout) { return layout.depth() == 1 ? 4 : 1; }

int64_t rows_that_fit(const WeightLayout& layout) {
  const ConvGeometry& conv = layout.conv();
  const int64_t row_bytes = (conv.height.stride * conv.width.input * conv.input_channels +
                             conv.width.output * conv.output_channels) *
                            element_bytes(layout);
  const int64_t budget = layout.bytes() <= kResidentWeightBytes ? kSmallBandBytes : kLargeBandBytes;
  const bool streams = row_bytes / conv.width.output * kPixelMultiple > kLargeBandBytes;
  int64_t fewest_pixels = streams ? kStreamedBandPixels : kPixelMultiple;
  if (layout.gathered() != nullptr) fewest_pixels = kGatheredBandPixels;
  if (conv.taps() > 1) fewest_pixels = kWindowedBandPixels;
  return std::max(budget / row_bytes, divide_up(fewest_pixels, conv.width.output));
}

struct Grid {
  int64_t pixel_groups;
  int64_t panel_groups;
};

// For the largest cell. A thread that has its pixels to itself has most likely written them. Those
// that share pixels read each other's input, and leave the next layer to gather their output. Each
// such line costs twice, since its writer must later take it back.
int64_t cell_cycles(const WeightLayout& layout, Grid grid) {
  const ConvGeometry& conv = layout.conv();
  const int64_t panels = std::ssize(layout.panels());
  const int64_t own_panels = divide_up(panels, grid.panel_groups);
  const int64_t pixels = divide_up(conv.output_pixels(), grid.pixel_groups);
  const int64_t pixel_cycles = product_cycles(layout) / (conv.output_pixels() + 2);
  const int64_t inputs =
      conv.input_channels * std::min(conv.taps(), conv.height.stride * conv.width.stride);
  const int64_t shared = pixels * (inputs + 2 * conv.output_channels / grid.panel_groups) *
                         (grid.panel_groups - 1) / grid.panel_groups;
  const int64_t weight_bytes = static_cast<int64_t>(layout.bytes()) / panels * own_panels;
  return pixel_cycles * own_panels / panels * (pixels + 2) +
         (weight_bytes + 2 * shared * element_bytes(layout)) / kFetchedBytesPerCycle;
}

Grid choose_grid(const WeightLayout& layout, int64_t threads) {
  constexpr int64_t kFewestPixels = 6;
  const int64_t most_pixel_groups = divide_up(layout.conv().output_pixels(), kFewestPixels);
  const auto with = [&](int64_t panel_groups) {
    return Grid{std::min(threads / panel_groups, most_pixel_groups), panel_groups};
  };
  Grid best = with(1);
  for (int64_t groups = 2; groups <= std::min(threads, std::ssize(layout.panels())); ++groups) {
    if (cell_cycles(layout, with(groups)) < cell_cycles(layout, best)) best = with(groups);
  }
  return best;
}

// A slice stages its band again, and a lone pixel takes its panels abreast.
int64_t most_slices(const WeightLayout& layout, int64_t panel_groups) {
  if (panel_groups == 1 || layout.conv().output_pixels() == 1) return 1;
  const bool reads_in_place =
      layout.conv().taps() == 1 && layout.depth() == 1 && layout.gathered() == nullptr;
  return std::ssize(layout.panels()) / panel_groups / (reads_in_place ? 1 : 4);
}

std::span<const Panel> part_of(std::span<const Panel> panels, int64_t index, int64_t parts) {
  const size_t begin = panels.size() * index / parts;
  return panels.subspan(begin, panels.size() * (index + 1) / parts - begin);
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
  const int64_t speed = layout.gathered() != nullptr ? layout.gathered()->speed : 100;
  const int64_t words = layout.segments() * layout.words() * 100 / speed;
  return (conv.output_pixels() + 2) * vectors * (words + 4) / 2;
}

int64_t pixels_in_slice(const WeightLayout& layout) {
  const int64_t cycles_per_pixel = product_cycles(layout) / (layout.conv().output_pixels() + 2) + 1;
  return round_up(kMostCyclesPerTask / cycles_per_pixel + 1, kStreamedBandPixels);
}

WeightLayout layout_for_threads(const Blocking& blocking, const Tensor& weights,
                                const ProductKernels& kernels, int threads) {
  const auto largest_share = [&](const WeightLayout& layout) {
    return divide_up(std::ssize(layout.panels()), threads) * layout.panels().front().width;
  };
  WeightLayout best = WeightLayout::dense(blocking, weights, kernels);
  if (threads == 1 || best.bytes() <= 2 * kResidentWeightBytes) return best;
  // A tile of one vector would wait for its loads, and a narrower one is always a little slower.
  for (ProductKernels narrower = kernels; --narrower.panel_vectors >= 2;) {
    WeightLayout layout = WeightLayout::dense(blocking, weights, narrower);
    if (5 * largest_share(layout) <= 4 * largest_share(best)) best = std::move(layout);
  }
  return best;
}

Tiling::Tiling(const WeightLayout& layout, int threads)
    : panels_(layout.panels()),
      images_(layout.conv().batch),
      rows_(layout.conv().height.output),
      width_(layout.conv().width.output) {
  const int64_t tasks = task_count(product_cycles(layout), threads);
  const Grid grid = choose_grid(layout, std::min<int64_t>(tasks, threads));
  pixel_groups_ = grid.pixel_groups;
  panel_groups_ = grid.panel_groups;
  // A thief should lack little: it has either all the weights, or the pixels of its neighbours.
  const int64_t tasks_in_cell = std::max<int64_t>(tasks / threads, 1);
  cut_pixels(layout, panel_groups_ > 1 ? pixel_groups_ : pixel_groups_ * tasks_in_cell);
  // Of two threads, the slower is seldom a whole slice behind.
  const int64_t slices = threads > 2 ? tasks_in_cell / pieces_in_cell() : 1;
  slices_ = std::max<int64_t>(std::min(slices, most_slices(layout, panel_groups_)), 1);
}

void Tiling::cut_pixels(const WeightLayout& layout, int64_t fewest_pieces) {
  parts_ = divide_up(pixel_groups_, images_);
  // Parts of whole rows stage the least, but may leave too many threads idle.
  unit_ = 16 * (round_up(rows_, parts_) - rows_) <= rows_ ? width_ : 1;
  const int64_t part_pixels = divide_up(rows_ * width_ / unit_, parts_) * unit_;
  const int64_t bands = std::max(divide_up(part_pixels, rows_that_fit(layout) * width_),
                                 divide_up(fewest_pieces, images_ * parts_));
  const int64_t wanted = divide_up(part_pixels, bands);
  const int64_t multiple = std::max<int64_t>(
      kPixelMultiple, layout.gathered() != nullptr ? layout.gathered()->tile_pixels : 0);
  const int64_t grain = wanted > multiple / 2 ? multiple : multiple / 2;
  band_pixels_ = std::min(round_up(wanted, width_ > 1 ? width_ : grain), part_pixels);
  // A few pixels that a thread has left over are not worth a pass over the weights.
  const int64_t spare = is_parallel() ? (std::min(band_pixels_, kPixelMultiple) - 1) / 2 : 0;
  bands_ = divide_up(part_pixels - spare, band_pixels_);
  most_pixels_ = std::max(band_pixels_, part_pixels - (bands_ - 1) * band_pixels_);
  band_rows_ = std::min(divide_up(most_pixels_ + width_ - unit_, width_), rows_);
}

// Threads with the same pixels are neighbours, so each keeps near its rows whatever the grid.
std::optional<Tiling::Piece> Tiling::piece_of(int64_t task) const {
  const int64_t cell = task / slices_ / pieces_in_cell();
  const int64_t pixel_group = cell / panel_groups_;
  const int64_t piece = pieces() * pixel_group / pixel_groups_ + task / slices_ % pieces_in_cell();
  if (piece >= pieces() * (pixel_group + 1) / pixel_groups_) return std::nullopt;

  const int64_t band = piece % bands_;
  const int64_t part = piece / bands_ % parts_;
  const int64_t part_end = pixels_before(part + 1);
  const int64_t begin = pixels_before(part) + band * band_pixels_;
  const int64_t end = band + 1 < bands_ ? std::min(begin + band_pixels_, part_end) : part_end;
  if (begin >= end) return std::nullopt;

  const int64_t first_row = begin / width_;
  const std::span group = part_of(panels_, cell % panel_groups_, panel_groups_);
  return Piece{.image = piece / bands_ / parts_,
               .first_row = first_row,
               .rows = divide_up(end, width_) - first_row,
               .begin = begin - first_row * width_,
               .end = end - first_row * width_,
               .panels = part_of(group, task % slices_, slices_)};
}

void Tiling::run(Crew& crew, FunctionRef<void(const Piece&, int thread)> work) const {
  const int64_t tasks = pixel_groups_ * panel_groups_ * pieces_in_cell() * slices_;
  Crew alone(crew.cancellation());
  (is_parallel() ? crew : alone).for_each(tasks, [&](size_t task, int thread) {
    if (const auto piece = piece_of(static_cast<int64_t>(task))) work(*piece, thread);
  });
}

}  // namespace plait::cpu
