// The driver for a filter's gradient, as a matrix of a window's elements by the output channels.
//
// A work item is a block of that matrix, summed over one share of the pixels. There are several
// shares only if the threads would lack work. The later ones are summed in scratch, and are then
// added in order.

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// Neighbouring pixels of dy, and where the window of each begins in x.
struct PixelRun {
  struct Corner {
    int64_t image;  // its first row, counting on through the batch
    int64_t row;
    int64_t column;
  };

  PixelRun(const ConvGeometry& conv, int64_t begin, int64_t end)
      : first(begin), count(end - begin) {
    const Shape pixels{conv.batch, conv.height.output, conv.width.output};
    Coordinates at = position_of(begin, pixels);
    for (int64_t i = 0; i < count; ++i, advance(at, pixels)) {
      corners[i] = {at[0] * conv.height.input, conv.height.source(at[1], 0),
                    conv.width.source(at[2], 0)};
    }
  }

  int64_t first;
  int64_t count;
  std::array<Corner, kGradientPixels> corners;
};

class FilterGradientStep final : public HostStep {
 public:
  FilterGradientStep(const FilterGradient& op, const Job& job)
      : node_(job.node()),
        conv_(op.geometry(node_)),
        kernels_(*job.set.gradients),
        is_depthwise_(conv_.is_depthwise() && conv_.groups > 1),
        inputs_(conv_.taps() * conv_.group_inputs()),
        outputs_(is_depthwise_ ? conv_.output_channels : conv_.group_outputs()),
        input_block_(is_depthwise_ ? inputs_ : kGradientChannels),
        blocks_{is_depthwise_ ? 1 : conv_.groups, divide_up(inputs_, input_block_),
                divide_up<int64_t>(outputs_, kGradientChannels)},
        shares_(shares_for(job.context.threads)),
        items_(job.split(shares_ * product(blocks_), conv_.multiply_adds())),
        totals_(job.split(node_.output().elements(), shares_ * node_.output().elements())) {
    info = job.info(is_depthwise_ ? "depthwise filter gradient" : "filter gradient");
    info.multiply_adds = conv_.multiply_adds();
    info.scratch_bytes = (shares_ - 1) * node_.output().bytes();
    job.give_thread_scratch(info, items_, is_depthwise_ ? 0 : 2 * kStagedFloats * sizeof(float));
  }

