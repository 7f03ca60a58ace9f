// The driver for a convolution that is computed in blocks of pixels (packing/blocking.h).
//
// A block's filter has zeros where a pixel does not read the input, and zero times an infinity or a
// NaN is NaN. So the output is searched for NaN, and each one is summed again from its own window.

#include <cmath>

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/element_run.h"

namespace plait::cpu {
namespace {

class MendedStep final : public HostStep {
 public:
  MendedStep(std::unique_ptr<Step> blocks, const Blocking& blocking, const Job& job)
      : blocks_(std::move(blocks)),
        blocking_(blocking),
        node_(job.node()),
        output_(job.result()),
        kernels_(job.kernels),
        activation_(job.operation().applied_activation()),
        tail_(job),
        row_length_(blocking.width.outputs * blocking.stored_channels()),
        rows_(job.split(blocking.conv.batch * blocking.height.outputs, node_.output().elements())) {
    info = blocks_->info;
  }

  void run(const Frame& frame, Crew& crew) const override {
    static_cast<const HostStep&>(*blocks_).run(frame, crew);
    rows_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t row = begin; row < end; ++row) mend_row(row, frame);
    });
  }

 private:
  // A pixel of the output along one axis, as a block and a place in that.
  struct Place {
    Place(const BlockAxis& axis, int64_t position)
        : block((position + axis.skipped) / axis.pixels),
          pixel((position + axis.skipped) % axis.pixels) {}
    int64_t block;
    int64_t pixel;
  };

  // Rows are counted through all images.
  void mend_row(int64_t row, const Frame& frame) const {
    float* const values = frame.data<float>(output_) + row * row_length_;
    if (!std::isnan(kernels_.largest_size(values, 1, 0, row_length_))) return;
    const int64_t channels = blocking_.stored_channels();
    const int64_t image = row / blocking_.height.outputs;
    const Place down(blocking_.height, row % blocking_.height.outputs);
    for (int64_t i = 0; i < row_length_; ++i) {
      if (!std::isnan(values[i])) continue;
      const Place across(blocking_.width, i / channels);
      values[i] = activation_.apply(plain_sum(image, down, across, i % channels, frame));
      auto* const element = reinterpret_cast<std::byte*>(values + i);
      tail_.apply({element, element, 1, 1});
    }
  }

  // It stops at a NaN, so an input that is all NaN costs little.
  float plain_sum(int64_t image, Place down, Place across, int64_t channel,
                  const Frame& frame) const {
    const ConvGeometry& conv = blocking_.conv;
    double sum = node_.has_input(2) ? operand(2, channel, channel, frame) : 0;
    for (int64_t y = conv.height.first_tap(down.block); y < conv.height.end_tap(down.block); ++y) {
      const int64_t line = image * conv.height.input + conv.height.source(down.block, y);
      const int64_t row = blocking_.height.stored_tap(down.pixel, y);
      const int64_t end = row >= 0 ? conv.width.end_tap(across.block) : 0;
      for (int64_t x = conv.width.first_tap(across.block); x < end; ++x) {
        const int64_t column = blocking_.width.stored_tap(across.pixel, x);
        if (column < 0) continue;
        const int64_t pixel = line * conv.width.input + conv.width.source(across.block, x);
        const float* inputs = frame.data<float>(node_.input_id()) + pixel * conv.input_channels;
        const int64_t tap =
            channel * conv.filter.output + row * conv.filter.row + column * conv.filter.column;
        for (int64_t i = 0; i < conv.input_channels && !std::isnan(sum); ++i) {
          sum += double{inputs[i]} * operand(1, tap + i * conv.filter.input, channel, frame);
        }
      }
    }
    return static_cast<float>(sum);
  }

  // An element of the weights or the bias, in any of their forms.
  float operand(size_t input, int64_t index, int64_t channel, const Frame& frame) const {
    const Tensor& tensor = node_.input(input);
    const std::byte* data =
        tensor.is_constant() ? tensor.constant.data() : frame.data(node_.input_id(input));
    const auto stored = element_as<float>(tensor.dtype, data, index);
    if (!tensor.is_quantized()) return stored;
    const Quantization& encoding = tensor.quantization;
    return (stored - static_cast<float>(encoding.zero_point(channel))) * encoding.scale(channel);
  }

  std::unique_ptr<Step> blocks_;
  Blocking blocking_;
  Node node_;
  TensorId output_;
  const Kernels& kernels_;
  Activation activation_;
  ElementRun tail_;
  int64_t row_length_;
  Split rows_;
};

}  // namespace

std::unique_ptr<Step> blocked_product(const Blocking& blocking, const Job& job) {
  std::unique_ptr<Step> step = dense_product(blocking, job);
  if (job.is_quantized() || !blocking.has_zeros()) return step;
  return std::make_unique<MendedStep>(std::move(step), blocking, job);
}

}  // namespace plait::cpu
