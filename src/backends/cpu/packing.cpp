#include "backends/cpu/packing.h"

#include <cstring>

namespace plait::cpu {
namespace {

constexpr size_t kWordBytes = 4;

}  // namespace

WeightLayout WeightLayout::dense(const ConvGeometry& conv, const Tensor& weights,
                                 const Kernels& kernels) {
  const bool rows_are_contiguous = conv.groups == 1 && conv.width.dilation == 1;
  WeightLayout layout(conv, weights, weights.is_quantized() ? kernels.dot_depth : 1,
                      rows_are_contiguous ? conv.width.size : 1);
  for (int64_t group = 0; group < conv.groups; ++group) {
    layout.add_panels(group, conv.group_outputs(), kernels.lanes, kernels.panel_vectors);
  }
  return layout;
}

WeightLayout WeightLayout::depthwise(const ConvGeometry& conv, const Tensor& weights,
                                     const Kernels& kernels) {
  WeightLayout layout(conv, weights, weights.is_quantized() ? 2 : 1, 1);
  layout.add_panels(0, conv.output_channels, kernels.lanes, 1);
  return layout;
}

// Panels of nearly equal width, since a narrow last one would make poor use of the registers.
void WeightLayout::add_panels(int64_t group, int64_t channels, int lanes, int widest) {
  const int64_t end = (group + 1) * channels;
  int64_t channel = group * channels;
  int64_t vectors = divide_up(channels, lanes);
  for (int64_t left = divide_up(vectors, widest); left > 0; --left) {
    const int64_t width = divide_up(vectors, left) * lanes;
    panels_.push_back({channel, std::min(width, end - channel), group, width, panel_bytes_});
    panel_bytes_ += segments() * words() * width * kWordBytes;
    channel += width;
    vectors -= width / lanes;
  }
}

std::string WeightLayout::name() const {
  return format("cpu {} {} {} {} {} {} {} {}", *weights_, conv_.filter.output, conv_.groups, depth_,
                segment_taps_, panels_.size(), panel_bytes_,
                join(weights_->quantization.zero_points));
}

template <class Stored, class Packed>
void WeightLayout::pack_as(const Stored* weights, std::byte* packed) const {
  constexpr int64_t kDepth = kWordBytes / sizeof(Packed);
  const FilterStrides strides = conv_.filter;
  const int64_t inputs = conv_.group_inputs();
  auto* sums = const_cast<int32_t*>(this->sums(packed));
  for (const Panel& panel : panels_) {
    const int64_t word_stride = panel.width * kDepth;
    std::memset(packed + panel.offset, 0, segments() * words() * panel.width * kWordBytes);
    for (int64_t lane = 0; lane < panel.channels; ++lane) {
      const int64_t channel = panel.channel + lane;
      const int32_t zero_point = weights_->quantization.zero_point(channel);
      const int32_t offset = kDepth == 4 ? signing_offset(*weights_) : zero_point;
      Packed* column = reinterpret_cast<Packed*>(packed + panel.offset) + lane * kDepth;
      uint32_t sum = 0;
      for (int64_t tap = 0; tap < conv_.taps(); ++tap) {
        // Taps are evenly spaced in both filter layouts.
        const Stored* from = weights + channel * strides.output + tap * strides.column;
        size_t place = tap / segment_taps_ * words() * kDepth + tap % segment_taps_ * inputs;
        for (int64_t input = 0; input < inputs; ++input, ++place, from += strides.input) {
          Packed& to = column[place / kDepth * word_stride + place % kDepth];
          if constexpr (kDepth == 1) {
            to = *from;
          } else {
            to = static_cast<Packed>(*from - offset);
            sum += *from - zero_point;
          }
        }
      }
      sums[channel] = static_cast<int32_t>(sum);
    }
  }
}

void WeightLayout::pack(const std::byte* weights, std::byte* packed) const {
  with_type(weights_->dtype, [&]<class Stored>() {
    const auto* stored = reinterpret_cast<const Stored*>(weights);
    if constexpr (std::is_same_v<Stored, float> || std::is_same_v<Stored, Half>) {
      pack_as<Stored, float>(stored, packed);
    } else if constexpr (std::is_integral_v<Stored> && sizeof(Stored) == 1) {
      depth_ == 4 ? pack_as<Stored, int8_t>(stored, packed)
                  : pack_as<Stored, int16_t>(stored, packed);
    }
  });
}

}  // namespace plait::cpu
