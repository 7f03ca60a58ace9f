// The drivers of backpropagation's own operations.

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// A work item is a block of the filter's channels, summed over one share of the pixels. There are
// several shares only if the threads would lack work. The later ones are summed in scratch, and are
// then added in order.
class FilterGradientStep final : public HostStep {
 public:
  FilterGradientStep(const FilterGradient& op, const Job& job)
      : node_(job.node()),
        conv_(op.geometry(node_)),
        kernels_(*job.set.gradients),
        is_depthwise_(conv_.is_depthwise()),
        outputs_(is_depthwise_ ? conv_.output_channels : conv_.group_outputs()),
        blocks_{is_depthwise_ ? 1 : conv_.groups, divide_up(conv_.group_inputs(), kInputBlock),
                divide_up(outputs_, kOutputBlock)},
        shares_(shares_for(job.context.threads)),
        items_(job.split(shares_ * product(blocks_), conv_.multiply_adds())),
        totals_(job.split(node_.output().elements(), shares_ * node_.output().elements())) {
    info = job.info(is_depthwise_ ? "depthwise filter gradient" : "filter gradient");
    info.multiply_adds = conv_.multiply_adds();
    info.scratch_bytes = (shares_ - 1) * node_.output().bytes();
    job.give_thread_scratch(info, items_, kMostPixelPairs * kWidestGradientPanel * sizeof(float));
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
  // With these, a block's pixels of x and of dy stay in the second-level cache.
  static constexpr int64_t kInputBlock = 192;
  static constexpr int64_t kOutputBlock = 192;

  int64_t shares_for(int threads) const {
    constexpr int64_t kItemsPerThread = 4;
    if (threads == 1) return 1;
    const int64_t wanted = divide_up(threads * kItemsPerThread, product(blocks_));
    return std::clamp<int64_t>(conv_.output_pixels() / kMostPixelPairs, 1,
                               std::min<int64_t>(wanted, threads));
  }

  float* sums_of(int64_t share, const Frame& frame) const {
    if (share == 0) return frame.data<float>(node_.output_id());
    return reinterpret_cast<float*>(frame.scratch().host) + (share - 1) * node_.output().elements();
  }

  // At the first tap, and with no pixels yet.
  PixelPairs block_of(int64_t item, const Frame& frame) const {
    const Coordinates at = position_of(item % product(blocks_), blocks_);
    const int64_t input = at[1] * kInputBlock;
    const int64_t output = at[0] * outputs_ + at[2] * kOutputBlock;
    return {.x = frame.data<float>(node_.input_id(0)) +
                 (is_depthwise_ ? output : at[0] * conv_.group_inputs() + input),
            .dy = frame.data<float>(node_.input_id(1)) + output,
            .inputs = std::min(kInputBlock, conv_.group_inputs() - input),
            .outputs = std::min(kOutputBlock, outputs_ - at[2] * kOutputBlock),
            .sums = sums_of(item / product(blocks_), frame) + input * conv_.filter.input + output,
            .sums_stride = conv_.filter.input};
  }

  void run_item(int64_t item, const Frame& frame, const Crew& crew, int thread) const {
    const PixelPairs block = block_of(item, frame);
    for (int64_t tap = 0; tap < conv_.taps(); ++tap) {
      for (int64_t input = 0; input < block.inputs; ++input) {
        std::fill_n(block.sums + tap * conv_.filter.column + input * block.sums_stride,
                    block.outputs, 0);
      }
    }
    const int64_t share = item / product(blocks_);
    const int64_t begin = conv_.output_pixels() * share / shares_;
    const int64_t pixels = conv_.output_pixels() * (share + 1) / shares_ - begin;
    const int64_t runs = divide_up<int64_t>(pixels, kMostPixelPairs);
    for (int64_t run = 0; run < runs; ++run) {
      crew.cancellation().throw_if_due();
      add_pixels(block, begin + pixels * run / runs, begin + pixels * (run + 1) / runs,
                 reinterpret_cast<float*>(frame.thread_scratch(thread)));
    }
  }

  void add_pixels(PixelPairs pairs, int64_t begin, int64_t end, float* panel) const {
    std::array<int32_t, kMostPixelPairs> x_offsets;
    std::array<int32_t, kMostPixelPairs> dy_offsets;
    pairs.x_offsets = x_offsets.data();
    pairs.dy_offsets = dy_offsets.data();
    for (int64_t tap = 0; tap < conv_.taps(); ++tap, pairs.sums += conv_.filter.column) {
      pairs.count = 0;
      for_each_pair(tap, begin, end, [&](int64_t source, int64_t pixel) {
        x_offsets[pairs.count] = static_cast<int32_t>(source * conv_.input_channels);
        dy_offsets[pairs.count++] = static_cast<int32_t>(pixel * conv_.output_channels);
      });
      is_depthwise_ ? kernels_.add_depthwise_products(pairs)
                    : kernels_.add_outer_products(pairs, panel);
    }
  }

  // Calls `visit(pixel of x, pixel of dy)` for those of dy at which the tap is not in the padding.
  template <class Visit>
  void for_each_pair(int64_t tap, int64_t pixel, int64_t end, const Visit& visit) const {
    const SlidingAxis height = conv_.height;
    const SlidingAxis width = conv_.width;
    for (int64_t line = pixel / width.output; pixel < end; ++line) {
      const int64_t line_end = std::min(end, (line + 1) * width.output);
      const int64_t row = height.source(line % height.output, tap / width.size);
      const int64_t start = (line / height.output * height.input + row) * width.input;
      int64_t column = width.source(pixel - line * width.output, tap % width.size);
      for (; row >= 0 && row < height.input && pixel < line_end; ++pixel, column += width.stride) {
        if (column >= 0 && column < width.input) visit(start + column, pixel);
      }
      pixel = line_end;
    }
  }

  Node node_;
  ConvGeometry conv_;
  const GradientKernels& kernels_;
  bool is_depthwise_;
  int64_t outputs_;  // of a group; a depthwise convolution counts as one
  Shape blocks_;     // groups, then blocks of inputs and of outputs
  int64_t shares_;
  Split items_;
  Split totals_;
};

// Windows overlap, so a work item is some channels of a whole image.
class MaxPoolGradientStep final : public HostStep {
 public:
  MaxPoolGradientStep(const MaxPoolGradient& op, const Job& job)
      : node_(job.node()),
        pool_(op.pool.geometry(node_)),
        kernels_(*job.set.gradients),
        blocks_(divide_up(pool_.channels, kChannelBlock)),
        items_(job.split(pool_.batch * blocks_, 4 * taps() * node_.input(1).elements())) {
    info = job.info("max pool gradient");
    job.give_thread_scratch(info, items_, taps() * sizeof(int32_t));
  }

