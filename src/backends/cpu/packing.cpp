#include "backends/cpu/packing.h"

#include <cstring>

#include "backends/cpu/word_squares.h"

namespace plait::cpu {
namespace {

constexpr size_t kWordBytes = 4;

}  // namespace

WeightLayout WeightLayout::dense(const Blocking& blocking, const Tensor& weights,
                                 const ProductKernels& kernels) {
  const ConvGeometry& conv = blocking.conv;
  const bool rows_are_contiguous = conv.groups == 1 && conv.width.dilation == 1;
  WeightLayout layout(blocking, weights, kernels, kernels.depth,
                      rows_are_contiguous ? conv.width.size : 1);
  layout.arrange_ = kernels.arrange;
  for (int64_t group = 0; group < conv.groups; ++group) {
    layout.add_panels(group, conv.group_outputs(), kernels.panel_vectors);
  }
  return layout;
}

// It is packed as a filter one row high, whose input channels are the rows of the real one.
WeightLayout WeightLayout::depthwise(const ConvGeometry& conv, const Tensor& weights,
                                     const ProductKernels& kernels, int depth) {
  ConvGeometry turned = conv;
  turned.input_channels *= std::exchange(turned.height.size, 1);
  turned.filter.input = conv.filter.row;
  WeightLayout layout(Blocking::none(turned), weights, kernels, depth, 1);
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
  if (arrange_ != nullptr) name += " arranged";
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

int32_t WeightLayout::offset_of(int64_t stored_channel) const {
  return depth_ == 4 ? signing_offset(*weights_)
                     : weights_->quantization.zero_point(stored_channel);
}

float WeightLayout::scale_of(int64_t stored_channel) const {
  return weights_->is_quantized() ? weights_->quantization.scale(stored_channel) : 1.0F;
}

bool WeightLayout::has_contiguous_segments() const {
  const FilterStrides& filter = conv().filter;
  const int64_t inputs = conv().group_inputs();
  const bool is_plain =
      blocking_.pixels() == 1 && blocking_.width.per_tap == 1 && blocking_.height.per_tap == 1;
  return is_plain && filter.input == 1 &&
         (conv().taps() == 1 ||
          (filter.column == inputs && filter.row == conv().width.size * inputs));
}

// The quick way, for contiguous segments. Of the four, only `channels` may exist.
template <class Stored, class Packed>
void WeightLayout::pack_four_channels(const Stored* weights, int64_t first, int64_t channels,
                                      int32_t* column, int64_t word_stride, int32_t* sums) const {
  constexpr int64_t kStep = sizeof(Words) / sizeof(Packed);
  const int64_t length = segment_length();
  const int64_t words = this->words();
  std::array<const Stored*, kSquareSide> rows{};
  std::array<int32_t, kSquareSide> offsets{};
  std::array<float, kSquareSide> scales{};
  Words exists{};
  for (int64_t i = 0; i < kSquareSide; ++i) {
    const int64_t channel = first + std::min(i, channels - 1);
    rows[i] = weights + channel * conv().filter.output;
    offsets[i] = offset_of(channel);
    scales[i] = scale_of(channel);
    exists[i] = i < channels ? -1 : 0;
  }
  const auto words_at = [&](int64_t i, int64_t start, int64_t count) {
    if (count >= kStep) return words_of<Packed>(rows[i] + start, offsets[i], scales[i]);
    std::array<Stored, kStep> rest;
    rest.fill(static_cast<Stored>(static_cast<float>(offsets[i])));
    std::copy_n(rows[i] + start, count, rest.begin());
    return words_of<Packed>(rest.data(), offsets[i], scales[i]);
  };
  Vector<uint32_t, kSquareSide> totals{};
  for (int64_t segment = 0, end = segments(); segment < end;
       ++segment, column += words * word_stride) {
    for (int64_t word = 0, done = 0; word < words; word += kSquareSide, done += kStep) {
      const auto row = [&](int64_t i) {
        return words_at(i, segment * length + done, length - done);
      };
      const Square square = transposed({row(0), row(1), row(2), row(3)});
#pragma GCC unroll 4
      for (int64_t i = 0; i < kSquareSide; ++i) {
        const Words kept = square[i] & exists;
        if (word + i < words) std::memcpy(column + (word + i) * word_stride, &kept, sizeof kept);
        totals += word_sums<Packed>(kept);
      }
    }
  }
  for (int64_t i = 0; i < channels; ++i) {
    const int64_t left = offsets[i] - weights_->quantization.zero_point(first + i);
    sums[i] = static_cast<int32_t>(totals[i] + left * length * segments());
  }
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
  const int32_t offset = offset_of(stored);
  const float scale = scale_of(stored);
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
  const auto* stored = reinterpret_cast<const Stored*>(weights);
  const bool by_fours = has_contiguous_segments() && panel.width % kSquareSide == 0;
  if (!by_fours || panel.width - panel.channels >= kSquareSide)
    std::memset(packed, 0, bytes_of(panel));
  for (int64_t lane = 0; lane < panel.channels; lane += by_fours ? kSquareSide : 1) {
    if (by_fours) {
      pack_four_channels<Stored, Packed>(
          stored, panel.channel + lane, std::min(kSquareSide, panel.channels - lane),
          reinterpret_cast<int32_t*>(packed) + lane, panel.width, sums + lane);
    } else {
      sums[lane] =
          pack_channel(stored, panel.channel + lane,
                       reinterpret_cast<Packed*>(packed) + lane * kDepth, panel.width * kDepth);
    }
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

void WeightLayout::fill_panel(const Panel& panel, const std::byte* weights, std::byte* packed,
                              int32_t* sums) const {
  switch (weights_->dtype) {
    case DType::f32:
      if (conv().taps() > 1 || blocking_.pixels() > 1 || conv().filter.output > 1) {
        return pack_as<float, float>(panel, weights, packed, sums);
      }
      std::fill_n(sums, panel.channels, 0);
      return copy_rows(panel, weights, packed);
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

void WeightLayout::pack_panel(const Panel& panel, const std::byte* weights, std::byte* packed,
                              int32_t* sums) const {
  fill_panel(panel, weights, packed, sums);
  for (int64_t segment = 0; arrange_ != nullptr && segment < segments(); ++segment) {
    arrange_(reinterpret_cast<int32_t*>(packed) + segment * words() * panel.width, words(),
             panel.width);
  }
}

void WeightLayout::pack(const std::byte* weights, std::byte* packed) const {
  auto* sums = reinterpret_cast<int32_t*>(packed + panel_bytes_);
  for (const Panel& panel : panels_) {
    pack_panel(panel, weights, packed + panel.offset, sums + panel.channel);
  }
}

}  // namespace plait::cpu
