// Lays weights out in the order in which a micro-kernel reads them.
//
// The output channels are cut into panels a few vectors wide. Within a panel, the weights that meet
// one word of input lie side by side: [segment][word][channel][depth]. Unused places hold zero.
#pragma once

#include <vector>

#include "backends/cpu/kernels/table.h"
#include "graph/ops/products.h"

namespace plait::cpu {

struct Panel {
  int64_t channel;  // the first
  int64_t channels;
  int64_t group;
  int64_t width;  // `channels`, rounded up to whole vectors
  size_t offset;  // in bytes
};

// Depends on the weights and the kernels, but on no input shape.
class WeightLayout {
 public:
  static WeightLayout dense(const ConvGeometry& conv, const Tensor& weights,
                            const Kernels& kernels);
  static WeightLayout depthwise(const ConvGeometry& conv, const Tensor& weights,
                                const Kernels& kernels);

  // 1 for float32, 2 for int16 less the zero point, 4 for int8 that still has its zero point.
  int depth() const { return depth_; }
  // A segment is a run of taps whose inputs are adjacent in memory.
  int64_t segment_taps() const { return segment_taps_; }
  int64_t segments() const { return conv_.taps() / segment_taps_; }
  int64_t segment_length() const { return segment_taps_ * conv_.group_inputs(); }
  int64_t words() const { return divide_up(segment_length(), depth_); }
  const std::vector<Panel>& panels() const { return panels_; }

  size_t bytes() const { return panel_bytes_ + conv_.output_channels * sizeof(int32_t); }
  // Tells apart all layouts that could be made of the same bytes.
  std::string name() const;

  void pack(const std::byte* weights, std::byte* packed) const;
  // For each channel of quantized weights, the sum of the weights less their zero point.
  const int32_t* sums(const std::byte* packed) const {
    return reinterpret_cast<const int32_t*>(packed + panel_bytes_);
  }

 private:
  WeightLayout(const ConvGeometry& conv, const Tensor& weights, int depth, int64_t segment_taps)
      : conv_(conv), weights_(&weights), depth_(depth), segment_taps_(segment_taps) {}

  void add_panels(int64_t group, int64_t channels, int lanes, int widest);
  template <class Stored, class Packed>
  void pack_as(const Stored* weights, std::byte* packed) const;

  ConvGeometry conv_;
  const Tensor* weights_;
  int depth_;
  int64_t segment_taps_;
  std::vector<Panel> panels_;
  size_t panel_bytes_ = 0;
};

// What packing with depth 4 subtracts from each weight, and so from its zero point.
inline int32_t signing_offset(const Tensor& weights) {
  return weights.dtype == DType::u8 ? 128 : 0;
}

}  // namespace plait::cpu
