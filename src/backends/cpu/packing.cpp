#include "backends/cpu/packing.h"

#include <cstring>

namespace plait::cpu {
namespace {

constexpr size_t kWordBytes = 4;
constexpr int64_t kSquareSide = 4;

// Four rows of four, in the vectors that every target has.
void transpose_square(const float* from, int64_t from_pitch, float* to, int64_t to_pitch) {
  using Row = float __attribute__((vector_size(kSquareSide * sizeof(float))));
  Row rows[kSquareSide];
  for (int64_t i = 0; i < kSquareSide; ++i)
    std::memcpy(&rows[i], from + i * from_pitch, sizeof(Row));
  for (int64_t i = 0; i < kSquareSide; ++i) {
    const Row column{rows[0][i], rows[1][i], rows[2][i], rows[3][i]};
    std::memcpy(to + i * to_pitch, &column, sizeof column);
  }
}

}  // namespace

WeightLayout WeightLayout::dense(const Blocking& blocking, const Tensor& weights,
                                 const ProductKernels& kernels) {
  const ConvGeometry& conv = blocking.conv;
  const bool rows_are_contiguous = conv.groups == 1 && conv.width.dilation == 1;
  WeightLayout layout(blocking, weights, kernels.lanes, kernels.depth,
                      rows_are_contiguous ? conv.width.size : 1);
  for (int64_t group = 0; group < conv.groups; ++group) {
    layout.add_panels(group, conv.group_outputs(), kernels.panel_vectors);
  }
  return layout;
}

// It is packed as a filter one row high, whose input channels are the rows of the real one.
WeightLayout WeightLayout::depthwise(const ConvGeometry& conv, const Tensor& weights, int lanes,
                                     int depth) {
  ConvGeometry turned = conv;
  turned.input_channels *= std::exchange(turned.height.size, 1);
  turned.filter.input = conv.filter.row;
  WeightLayout layout(Blocking::none(turned), weights, lanes, depth, 1);
  layout.add_panels(0, conv.output_channels, 1);
  return layout;
}

bool WeightLayout::keeps_zero_points(const Tensor& weights) {
  const auto remains = [&](int32_t zero_point) { return zero_point != signing_offset(weights); };
  return std::ranges::any_of(weights.quantization.zero_points, remains);
}

// Panels of nearly equal width, since a narrow last one would make poor use of the registers.
void WeightLayout::add_panels(int64_t group, int64_t channels, int widest) {
  const int64_t lanes = lanes_;
  const int64_t end = (group + 1) * channels;
  int64_t channel = group * channels;
  int64_t vectors = divide_up(channels, lanes);
  for (int64_t left = divide_up(vectors, widest); left > 0; --left) {
    const int64_t width = divide_up(vectors, left) * lanes;
    panels_.push_back({channel, std::min(width, end - channel), group, width, panel_bytes_});
    panel_bytes_ += bytes_of(panels_.back());
    channel += width;
    vectors -= width / lanes;
  }
}

size_t WeightLayout::bytes_of(const Panel& panel) const {
  return segments() * words() * panel.width * kWordBytes;
}

std::string WeightLayout::name() const {
  const Quantization& quantization = weights_->quantization;
  std::string name = format("cpu {} {} {} {} {} {} {} {} {} {}", *weights_, conv().filter.output,
                            conv().filter.input, conv().groups, lanes_, depth_, segment_taps_,
                            panels_.size(), panel_bytes_, join(quantization.zero_points));
  for (const BlockAxis& axis : {blocking_.height, blocking_.width}) {
    name += format(" {} {} {}", axis.pixels, axis.per_tap, axis.per_pixel);
  }
  if (depth_ == 1) {
    name.append(reinterpret_cast<const char*>(quantization.scales.data()),
                quantization.scales.size() * sizeof(float));
  }
  return name;
}

std::vector<int32_t> WeightLayout::remaining_zero_points() const {
  if (depth_ != 4 || !keeps_zero_points(*weights_)) return {};
  const int32_t offset = signing_offset(*weights_);
  std::vector<int32_t> zero_points(conv().output_channels + kAlignment / sizeof(int32_t));
  for (int64_t channel = 0; channel < conv().output_channels; ++channel) {
    zero_points[channel] = weights_->quantization.zero_point(stored_channel(channel)) - offset;
  }
  return zero_points;
}

// One channel, whose words are `word_stride` values apart. Returns its sum.
template <class Stored, class Packed>
int32_t WeightLayout::pack_channel(const Stored* weights, int64_t channel, Packed* column,
                                   int64_t word_stride) const {
  constexpr int64_t kDepth = kWordBytes / sizeof(Packed);
  const FilterStrides strides = conv().filter;
  const int64_t inputs = conv().group_inputs();
  const int64_t stored = stored_channel(channel);
  const int64_t pixel = channel / blocking_.stored_channels();
  const int32_t zero_point = weights_->quantization.zero_point(stored);
  const int32_t offset = kDepth == 4 ? signing_offset(*weights_) : zero_point;
  const float scale = weights_->is_quantized() ? weights_->quantization.scale(stored) : 1.0F;
  const auto zero = static_cast<Stored>(static_cast<float>(zero_point));
  uint32_t sum = 0;
  for (int64_t tap = 0; tap < conv().taps(); ++tap) {
    const auto& [blocks, height, width] = blocking_;
    const int64_t y = height.stored_tap(pixel / width.pixels, tap / blocks.width.size);
    const int64_t x = width.stored_tap(pixel % width.pixels, tap % blocks.width.size);
    const bool is_stored = y >= 0 && x >= 0;
    const Stored* from =
        is_stored ? weights + stored * strides.output + y * strides.row + x * strides.column
                  : &zero;
    const int64_t step = is_stored ? strides.input : 0;
    size_t place = tap / segment_taps_ * words() * kDepth + tap % segment_taps_ * inputs;
    for (int64_t input = 0; input < inputs; ++input, ++place) {
      const Stored weight = from[input * step];
      Packed& to = column[place / kDepth * word_stride + place % kDepth];
      if constexpr (!std::is_integral_v<Stored>) {
        to = weight;
      } else if constexpr (kDepth == 1) {
        to = static_cast<float>(weight - zero_point) * scale;
      } else {
        to = static_cast<Packed>(weight - offset);
        sum += weight - zero_point;
      }
    }
  }
  return static_cast<int32_t>(sum);
}

template <class Stored, class Packed>
void WeightLayout::pack_as(const Panel& panel, const std::byte* weights, std::byte* packed,
                           int32_t* sums) const {
  constexpr int64_t kDepth = kWordBytes / sizeof(Packed);
  std::memset(packed, 0, bytes_of(panel));
  for (int64_t lane = 0; lane < panel.channels; ++lane) {
    sums[lane] =
        pack_channel(reinterpret_cast<const Stored*>(weights), panel.channel + lane,
                     reinterpret_cast<Packed*>(packed) + lane * kDepth, panel.width * kDepth);
  }
}

// A float32 matrix whose channels lie side by side already.
void WeightLayout::copy_rows(const Panel& panel, const std::byte* weights,
                             std::byte* packed) const {
  const size_t used = panel.channels * kWordBytes;
  const size_t pitch = panel.width * kWordBytes;
  const int64_t rows = words();
  for (int64_t row = 0; row < rows; ++row, packed += pitch) {
    std::memcpy(packed, weights + (row * conv().filter.input + panel.channel) * kWordBytes, used);
    if (used < pitch) std::memset(packed + used, 0, pitch - used);
  }
}

// A float32 matrix with a row for each channel.
void WeightLayout::transpose_rows(const Panel& panel, const std::byte* weights,
                                  std::byte* packed) const {
  const int64_t pitch = conv().filter.output;
  const int64_t width = panel.width;
  const int64_t depth = words();
  const float* from = reinterpret_cast<const float*>(weights) + panel.channel * pitch;
  auto* to = reinterpret_cast<float*>(packed);
  const int64_t square_lanes = panel.channels / kSquareSide * kSquareSide;
  const int64_t square_words = depth / kSquareSide * kSquareSide;
  for (int64_t word = 0; word < square_words; word += kSquareSide) {
    for (int64_t lane = 0; lane < square_lanes; lane += kSquareSide) {
      transpose_square(from + lane * pitch + word, pitch, to + word * width + lane, width);
    }
  }
  for (int64_t word = 0; word < depth; ++word) {
    for (int64_t lane = word < square_words ? square_lanes : 0; lane < width; ++lane) {
      to[word * width + lane] = lane < panel.channels ? from[lane * pitch + word] : 0;
    }
  }
}

void WeightLayout::pack_panel(const Panel& panel, const std::byte* weights, std::byte* packed,
                              int32_t* sums) const {
  switch (weights_->dtype) {
    case DType::f32:
      if (conv().taps() > 1 || blocking_.pixels() > 1 ||
          std::min(conv().filter.output, conv().filter.input) > 1) {
        return pack_as<float, float>(panel, weights, packed, sums);
      }
      std::fill_n(sums, panel.channels, 0);
      if (conv().filter.output == 1) return copy_rows(panel, weights, packed);
      return transpose_rows(panel, weights, packed);
    case DType::f16: return pack_as<Half, float>(panel, weights, packed, sums);
    case DType::u8:
      if (depth_ == 4) return pack_as<uint8_t, int8_t>(panel, weights, packed, sums);
      return pack_as<uint8_t, int16_t>(panel, weights, packed, sums);
    default:
      if (depth_ == 1) return pack_as<int8_t, float>(panel, weights, packed, sums);
      if (depth_ == 4) return pack_as<int8_t, int8_t>(panel, weights, packed, sums);
      return pack_as<int8_t, int16_t>(panel, weights, packed, sums);
  }
}

void WeightLayout::pack(const std::byte* weights, std::byte* packed) const {
  auto* sums = reinterpret_cast<int32_t*>(packed + panel_bytes_);
  for (const Panel& panel : panels_) {
    pack_panel(panel, weights, packed + panel.offset, sums + panel.channel);
  }
}

}  // namespace plait::cpu
