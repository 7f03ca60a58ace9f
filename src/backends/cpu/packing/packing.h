// Lays weights out in the order in which a micro-kernel reads them.
//
// The output channels are cut into panels a few vectors wide. Within a panel, the weights that meet
// one word of input lie side by side: [segment][word][channel][depth]. Unused places hold zero.
// A kernel may then reorder each segment further, or add notes of its own after each panel. A
// gathered product (kernels/gathered/table.h) converts each panel as a whole.
#pragma once

#include <span>
#include <vector>

#include "backends/cpu/kernels/gathered/table.h"
#include "backends/cpu/packing/blocking.h"

namespace plait::cpu {

// Depends on the weights and the kernels, but on no input shape.
class WeightLayout {
 public:
  // A gathered form must suit these kernels, and needs constant weights and a single group.
  static WeightLayout dense(const Blocking& blocking, const Tensor& weights,
                            const ProductKernels& kernels,
                            const GatheredKernels* gathered = nullptr);
  // Its segments are the window's columns, and their words span the rows and a group's inputs.
  static WeightLayout depthwise(const ConvGeometry& conv, const Tensor& weights,
                                const ProductKernels& kernels, int depth);
  // Whether packing with depth 4 leaves the weights a zero point.
  static bool keeps_zero_points(const Tensor& weights);

  const ConvGeometry& conv() const { return blocking_.conv; }
  // The channel of the stored weights, and so of the bias and the scales.
  int64_t stored_channel(int64_t channel) const { return channel % blocking_.stored_channels(); }

  // 1 for float32, 2 for int16 less the zero point, 4 for int8 that still has its zero point.
  int depth() const { return depth_; }
  int lanes() const { return lanes_; }
  // What a real zero of the input is in the words that these weights meet.
  int32_t zero_in_words(int32_t zero_point) const { return zero_point + input_offset_; }
  // A segment is a run of taps whose inputs are adjacent in memory.
  int64_t segment_taps() const { return segment_taps_; }
  int64_t segments() const { return conv().taps() / segment_taps_; }
  int64_t segment_length() const { return segment_taps_ * conv().group_inputs(); }
  int64_t words() const { return divide_up(segment_length(), depth_); }
  const std::vector<Panel>& panels() const { return panels_; }
  // Null for the ordinary product.
  const GatheredKernels* gathered() const { return gathered_; }
  int64_t gathered_words() const {
    return round_up<int64_t>(segments() * words(), gathered_->step);
  }

  size_t bytes() const { return panel_bytes_ + conv().output_channels * sizeof(int32_t); }
  size_t bytes_of(const Panel& panel) const;
  // Tells apart all layouts that could be made of the same bytes.
  std::string name() const;

  void pack(const std::byte* weights, std::byte* packed) const;
  // One panel and its channels' sums, to places of the caller's choice.
  void pack_panel(const Panel& panel, const std::byte* weights, std::byte* packed,
                  int32_t* sums) const;
  // For each channel, padded by a vector. Empty unless the kernel has to correct for them.
  std::vector<int32_t> remaining_zero_points() const;
  // For each channel of quantized weights, the sum of the weights less their zero point.
  const int32_t* sums(const std::byte* packed) const {
    return reinterpret_cast<const int32_t*>(packed + panel_bytes_);
  }

 private:
  WeightLayout(const Blocking& blocking, const Tensor& weights, const ProductKernels& kernels,
               int depth, int64_t segment_taps)
      : blocking_(blocking),
        weights_(&weights),
        lanes_(kernels.lanes),
        depth_(depth),
        input_offset_(depth == 4 ? kernels.input_offset : 0),
        segment_taps_(segment_taps) {}

  // What packing with depth 4 subtracts from each weight, and so from its zero point.
  static int32_t signing_offset(const Tensor& weights) {
    return weights.dtype == DType::u8 ? 128 : 0;
  }

  void add_panels(int64_t group, int64_t channels, int widest);
  bool has_contiguous_segments() const;
  bool has_contiguous_channels() const;
  // What packing subtracts from each integer weight of a channel.
  int32_t offset_of(int64_t stored_channel) const;
  float scale_of(int64_t stored_channel) const;
  int32_t less_zero_points(uint32_t sum, int64_t channel) const;

  void fill_rows(const Panel& panel, int64_t begin, int64_t end, const std::byte* weights,
                 std::byte* packed, int32_t* sums) const;
  void fill_channels(const Panel& panel, const std::byte* weights, std::byte* packed,
                     int32_t* sums) const;
  void finish_panel(const Panel& panel, std::byte* packed) const;
  void pack_plain(std::span<const Panel> panels, const std::byte* weights, std::byte* packed,
                  int32_t* sums) const;
  void pack_gathered(const std::byte* weights, std::byte* packed, int32_t* sums) const;
  template <class Visitor>
  void with_types(const std::byte* weights, std::byte* packed, const Visitor& visitor) const;
  template <class Stored, class Packed>
  void pack_rows(const Panel& panel, int64_t begin, int64_t end, const Stored* weights,
                 Packed* packed, int32_t* sums) const;
  template <class Stored, class Packed>
  void pack_four_channels(const Panel& panel, int64_t lane, const Stored* weights, int32_t* words,
                          int32_t* sums) const;
  template <class Stored>
  void gather(const Stored* weights, int64_t channel, int64_t segment, int64_t begin,
              std::span<Stored> to) const;

  Blocking blocking_;
  const Tensor* weights_;
  int lanes_;
  int depth_;
  int32_t input_offset_;
  ProductKernels::Arrange arrange_ = nullptr;
  ProductKernels::PlanRuns plan_runs_ = nullptr;
  const GatheredKernels* gathered_ = nullptr;
  int64_t segment_taps_;
  std::vector<Panel> panels_;
  size_t panel_bytes_ = 0;
};

}  // namespace plait::cpu
