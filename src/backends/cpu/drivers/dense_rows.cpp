#include "backends/cpu/drivers/dense_rows.h"

namespace plait::cpu {
namespace {

void point_at(const Panel& panel, const std::byte* weights, ProductArgs& args) {
  args.panel = weights + panel.offset;
  args.channel = panel.channel;
  args.channels = panel.channels;
}

WeightLayout layout_of(const Blocking& blocking, const Tensor& weights, const KernelChoice& choice,
                       int threads) {
  return choice.gathered != nullptr
             ? WeightLayout::dense(blocking, weights, choice.kernels, choice.gathered)
             : layout_for_threads(blocking, weights, choice.kernels, threads);
}

}  // namespace

DenseRows::DenseRows(const Blocking& blocking, const Job& job, int threads)
    : choice_(KernelChoice::of(job, blocking.conv)),
      kernels_(choice_.kernels),
      operands_(job, layout_of(blocking, job.node().input(1), choice_, threads)),
      reader_(layout(), job.node().input(), kernels_),
      tiling_(layout(), threads),
      gatherer_(layout(), tiling_.band_rows() * conv().width.output, choice_.may_pair),
      slice_pixels_(std::min(pixels_in_slice(layout()), gatherer_.most_pixels())),
      staging_bytes_(reader_.scratch_bytes(tiling_.band_rows())),
      pixel_offsets_(reader_.pixel_offsets(tiling_.band_rows(), job.context.memory)),
      segment_offsets_(reader_.segment_offsets(layout(), job.context.memory)),
      zero_points_(layout().remaining_zero_points()) {}

std::string DenseRows::name() const {
  const char* kind = conv().taps() == 1 ? "product" : "convolution";
  if (choice_.gathered != nullptr) return format("{} {}", kind, choice_.gathered->name);
  return format("{}{}", kind, kernels_.plan_runs != nullptr ? " in runs" : "");
}

// The staged band, the gathered rows, and then a window sum for each pixel of the band.
size_t DenseRows::scratch_bytes() const {
  const size_t sums = zero_points_.empty() ? 0 : pixel_offsets_.size() * sizeof(int32_t);
  return staging_bytes_ + gatherer_.scratch_bytes() + round_up(sums, kAlignment);
}

void DenseRows::run(const Piece& piece, const std::byte* input, const ProductOperands::Ready& ready,
                    std::byte* scratch, const Cancellation& cancellation) const {
  const std::byte* window =
      reader_.read(input, ready.input_zero, piece.image, piece.first_row, piece.rows, scratch);
  if (piece.end - piece.begin <= slice_pixels_) return multiply(piece, window, ready, scratch);
  for (Piece slice = piece; slice.begin < piece.end && !cancellation.is_due();
       slice.begin = slice.end) {
    slice.end = std::min(slice.begin + slice_pixels_, piece.end);
    multiply(slice, window, ready.from(slice.begin - piece.begin), scratch);
  }
}

void DenseRows::multiply(const Piece& piece, const std::byte* window,
                         const ProductOperands::Ready& ready, std::byte* scratch) const {
  std::byte* const rows = scratch + staging_bytes_;
  auto* sums =
      zero_points_.empty() ? nullptr : reinterpret_cast<int32_t*>(rows + gatherer_.scratch_bytes());
  ProductArgs args{.pixel_offsets = pixel_offsets_.data() + piece.begin,
                   .pixels = piece.end - piece.begin,
                   .segment_offsets = segment_offsets_.data(),
                   .segments = std::ssize(segment_offsets_),
                   .words = layout().words(),
                   .weight_zero_points = zero_points_.data(),
                   .window_sums = sums,
                   .epilogue = ready.epilogue};
  if (choice_.gathered != nullptr) {
    args.input = window;
    if (sums != nullptr) kernels_.window_sums(args, layout().segment_length(), sums);
    gatherer_.multiply(args, ready.weights, piece.panels, rows);
  } else {
    multiply_in_place(piece.panels, args, window, ready.weights, sums);
  }
  const Panel& last = piece.panels.back();
  operands_.follow_up(ready.epilogue, args.pixels, piece.panels.front().channel,
                      last.channel + last.channels);
}

void DenseRows::multiply_in_place(std::span<const Panel> panels, ProductArgs& args,
                                  const std::byte* window, const std::byte* weights,
                                  int32_t* sums) const {
  const size_t group_bytes = conv().group_inputs() * reader_.element_bytes();
  for (const Panel& panel : multiply_abreast(panels, args, window, weights)) {
    const std::byte* group = window + panel.group * group_bytes;
    if (std::exchange(args.input, group) != group && sums != nullptr) {
      kernels_.window_sums(args, layout().segment_length(), sums);
    }
    point_at(panel, weights, args);
    kernels_.dense(args);
  }
}

// Each stream is a part of the panels, which lie one after another. Returns those that are left.
std::span<const Panel> DenseRows::multiply_abreast(std::span<const Panel> panels,
                                                   const ProductArgs& args, const std::byte* window,
                                                   const std::byte* weights) const {
  constexpr size_t kFewestBytes = 96 << 10;  // of a layer whose weights are unlikely to be cached
  if (args.pixels != 1 || kernels_.dense_abreast == nullptr || args.segments != 1 ||
      conv().groups != 1 || args.window_sums != nullptr || layout().bytes() < kFewestBytes) {
    return panels;
  }
  const auto is_full = [&](const Panel& panel) {
    return panel.width == kernels_.panel_vectors * kernels_.lanes;
  };
  const size_t in_each =
      (std::ranges::find_if_not(panels, is_full) - panels.begin()) / kPanelsAbreast;
  std::array<ProductArgs, kPanelsAbreast> streams;
  streams.fill(args);
  for (size_t i = 0; i < in_each; ++i) {
    for (size_t stream = 0; stream < streams.size(); ++stream) {
      streams[stream].input = window;
      point_at(panels[stream * in_each + i], weights, streams[stream]);
    }
    kernels_.dense_abreast(streams.data());
  }
  return panels.subspan(in_each * kPanelsAbreast);
}

void DenseRows::run(int64_t first_pixel, int64_t pixels, const std::byte* input,
                    const ProductOperands::Ready& ready, std::byte* scratch) const {
  const int64_t width = conv().width.output;
  const int64_t image = first_pixel / width / conv().height.output;
  const int64_t first_row = first_pixel / width % conv().height.output;
  const int64_t all_rows = pixels / width;
  for (int64_t row = 0; row < all_rows; row += tiling_.band_rows()) {
    const int64_t rows = std::min(tiling_.band_rows(), all_rows - row);
    run({image, first_row + row, rows, 0, rows * width, layout().panels()}, input,
        ready.from(row * width), scratch);
  }
}

}  // namespace plait::cpu
