// The driver for a cubic or antialiased resize of an image. Each output row is two passes: input
// rows are blended into one, and then its pixels.

#include "backends/cpu/drivers/drivers.h"
#include "backends/host/blending.h"

namespace plait::cpu {
namespace {

// The taps of every output position along one axis.
class AxisFilter {
 public:
  // `stride` is the input's along it.
  AxisFilter(const Interpolate& op, const Interpolate::Axis& axis, int64_t stride, const Job& job)
      : op_(op), axis_(axis), stride_(stride), firsts_(axis.output + 1, job.context.memory) {
    for (int64_t at = 0; at < axis.output; ++at) {
      firsts_[at + 1] = firsts_[at];
      for_each_tap(at, [&](int64_t /*offset*/, double /*weight*/) { ++firsts_[at + 1]; });
      if (firsts_[at + 1] == firsts_[at]) ++firsts_[at + 1];
    }
    taps_ = {static_cast<size_t>(firsts_.back()), job.context.memory};
    for (int64_t at = 0; at < axis.output; ++at) list_taps(at);
  }

  int64_t taps() const { return firsts_.back(); }
  WeighArgs args(int64_t first, int64_t positions) const {
    return {taps_.data(), firsts_.data() + first, positions, stride_};
  }

  // The plain sum of `value_at(offset)`.
  double blend(int64_t position, FunctionRef<double(int64_t)> value_at) const {
    double sum = 0;
    double weights = 0;
    for_each_tap(position, [&](int64_t offset, double weight) {
      sum += weight * value_at(offset);
      weights += weight;
    });
    return sum / weights;
  }

 private:
  void for_each_tap(int64_t position, FunctionRef<void(int64_t, double)> visit) const {
    if (axis_.is_unchanged()) return visit(position * stride_, 1);
    for_each_resizing_tap(op_, axis_, op_.source(axis_, position),
                          [&](int64_t at, double weight) { visit(at * stride_, weight); });
  }

  void list_taps(int64_t position) {
    double total = 0;
    for_each_tap(position, [&](int64_t /*offset*/, double weight) { total += weight; });
    Tap* next = &taps_[firsts_[position]];
    *next = {0, NAN};  // the mean of no taps
    for_each_tap(position, [&](int64_t offset, double weight) {
      *next++ = {static_cast<int32_t>(offset), static_cast<float>(weight / total)};
    });
  }

  Interpolate op_;
  Interpolate::Axis axis_;
  int64_t stride_;
  StepTable<int64_t> firsts_;
  StepTable<Tap> taps_;
};

class FilteredResizeStep final : public HostStep {
 public:
  FilteredResizeStep(const Interpolate& op, const Interpolate::Axes& axes, const Job& job)
      : node_(job.node()),
        kernels_(*job.set.sampling),
        to_(node_.output().shape),
        image_floats_(product(node_.input().shape, 1)),
        row_floats_(product(node_.input().shape, 2)),
        rows_(op, axes[1], row_floats_, job),
        columns_(op, axes[2], to_[3], job),
        split_(to_[0] * to_[1], cycles(job.kernels.lanes), job.context.threads) {
    info = job.info("filtered resize");
    job.give_thread_scratch(info, split_, row_floats_ * sizeof(float));
  }

  void run(const Frame& frame, Crew& crew) const override {
    split_.run(crew, [&](int64_t begin, int64_t end, int thread) {
      auto* const blended = reinterpret_cast<float*>(frame.thread_scratch(thread));
      for (int64_t row = begin; row < end; ++row) {
        const float* image = frame.data<float>(node_.input_id()) + row / to_[1] * image_floats_;
        float* output = frame.data<float>(node_.output_id()) + row * to_[2] * to_[3];
        kernels_.weigh(rows_.args(row % to_[1], 1), image, blended);
        if (!kernels_.weigh(columns_.args(0, to_[2]), blended, output))
          mend(image, row % to_[1], output);
      }
    });
  }

 private:
  int64_t cycles(int64_t lanes) const {
    return to_[0] * (rows_.taps() * divide_up(row_floats_, lanes) +
                     to_[1] * columns_.taps() * divide_up(to_[3], lanes));
  }

  void mend(const float* image, int64_t row, float* output) const {
    for (int64_t i = 0; i < to_[2] * to_[3]; ++i) {
      if (std::isfinite(output[i])) continue;
      output[i] = static_cast<float>(rows_.blend(row, [&](int64_t above) {
        const float* channel = image + above + i % to_[3];
        return columns_.blend(i / to_[3], [&](int64_t before) { return double{channel[before]}; });
      }));
    }
  }

  Node node_;
  const SamplingKernels& kernels_;
  Shape to_;
  int64_t image_floats_;  // these two are of the input
  int64_t row_floats_;
  AxisFilter rows_;
  AxisFilter columns_;
  Split split_;
};

}  // namespace

std::unique_ptr<Step> filtered_resize(const Interpolate& op, const Job& job) {
  return std::make_unique<FilteredResizeStep>(op, op.axes(job.node()), job);
}

}  // namespace plait::cpu
