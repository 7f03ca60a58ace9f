#include "backends/cpu/drivers/integer_winograd.h"

#include <numeric>

#include "backends/cpu/packing/product_operands.h"
#include "backends/cpu/selection/kernel_choice.h"

namespace plait::cpu {
namespace {

constexpr int64_t kFilterTaps = 9;
// Up to this many, four times a sum of inputs by weights less their zero point fits 32 bits.
constexpr int64_t kMostSquareInputs = INT32_MAX / (4 * kFilterTaps * 128 * 255);
// With fewer channels the transforms outweigh the gain, and with fewer squares the weights do.
constexpr int64_t kFewestSquareChannels = 32;
constexpr int64_t kFewestSquares = 16;

int64_t squares_along(const SlidingAxis& axis) { return divide_up<int64_t>(axis.output, 2); }

int64_t squares_in(const ConvGeometry& conv) {
  return conv.batch * squares_along(conv.height) * squares_along(conv.width);
}

bool suits_squares(const ConvGeometry& conv) {
  const auto suits = [](const SlidingAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output > 2;
  };
  return suits(conv.height) && suits(conv.width) && conv.groups == 1 &&
         conv.input_channels % 2 == 0 && conv.input_channels <= kMostSquareInputs &&
         std::min(conv.input_channels, conv.output_channels) >= kFewestSquareChannels &&
         squares_in(conv) >= kFewestSquares;
}

// Three planes of taps become four of points.
void taps_to_points(const int16_t* taps, int64_t plane, int16_t* points) {
  constexpr int16_t kFactors[4][3] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}};
  for (const auto [a, b, c] : kFactors) {
    for (int64_t i = 0; i < plane; ++i) {
      *points++ = static_cast<int16_t>(a * taps[i] + b * taps[plane + i] + c * taps[2 * plane + i]);
    }
  }
}

class SquaresStep final : public HostStep {
 public:
  SquaresStep(const Job& job, KernelChoice choice, const ProductKernels& kernels)
      : choice_(std::move(choice)),
        kernels_(kernels),
        layout_(WeightLayout::dense(Blocking::none(job.conv()), job.node().input(1), kernels_)),
        conv_(layout_.conv()),
        operands_(job, layout_, cached_weights(job)),
        input_(job.node().input_id()),
        padding_(conv_.input_channels, static_cast<int8_t>(job.node().input().zero_point())),
        zeros_(widest_panel()) {
    cut_into_tasks(job.context.threads);
    for (int64_t i = 0; i < block_squares_; ++i)
      square_offsets_.push_back(i * conv_.input_channels * 2);
    info = job.group.info(job.graph, job.info("winograd F(2x2,3x3)").kernel);
    info.scratch_bytes = operands_.scratch_bytes();
    info.thread_scratch_bytes =
        input_bytes() + sum_bytes() + block_squares_ * kSquarePixels * sizeof(int64_t);
    info.scratch_threads = job.context.threads;
    info.multiply_adds = conv_.multiply_adds();
    info.writes_with_pitch = true;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const ProductOperands::Ready ready = operands_.prepare(frame);
    crew.for_each(blocks_ * panel_groups_, [&](size_t task, int thread) {
      const auto index = static_cast<int64_t>(task);
      const Block block = block_at(index % blocks_, frame.thread_scratch(thread));
      for (int64_t i = 0; i < block.squares; ++i) take_square(block, i, frame.data<int8_t>(input_));
      const std::span<const Panel> panels = panel_group(index / blocks_);
      for (const Panel& panel : panels) multiply(block, panel, ready);
      for (const int64_t pixel : std::span(block.pixels, block.squares * kSquarePixels)) {
        if (pixel < 0) continue;
        operands_.follow_up(ready.from(pixel).epilogue, 1, panels.front().channel,
                            panels.back().channel + panels.back().channels);
      }
    });
  }

 private:
  // Some squares, counted row by row through all images, and their place in a thread's scratch.
  struct Block {
    int64_t first;
    int64_t squares;
    int16_t* inputs;  // [point][square][channel], as are the sums
    int32_t* sums;
    int64_t* pixels;
  };

  int64_t widest_panel() const { return layout_.panels().front().width; }
  int64_t plane_of(const Panel& panel) const { return conv_.input_channels * panel.width; }
  // The transformed panels follow the sums of the weights.
  size_t bytes_before(int64_t channel) const {
    const size_t sums = round_up(conv_.output_channels * sizeof(int32_t), kAlignment);
    return sums + kSquarePoints * conv_.input_channels * round_up(channel, kernels_.lanes) * 2;
  }

  // An odd number of cache lines from point to point, so that a square's fall into different sets.
  static int64_t plane_bytes(int64_t bytes) {
    return (divide_up(bytes, kAlignment) | 1) * kAlignment;
  }
  int64_t input_stride() const {
    return plane_bytes(block_squares_ * conv_.input_channels * 2) / 2;
  }
  int64_t sum_stride() const { return plane_bytes(block_squares_ * widest_panel() * 4) / 4; }
  size_t input_bytes() const { return kSquarePoints * input_stride() * sizeof(int16_t); }
  size_t sum_bytes() const { return kSquarePoints * sum_stride() * sizeof(int32_t); }

  std::shared_ptr<const SharedBytes> cached_weights(const Job& job) const {
    const Tensor& weights = job.node().input(1);
    return job.packed(weights, "squares of " + layout_.name(), bytes_before(conv_.output_channels),
                      [&](std::byte* to) { transform_weights(weights.constant.data(), to); });
  }