  void run(const Frame& frame, Crew& crew) const override {
    items_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t item = begin; item < end; ++item) run_item(item, frame, crew, thread);
    });
    if (shares_ == 1) return;
    totals_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      float* const total = sums_of(0, frame);
      for (int64_t share = 1; share < shares_; ++share) {
        std::transform(total + begin, total + end, sums_of(share, frame) + begin, total + begin,
                       std::plus<>());
      }
    });
  }

 private:
  static constexpr int64_t kStagedFloats = int64_t{kGradientPixels} * kGradientPitch;

  struct Block {
    const float* x;   // at its group's first channel, or if depthwise at its own
    const float* dy;  // at its first channel
    int64_t first_input;
    int64_t inputs;
    int64_t outputs;
    float* sums;
  };

  int64_t shares_for(int threads) const {
    constexpr int64_t kItemsPerThread = 4;
    const int64_t wanted = divide_up(threads * kItemsPerThread, product(blocks_));
    return std::clamp<int64_t>(conv_.output_pixels() / kGradientPixels, 1,
                               std::min<int64_t>(wanted, threads));
  }

  float* sums_of(int64_t share, const Frame& frame) const {
    if (share == 0) return frame.data<float>(node_.output_id());
    return reinterpret_cast<float*>(frame.scratch().host) + (share - 1) * node_.output().elements();
  }

  Block block_of(int64_t item, const Frame& frame) const {
    const Coordinates at = position_of(item % product(blocks_), blocks_);
    const int64_t input = at[1] * input_block_;
    const int64_t output = at[0] * outputs_ + at[2] * kGradientChannels;
    return {frame.data<float>(node_.input_id(0)) +
                (is_depthwise_ ? output : at[0] * conv_.group_inputs()),
            frame.data<float>(node_.input_id(1)) + output,
            input,
            std::min(input_block_, inputs_ - input),
            std::min<int64_t>(kGradientChannels, outputs_ - at[2] * kGradientChannels),
            sums_of(item / product(blocks_), frame) + input * conv_.output_channels + output};
  }

  void run_item(int64_t item, const Frame& frame, const Crew& crew, int thread) const {
    const Block block = block_of(item, frame);
    for (int64_t input = 0; input < block.inputs; ++input) {
      std::fill_n(block.sums + input * conv_.output_channels, block.outputs, 0);
    }
    const int64_t share = item / product(blocks_);
    const int64_t begin = conv_.output_pixels() * share / shares_;
    const int64_t pixels = conv_.output_pixels() * (share + 1) / shares_ - begin;
    const int64_t runs = divide_up<int64_t>(pixels, kGradientPixels);
    for (int64_t i = 0; i < runs; ++i) {
      crew.cancellation().throw_if_due();
      const PixelRun run(conv_, begin + pixels * i / runs, begin + pixels * (i + 1) / runs);
      is_depthwise_ ? add_depthwise(block, run)
                    : add_dense(block, run, reinterpret_cast<float*>(frame.thread_scratch(thread)));
    }
  }

  // Both sides are staged, since a tile would read them too far apart to be cached or prefetched.
  void add_dense(const Block& block, const PixelRun& run, float* x) const {
    float* const dy = x + kStagedFloats;
    const int64_t idle_lanes = round_up<int64_t>(block.outputs, 16) - block.outputs;
    for (int64_t i = 0; i < run.count; ++i) {
      const float* const from = block.dy + (run.first + i) * conv_.output_channels;
      std::fill_n(std::copy_n(from, block.outputs, dy + i * kGradientPitch), idle_lanes, 0);
    }
    for (int64_t staged = 0; staged < block.inputs;) staged += stage(block, run, staged, x);
    kernels_.add_outer_products(
        {x, dy, run.count, block.inputs, block.outputs, block.sums, conv_.output_channels});
  }

  // Copies as many of each window's next elements as lie together in x, and returns their number.
  int64_t stage(const Block& block, const PixelRun& run, int64_t staged, float* x) const {
    const int64_t channels = conv_.input_channels;
    const int64_t element = block.first_input + staged;
    const int64_t tap = element / conv_.group_inputs();
    const bool joins_taps = conv_.groups == 1 && conv_.width.dilation == 1;
    const int64_t together = conv_.group_inputs() * (joins_taps ? conv_.width.size : 1);
    const int64_t length = std::min(together - element % together, block.inputs - staged);
    const int64_t down = tap / conv_.width.size * conv_.height.dilation;
    const int64_t along =
        tap % conv_.width.size * conv_.width.dilation * channels + element % conv_.group_inputs();
    const int64_t line = conv_.width.input * channels;
    for (int64_t i = 0; i < run.count; ++i) {
      const auto [image, top, left] = run.corners[i];
      const int64_t start = left * channels + along;
      const int64_t begin = std::max<int64_t>(start, 0);
      const bool is_inside = top + down >= 0 && top + down < conv_.height.input;
      const int64_t count = is_inside ? std::min(start + length, line) - begin : 0;
      float* const to = x + i * kGradientPitch + staged;
      if (count < length) std::fill_n(to, length, 0);
      if (count > 0) {
        std::copy_n(block.x + (image + top + down) * line + begin, count, to + (begin - start));
      }
    }
    return length;
  }

  void add_depthwise(const Block& block, const PixelRun& run) const {
    static constexpr std::array<float, kGradientChannels> kPadding{};
    const int64_t channels = conv_.output_channels;
    const float* sources[kGradientPixels][kGradientTaps];
    for (int64_t first = 0; first < conv_.taps(); first += kGradientTaps) {
      for (int64_t k = 0; k < kGradientTaps; ++k) {
        const int64_t down = (first + k) / conv_.width.size * conv_.height.dilation;
        const int64_t along = (first + k) % conv_.width.size * conv_.width.dilation;
        for (int64_t i = 0; i < run.count; ++i) {
          const int64_t row = run.corners[i].row + down;
          const int64_t column = run.corners[i].column + along;
          const int64_t pixel = (run.corners[i].image + row) * conv_.width.input + column;
          const bool is_inside =
              row >= 0 && row < conv_.height.input && column >= 0 && column < conv_.width.input;
          sources[i][k] = is_inside ? block.x + pixel * channels : kPadding.data();
        }
      }
      kernels_.add_depthwise_products({sources, block.dy + run.first * channels, run.count,
                                       std::min<int64_t>(kGradientTaps, conv_.taps() - first),
                                       block.outputs, block.sums + first * channels, channels});
    }
  }

  Node node_;
  ConvGeometry conv_;
  const GradientKernels& kernels_;
  bool is_depthwise_;
  int64_t inputs_;   // the elements of a window, within a group
  int64_t outputs_;  // of a group; a depthwise convolution counts as one
  int64_t input_block_;
  Shape blocks_;  // the groups, then the blocks of inputs and of outputs
  int64_t shares_;
  Split items_;
  Split totals_;
};

}  // namespace

std::unique_ptr<Step> drive(const FilterGradient& op, const Job& job) {
  return std::make_unique<FilterGradientStep>(op, job);
}

}  // namespace plait::cpu
