#include "backends/cpu/packing/packing.h"

#include <cstring>

#include "backends/cpu/packing/word_writers.h"

namespace plait::cpu {
namespace {

constexpr size_t kWordBytes = 4;

}  // namespace

WeightLayout WeightLayout::dense(const Blocking& blocking, const Tensor& weights,
                                 const ProductKernels& kernels, const GatheredKernels* gathered) {
  const ConvGeometry& conv = blocking.conv;
  const bool rows_are_contiguous = conv.groups == 1 && conv.width.dilation == 1;
  WeightLayout layout(blocking, weights, kernels, kernels.depth,
                      rows_are_contiguous ? conv.width.size : 1);
  layout.arrange_ = kernels.arrange;
  layout.plan_runs_ = kernels.plan_runs;
  layout.gathered_ = gathered;
  const int widest = gathered != nullptr ? gathered->panel_vectors : kernels.panel_vectors;
  for (int64_t group = 0; group < conv.groups; ++group) {
    layout.add_panels(group, conv.group_outputs(), widest);
  }
  return layout;
}

// The filter is turned on its side. With one input in each group, the rows can pass for the input
// channels of a filter one row high, which is packed faster.
WeightLayout WeightLayout::depthwise(const ConvGeometry& conv, const Tensor& weights,
                                     const ProductKernels& kernels, int depth) {
  ConvGeometry turned = conv;
  int64_t segment_taps = 1;
  if (conv.group_inputs() == 1) {
    turned.input_channels *= std::exchange(turned.height.size, 1);
    turned.filter.input = conv.filter.row;
  } else {
    std::swap(turned.height, turned.width);
    std::swap(turned.filter.row, turned.filter.column);
    segment_taps = conv.height.size;
  }
  WeightLayout layout(Blocking::none(turned), weights, kernels, depth, segment_taps);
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
  if (gathered_ != nullptr) {
    const size_t notes = gathered_->is_scaled ? kNotesPerLane * panel.width + 1 : 0;
    return round_up(
        gathered_words() * panel.width * gathered_->weight_bytes + notes * sizeof(float),
        kAlignment);
  }
  const size_t rows = segments() * words();
  return rows * panel.width * kWordBytes + (plan_runs_ != nullptr ? round_up(rows, kAlignment) : 0);
}

std::string WeightLayout::name() const {
  const Quantization& quantization = weights_->quantization;
  std::string name =
      format("cpu {} {} {} {} {} {} {} {} {} {} {}", *weights_, conv().filter.output,
             conv().filter.row, conv().filter.input, conv().groups, lanes_, depth_, segment_taps_,
             panels_.size(), panel_bytes_, quantization.zero_points.size());
  for (const BlockAxis& axis : {blocking_.height, blocking_.width}) {
    name += format(" {} {} {}", axis.pixels, axis.per_tap, axis.per_pixel);
  }
  if (arrange_ != nullptr) name += " arranged";
  if (plan_runs_ != nullptr) name += " in runs";
  if (gathered_ != nullptr) name += format(" {} {}", gathered_->name, gathered_->step);
  // As bytes, since spelling out a number for each channel takes as long as the packing.
  const auto append = [&](const auto& items) {
    name.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof items[0]);
  };
  name += ':';
  append(quantization.zero_points);
  if (depth_ == 1) append(quantization.scales);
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

bool WeightLayout::has_contiguous_channels() const {
  return conv().taps() == 1 && blocking_.pixels() == 1 && conv().filter.output == 1;
}

// Some of one channel's weights in one segment, in the order in which they meet the input.
template <class Stored>
void WeightLayout::gather(const Stored* weights, int64_t channel, int64_t segment, int64_t begin,
                          std::span<Stored> to) const {
  const auto& [blocks, height, width] = blocking_;
  const FilterStrides strides = conv().filter;
  const int64_t inputs = conv().group_inputs();
  const int64_t stored = stored_channel(channel);
  const int64_t pixel = channel / blocking_.stored_channels();
  int64_t input = begin % inputs;
  for (int64_t tap = segment * segment_taps_ + begin / inputs; !to.empty(); ++tap, input = 0) {
    const int64_t y = height.stored_tap(pixel / width.pixels, tap / blocks.width.size);
    const int64_t x = width.stored_tap(pixel % width.pixels, tap % blocks.width.size);
    const int64_t count = std::min(inputs - input, std::ssize(to));
    if (y >= 0 && x >= 0) {
      const Stored* from = weights + stored * strides.output + y * strides.row +
                           x * strides.column + input * strides.input;
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to[i] = from[i * strides.input];
    } else {
      std::fill_n(to.begin(), count, stored_as<Stored>(weights_->quantization.zero_point(stored)));
    }
    to = to.subspan(count);
  }
}

// Four channels of a panel from `lane` on, or as many of them as exist.
template <class Stored, class Packed>
void WeightLayout::pack_four_channels(const Panel& panel, int64_t lane, const Stored* weights,
                                      int32_t* words, int32_t* sums) const {
  constexpr int64_t kChunk = 512;
  constexpr int64_t kDepth = kWordBytes / sizeof(Packed);
  const int64_t length = segment_length();
  const bool is_contiguous = has_contiguous_segments();
  ChannelSquares<Stored, Packed> squares(std::min(kSquareSide, panel.channels - lane),
                                         std::min(kSquareSide, panel.width - lane), panel.width);
  for (int64_t i = 0; i < squares.channels(); ++i) {
    const int64_t stored = stored_channel(panel.channel + lane + i);
    squares.set_encoding(i, offset_of(stored), scale_of(stored));
  }
  std::array<std::array<Stored, kChunk>, kSquareSide> gathered;
  for (int64_t segment = 0, end = segments(); segment < end; ++segment) {
    for (int64_t begin = 0; begin < length; begin += kChunk) {
      const int64_t count = std::min(kChunk, length - begin);
      const auto values_of = [&](int64_t i) -> const Stored* {
        const int64_t channel = panel.channel + lane + i;
        if (is_contiguous)
          return weights + channel * conv().filter.output + segment * length + begin;
        gather(weights, channel, segment, begin, std::span(gathered[i]).first(count));
        return gathered[i].data();
      };
      squares.write(values_of, count, words + lane);
      words += divide_up(count, kDepth) * panel.width;
    }
  }
  for (int64_t i = 0; i < squares.channels(); ++i) {
    sums[lane + i] = less_zero_points(squares.sum(i), panel.channel + lane + i);
  }
}

// Some words of a matrix whose channels lie side by side already. The first clear the sums, and
// the last complete them.
template <class Stored, class Packed>
void WeightLayout::pack_rows(const Panel& panel, int64_t begin, int64_t end, const Stored* weights,
                             Packed* packed, int32_t* sums) const {
  constexpr int64_t kDepth = kWordBytes / sizeof(Packed);
  const int64_t rows = segment_length();
  const int64_t pitch = conv().filter.input;
  RowWords<Stored, Packed> words(panel.channels, panel.width);
  for (int64_t i = 0; std::is_integral_v<Stored> && i < panel.channels; ++i) {
    words.set_encoding(i, offset_of(panel.channel + i), scale_of(panel.channel + i));
  }
  for (int64_t word = begin; word < end; ++word) {
    words.write(weights + word * kDepth * pitch + panel.channel, pitch, rows - word * kDepth,
                packed + word * panel.width * kDepth);
  }
  const bool is_last = end == this->words();
  for (int64_t i = 0; i < panel.channels; ++i) {
    const uint32_t sum = (begin == 0 ? 0 : sums[i]) + words.sum(i);
    sums[i] = is_last ? less_zero_points(sum, panel.channel + i) : static_cast<int32_t>(sum);
  }
}

// From the sum of a channel's packed weights to that of the weights less their zero point.
int32_t WeightLayout::less_zero_points(uint32_t sum, int64_t channel) const {
  if (depth_ != 4) return static_cast<int32_t>(sum);
  const int64_t left =
      signing_offset(*weights_) - weights_->quantization.zero_point(stored_channel(channel));
  return static_cast<int32_t>(sum + left * conv().taps() * conv().group_inputs());
}

// Calls `visitor(weights, packed)` with pointers of the right types.
template <class Visitor>
void WeightLayout::with_types(const std::byte* weights, std::byte* packed,
                              const Visitor& visitor) const {
  const auto as = [&]<class Stored, class Packed>(Stored /*stored*/, Packed /*packed*/) {
    visitor(reinterpret_cast<const Stored*>(weights), reinterpret_cast<Packed*>(packed));
  };
  switch (weights_->dtype) {
    case DType::f32: return as(LooseFloat{}, 0.0F);
    case DType::f16: return as(Half{}, 0.0F);
    case DType::bf16: return as(BFloat16{}, 0.0F);
    case DType::u8: return depth_ == 4 ? as(uint8_t{}, int8_t{}) : as(uint8_t{}, int16_t{});
    case DType::i8:
      if (depth_ == 1) return as(int8_t{}, 0.0F);
      return depth_ == 4 ? as(int8_t{}, int8_t{}) : as(int8_t{}, int16_t{});
    default: fail_for_type(weights_->dtype);
  }
}

void WeightLayout::fill_rows(const Panel& panel, int64_t begin, int64_t end,
                             const std::byte* weights, std::byte* packed, int32_t* sums) const {
  with_types(weights, packed,
             [&](const auto* from, auto* to) { pack_rows(panel, begin, end, from, to, sums); });
}

void WeightLayout::fill_channels(const Panel& panel, const std::byte* weights, std::byte* packed,
                                 int32_t* sums) const {
  if (panel.width > round_up(panel.channels, kSquareSide)) {
    std::memset(packed, 0, segments() * words() * panel.width * kWordBytes);
  }
  with_types(weights, packed, [&]<class Stored, class Packed>(const Stored* from, Packed* to) {
    for (int64_t lane = 0; lane < panel.channels; lane += kSquareSide) {
      pack_four_channels<Stored, Packed>(panel, lane, from, reinterpret_cast<int32_t*>(to), sums);
    }
  });
}

// What the kernel wants done with a panel that has been filled.
void WeightLayout::finish_panel(const Panel& panel, std::byte* packed) const {
  auto* rows = reinterpret_cast<int32_t*>(packed);
  const int64_t segment_words = words() * panel.width;
  for (int64_t segment = 0; arrange_ != nullptr && segment < segments(); ++segment) {
    arrange_(rows + segment * segment_words, words(), panel.width);
  }
  if (plan_runs_ == nullptr) return;
  plan_runs_(rows, segments(), words(), panel.width,
             reinterpret_cast<uint8_t*>(rows + segments() * segment_words));
}

void WeightLayout::pack_panel(const Panel& panel, const std::byte* weights, std::byte* packed,
                              int32_t* sums) const {
  if (has_contiguous_channels()) {
    fill_rows(panel, 0, words(), weights, packed, sums);
  } else {
    fill_channels(panel, weights, packed, sums);
  }
  finish_panel(panel, packed);
}

void WeightLayout::pack_plain(std::span<const Panel> panels, const std::byte* weights,
                              std::byte* packed, int32_t* sums) const {
  if (!has_contiguous_channels() || words() == 0) {
    for (const Panel& panel : panels) {
      pack_panel(panel, weights, packed + panel.offset, sums + panel.channel);
    }
    return;
  }
  // A few rows through all the panels, so that the stored matrix is read from front to back.
  constexpr int64_t kBandWords = 16;
  for (int64_t begin = 0; begin < words(); begin += kBandWords) {
    const int64_t end = std::min(words(), begin + kBandWords);
    for (const Panel& panel : panels) {
      fill_rows(panel, begin, end, weights, packed + panel.offset, sums + panel.channel);
    }
  }
  for (const Panel& panel : panels) finish_panel(panel, packed + panel.offset);
}

// A panel at a time. If the stored rows run through all panels, then as many as stay in the cache
// between being packed and being converted.
void WeightLayout::pack_gathered(const std::byte* weights, std::byte* packed, int32_t* sums) const {
  constexpr size_t kBatchBytes = 1 << 20;
  const int64_t own_words = segments() * words();
  const size_t room = gathered_words() * panels_.front().width * kWordBytes;
  const size_t most =
      has_contiguous_channels() ? std::clamp<size_t>(kBatchBytes / room, 1, panels_.size()) : 1;
  // Not aligned, or glibc would find the last layer's block too small and grow the heap each time.
  const auto plain = std::make_unique_for_overwrite<std::byte[]>(most * room);
  for (size_t first = 0; first < panels_.size(); first += most) {
    const auto panels = std::span(panels_).subspan(first, std::min(most, panels_.size() - first));
    std::vector<Panel> batch(panels.begin(), panels.end());
    for (size_t i = 0; i < batch.size(); ++i) batch[i].offset = i * room;
    pack_plain(batch, weights, plain.get(), sums);
    for (size_t i = 0; i < batch.size(); ++i) {
      std::byte* const data = plain.get() + batch[i].offset;
      const size_t pitch = batch[i].width * kWordBytes;
      std::memset(data + own_words * pitch, 0, (gathered_words() - own_words) * pitch);
      gathered_->convert({data, own_words, gathered_words(), batch[i].channels, batch[i].width},
                         packed + panels[i].offset);
    }
  }
}

void WeightLayout::pack(const std::byte* weights, std::byte* packed) const {
  auto* sums = reinterpret_cast<int32_t*>(packed + panel_bytes_);
  if (gathered_ != nullptr) return pack_gathered(weights, packed, sums);
  pack_plain(panels_, weights, packed, sums);
}

}  // namespace plait::cpu