  // Each panel is packed as for a direct product, which leaves the taps in planes.
  void transform_weights(const std::byte* weights, std::byte* to) const {
    const int64_t largest = plane_of(layout_.panels().front());
    std::vector<int16_t> taps(kFilterTaps * largest);
    std::vector<int16_t> rows(12 * largest);
    for (const Panel& panel : layout_.panels()) {
      layout_.pack_panel(panel, weights, reinterpret_cast<std::byte*>(taps.data()),
                         reinterpret_cast<int32_t*>(to) + panel.channel);
      const int64_t plane = plane_of(panel);
      auto* points = reinterpret_cast<int16_t*>(to + bytes_before(panel.channel));
      taps_to_points(taps.data(), 3 * plane, rows.data());
      for (int64_t row = 0; row < 4; ++row)
        taps_to_points(&rows[3 * row * plane], plane, points + 4 * row * plane);
    }
  }

  // A block should stay in the second-level cache. Each thread should see only its share of
  // whichever is larger, the weights or the squares.
  void cut_into_tasks(int64_t threads) {
    constexpr int64_t kBlockBytes = 192 << 10;
    constexpr int64_t kStrip = 4;  // the squares that the kernel takes at once
    const int64_t squares = squares_in(conv_);
    const int64_t square_bytes = kSquarePoints * (conv_.input_channels * 2 + widest_panel() * 4);
    const int64_t for_cache =
        divide_up(squares, std::max(kBlockBytes / square_bytes, 2 * kFewestSquares));
    panel_groups_ =
        conv_.output_channels > squares ? std::gcd(std::ssize(layout_.panels()), threads) : 1;
    block_squares_ =
        round_up(divide_up(squares, round_up(for_cache, threads / panel_groups_)), kStrip);
    blocks_ = divide_up(squares, block_squares_);
  }

  Block block_at(int64_t index, std::byte* scratch) const {
    const int64_t first = index * block_squares_;
    return {first, std::min(block_squares_, squares_in(conv_) - first),
            reinterpret_cast<int16_t*>(scratch),
            reinterpret_cast<int32_t*>(scratch + input_bytes()),
            reinterpret_cast<int64_t*>(scratch + input_bytes() + sum_bytes())};
  }

  std::span<const Panel> panel_group(int64_t index) const {
    const size_t count = layout_.panels().size() / panel_groups_;
    return std::span(layout_.panels()).subspan(index * count, count);
  }

  // Transforms its inputs, and notes where its outputs go.
  void take_square(const Block& block, int64_t i, const int8_t* input) const {
    const SlidingAxis& height = conv_.height;
    const SlidingAxis& width = conv_.width;
    const int64_t line = (block.first + i) / squares_along(width);
    const int64_t image = line / squares_along(height);
    const int64_t top = line % squares_along(height) * 2;
    const int64_t left = (block.first + i) % squares_along(width) * 2;
    std::array<const int8_t*, kSquarePoints> pixels{};
    for (int64_t point = 0; point < kSquarePoints; ++point) {
      const int64_t y = height.source(top, point / 4);
      const int64_t x = width.source(left, point % 4);
      const bool is_inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
      pixels[point] =
          is_inside ? input + ((image * height.input + y) * width.input + x) * conv_.input_channels
                    : padding_.data();
    }
    kernels_.transform_square(pixels.data(), conv_.input_channels,
                              block.inputs + i * conv_.input_channels, input_stride());
    for (int64_t pixel = 0; pixel < kSquarePixels; ++pixel) {
      const int64_t y = top + pixel / 2;
      const int64_t x = left + pixel % 2;
      block.pixels[i * kSquarePixels + pixel] = y < height.output && x < width.output
                                                    ? (image * height.output + y) * width.output + x
                                                    : -1;
    }
  }

  void multiply(const Block& block, const Panel& panel, const ProductOperands::Ready& ready) const {
    static constexpr int64_t kOnlySegment = 0;
    ProductArgs args{.pixel_offsets = square_offsets_.data(),
                     .pixels = block.squares,
                     .segment_offsets = &kOnlySegment,
                     .segments = 1,
                     .words = conv_.input_channels / 2,
                     .channels = panel.width,
                     .epilogue = {.initial = zeros_.data(), .output_stride = panel.width}};
    const auto* planes =
        reinterpret_cast<const int16_t*>(ready.weights + bytes_before(panel.channel));
    for (int64_t point = 0; point < kSquarePoints; ++point) {
      args.input = reinterpret_cast<const std::byte*>(block.inputs + point * input_stride());
      args.panel = planes + point * plane_of(panel);
      args.epilogue.output = block.sums + point * sum_stride();
      kernels_.sums(args);
    }
    kernels_.finish_squares({block.sums, sum_stride(), panel.width, block.pixels, block.squares,
                             panel.channel, panel.channels},
                            ready.epilogue);
  }

  KernelChoice choice_;
  const ProductKernels& kernels_;
  WeightLayout layout_;
  const ConvGeometry& conv_;
  ProductOperands operands_;
  TensorId input_;
  std::vector<int8_t> padding_;  // one pixel
  std::vector<int32_t> zeros_;
  int64_t blocks_ = 1;
  int64_t block_squares_ = 0;
  int64_t panel_groups_ = 1;
  std::vector<int64_t> square_offsets_;
};

}  // namespace

std::unique_ptr<Step> integer_winograd_product(const Job& job) {
  const Node node = job.node();
  const ConvGeometry conv = job.conv();
  const ProductKernels& kernels = job.products(conv.output_channels);
  if (!job.may_use_winograd || !job.is_quantized() || kernels.transform_square == nullptr ||
      !node.input(1).is_constant() || !suits_squares(conv)) {
    return nullptr;
  }
  KernelChoice choice = KernelChoice::of(job, conv);
  if (choice.has_long_runs) return nullptr;
  return std::make_unique<SquaresStep>(job, std::move(choice), kernels);
}

}  // namespace plait::cpu
