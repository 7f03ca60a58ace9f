// The drivers for the gradients through a max pool and a clamp.

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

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
