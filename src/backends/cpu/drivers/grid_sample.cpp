// The driver for GridSample. The threads share blocks of points.

#include "backends/cpu/drivers/drivers.h"
#include "backends/host/blending.h"

namespace plait::cpu {
namespace {

GridArgs grid_args(const GridSample& op, const Node& node) {
  const Shape& x = node.input().shape;
  GridArgs args{.axes = static_cast<int>(x.size() - 2),
                .axis_taps = op.kind == Interpolation::nearest  ? 1
                             : op.kind == Interpolation::linear ? 2
                                                                : 4,
                .cubic_slope = BlendFilter::kUsualSlope,
                .edge = op.beyond == GridSample::Beyond::zeros  ? GridEdge::zeros
                        : op.beyond == GridSample::Beyond::edge ? GridEdge::repeats
                                                                : GridEdge::reflects,
                .aligns_corners = op.aligns_corners,
                .channels = x[1],
                .input_stride = product(x, 2),
                .output_stride = product(node.output().shape, 2)};
  std::copy(x.begin() + 2, x.end(), args.lengths);
  return args;
}

class GridStep final : public HostStep {
 public:
  GridStep(const GridSample& op, const Job& job)
      : op_(op),
        node_(job.node()),
        kernels_(*job.set.sampling),
        args_(grid_args(op, node_)),
        block_points_(points_in_block(job.context.threads)),
        blocks_(divide_up(args_.output_stride, block_points_)),
        split_(node_.output().shape[0] * blocks_, node_.output().elements() * (taps() + 1),
               job.context.threads) {
    info = job.info("grid sample");
    job.give_thread_scratch(info, split_, block_points_ / kGridPoints * taps() * sizeof(GridTaps));
  }

  void run(const Frame& frame, Crew& crew) const override {
    split_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t block = begin; block < end; ++block) {
        sample(frame, block / blocks_, block % blocks_ * block_points_,
               frame.thread_scratch(thread));
      }
    });
  }

 private:
  int64_t taps() const { return product(Shape::filled(args_.axes, args_.axis_taps)); }

  // Each block is a pass over all channels of the input, and each channel one over the block's
  // taps.
  int64_t points_in_block(int64_t threads) const {
    constexpr int64_t kMostTaps = 64 * kGridPoints;
    const int64_t blocks = std::max(divide_up(args_.output_stride * taps(), kMostTaps),
                                    divide_up(threads, node_.output().shape[0]));
    return round_up<int64_t>(divide_up(args_.output_stride, blocks), kGridPoints);
  }

  void sample(const Frame& frame, int64_t image, int64_t point, std::byte* scratch) const {
    const int64_t all = args_.output_stride;
    const int64_t points = std::min(block_points_, all - point);
    const int64_t first = image * args_.channels * all + point;
    const bool are_finite = kernels_.sample_grid(
        args_, frame.data<float>(node_.input_id(0)) + image * args_.channels * args_.input_stride,
        frame.data<float>(node_.input_id(1)) + (image * all + point) * args_.axes, points,
        reinterpret_cast<GridTaps*>(scratch), frame.data<float>(node_.output_id()) + first);
    if (!are_finite) mend(frame, first, points);
  }

  void mend(const Frame& frame, int64_t first, int64_t points) const {
    const GridSampler plain(op_, node_, frame.data(node_.input_id(0)),
                            frame.data(node_.input_id(1)));
    auto* const output = frame.data<float>(node_.output_id());
    for (int64_t channel = 0; channel < args_.channels; ++channel, first += args_.output_stride) {
      for (int64_t i = first; i < first + points; ++i) {
        if (!std::isfinite(output[i])) output[i] = static_cast<float>(plain(i));
      }
    }
  }

  GridSample op_;
  Node node_;
  const SamplingKernels& kernels_;
  GridArgs args_;
  int64_t block_points_;
  int64_t blocks_;  // in each image
  Split split_;
};

}  // namespace

Refusal refuse(const GridSample& /*op*/, const Node& node) {
  for (const size_t i : {0, 1}) {
    if (node.input(i).dtype != DType::f32) return format("has no {} kernel", node.input(i).dtype);
  }
  return std::nullopt;
}

Refusal refuse_shapes(const GridSample& /*op*/, const Node& node) {
  const Shape& x = node.input().shape;
  const auto is_short = [](int64_t length) { return length <= kLongestGridAxis; };
  if (x.size() <= 2 + kMostGridAxes && std::all_of(x.begin() + 2, x.end(), is_short))
    return std::nullopt;
  return format("samples up to {} axes, each up to {} long", kMostGridAxes, kLongestGridAxis);
}

std::unique_ptr<Step> drive(const GridSample& op, const Job& job) {
  return std::make_unique<GridStep>(op, job);
}

}  // namespace plait::cpu
