// The driver for depthwise convolutions: output rows, shared among the threads.

#include "backends/cpu/drivers.h"
#include "backends/cpu/product_operands.h"

namespace plait::cpu {
namespace {

class DepthwiseStep final : public HostStep {
 public:
  DepthwiseStep(const ConvGeometry& conv, Activation activation, const Job& job)
      : conv_(conv),
        kernel_(job.typed().depthwise),
        lanes_(job.kernels.lanes),
        input_(job.node().input_id()),
        element_bytes_(size_of(job.node().input().dtype)),
        zero_point_(job.node().input().zero_point()),
        operands_(job, WeightLayout::depthwise(conv, job.node(), job.kernels), activation, 0),
        rows_(job.split(conv.batch * conv.height.output, conv.multiply_adds())) {
    info = job.group.info(job.graph, job.info("depthwise").kernel);
    info.scratch_bytes = operands_.scratch_bytes();
    info.multiply_adds = conv.multiply_adds();
    info.writes_with_pitch = true;
  }

  void run(const Frame& frame, Crew& crew) const override {
    const ProductOperands::Ready ready = operands_.prepare(frame);
    rows_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row) run_row(row, frame.data(input_), ready);
    });
  }

 private:
  void run_row(int64_t row, const std::byte* input, const ProductOperands::Ready& ready) const {
    const SlidingAxis& height = conv_.height;
    const SlidingAxis& width = conv_.width;
    const int64_t y = row % height.output;
    const int64_t first_tap = height.first_tap(y);
    const int64_t rows = height.end_tap(y) - first_tap;
    const int64_t row_elements = width.input * conv_.input_channels;
    const int64_t source = row / height.output * height.input + height.source(y, first_tap);
    kernel_({.input = rows > 0 ? input + source * row_elements * element_bytes_ : nullptr,
             .rows = rows,
             .row_stride = row_elements * height.dilation,
             .input_width = width.input,
             .output_width = width.output,
             .channels = conv_.input_channels,
             .size = width.size,
             .stride = width.stride,
             .dilation = width.dilation,
             .pad = width.pad,
             .input_zero_point = zero_point_,
             .weights = ready.weights + first_tap * width.size * lanes_ * sizeof(int32_t),
             .taps = conv_.taps(),
             .epilogue = advanced(ready.epilogue, row * width.output, element_bytes_)});
  }

  ConvGeometry conv_;
  void (*kernel_)(const DepthwiseArgs&);
  int lanes_;
  TensorId input_;
  size_t element_bytes_;
  int32_t zero_point_;
  ProductOperands operands_;
  Split rows_;
};

}  // namespace

std::unique_ptr<Step> depthwise_product(const ConvGeometry& conv, Activation activation,
                                        const Job& job) {
  return std::make_unique<DepthwiseStep>(conv, activation, job);
}

}  // namespace plait::cpu