  void run(const Frame& frame, Crew& crew) const override {
    items_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t item = begin; item < end; ++item) {
        run_item(item / blocks_, item % blocks_ * kChannelBlock, frame,
                 reinterpret_cast<int32_t*>(frame.thread_scratch(thread)));
      }
    });
  }

 private:
  static constexpr int64_t kChannelBlock = 64;

  int64_t taps() const { return pool_.height.size * pool_.width.size; }

  void run_item(int64_t image, int64_t channel, const Frame& frame, int32_t* offsets) const {
    const auto& [batch, height, width, channels] = pool_;
    const int64_t start = image * height.input * width.input * channels + channel;
    PoolWindow window{.x = frame.data<float>(node_.input_id(0)) + start,
                      .dx = frame.data<float>(node_.output_id()) + start,
                      .offsets = offsets,
                      .channels = std::min(kChannelBlock, channels - channel)};
    for (int64_t pixel = 0; pixel < height.input * width.input; ++pixel) {
      std::fill_n(window.dx + pixel * channels, window.channels, 0);
    }
    const int64_t pixels = height.output * width.output;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      window.taps = list_taps(pixel / width.output, pixel % width.output, offsets);
      window.dy =
          frame.data<float>(node_.input_id(1)) + (image * pixels + pixel) * channels + channel;
      if (window.taps > 0) kernels_.add_at_maxima(window);
    }
  }

  // Those of a window that are not in the padding. Returns their number.
  int64_t list_taps(int64_t row, int64_t column, int32_t* offsets) const {
    const auto inside = [](const SlidingAxis& axis, int64_t at) {
      const int64_t first = axis.source(at, 0);
      return std::pair(std::max<int64_t>(first, 0), std::min(first + axis.size, axis.input));
    };
    const auto [top, bottom] = inside(pool_.height, row);
    const auto [left, right] = inside(pool_.width, column);
    int64_t count = 0;
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) {
        offsets[count++] = static_cast<int32_t>((y * pool_.width.input + x) * pool_.channels);
      }
    }
    return count;
  }

  Node node_;
  PoolGeometry pool_;
  const GradientKernels& kernels_;
  int64_t blocks_;
  Split items_;
};

}  // namespace

std::unique_ptr<Step> drive(const FilterGradient& op, const Job& job) {
  return std::make_unique<FilterGradientStep>(op, job);
}

std::unique_ptr<Step> drive(const MaxPoolGradient& op, const Job& job) {
  return std::make_unique<MaxPoolGradientStep>(op, job);
}

std::unique_ptr<Step> drive(const ClampGradient& op, const Job& job) {
  const Node node = job.node();
  StepInfo info = job.info("clamp gradient");
  info.overwritable = {node.input_id(1), node.input_id(0)};
  const Split items = job.split(node.output().elements(), 2 * node.output().elements());
  return make_step(std::move(info), [node, items, range = op.range, &kernels = *job.set.gradients](
                                        const Frame& frame, Crew& crew) {
    items.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      kernels.pass_within(range.min, range.max, frame.data<float>(node.input_id(0)) + begin,
                          frame.data<float>(node.input_id(1)) + begin,
                          frame.data<float>(node.output_id()) + begin, end - begin);
    });
  });
}

}  // namespace plait::cpu
