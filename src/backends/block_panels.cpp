#include "backends/block_panels.h"

#include <cstring>

#include "backends/block_rows.h"
#include "base/arithmetic.h"
#include "base/hash.h"

namespace plait {
namespace {

constexpr int kLongStep = 2 * kShortestBlock;

Codes codes_of(int bits) {
  switch (bits) {
    case 2: return Codes::two;
    case 4: return Codes::four;
    case 5: return Codes::five;
    case 6: return Codes::six;
    default: return Codes::eight;
  }
}

constexpr int stored_bits(Codes codes) { return kCodeBits[static_cast<int>(codes)]; }

PanelFormat format_of(const RecordType& type) {
  return {.codes = type.levels != nullptr ? Codes::levels : codes_of(type.bits),
          .has_offsets = type.has_offsets,
          .has_parts = type.has_parts(),
          .zero_point = type.zero_point,
          .step = type.part,
          .group_steps = type.elements / type.part,
          .levels = type.levels};
}

// A zero point that is a fraction becomes an offset.
PanelFormat format_of(const BlockEncoding& encoding, int64_t extent, int64_t inputs) {
  const bool has_offsets = encoding.zero_point_type.has_value();
  const int step = extent >= inputs || extent % kLongStep == 0 ? kLongStep : kShortestBlock;
  return {.codes = codes_of(encoding.bits),
          .has_wide_scales = encoding.scale_type != DType::f16 || has_offsets,
          .has_offsets = has_offsets,
          .has_zero_points = encoding.zero_points && !has_offsets,
          .zero_point = (has_offsets ? 0 : encoding.zero_point) + encoding.sign_bit(),
          .step = step,
          .group_steps = static_cast<int32_t>(divide_up(std::min(extent, inputs), step))};
}

PanelFormat format_of(const Tensor& weights, size_t input_axis) {
  const int64_t inputs = weights.shape[input_axis];
  if (const BlockEncoding* encoding = weights.blocks.get()) {
    return encoding->records != nullptr
               ? format_of(*encoding->records)
               : format_of(*encoding, encoding->extents[input_axis], inputs);
  }
  PanelFormat format = format_of({.bits = 8}, inputs, inputs);
  if (is_16_bit_float(weights.dtype))
    format.codes = weights.dtype == DType::f16 ? Codes::float16 : Codes::bfloat16;
  format.has_zero_points = std::ranges::any_of(weights.quantization.zero_points, std::identity{});
  return format;
}

PanelFormat with_sizes(PanelFormat format, int64_t inputs) {
  const int bits = stored_bits(format.codes);
  const int centre = kCodeCentres[static_cast<int>(format.codes)];
  const int factors = format.has_offsets ? 2 : 1;
  format.is_centred = !format.has_offsets && !format.has_zero_points && format.zero_point == centre;
  format.steps = static_cast<int32_t>(divide_up<int64_t>(inputs, format.step));
  format.group_bytes =
      bits == 16 ? 0 : factors * (format.has_wide_scales ? 4 : 2) + int{format.has_zero_points};
  format.part_bytes = format.has_parts ? factors : 0;
  format.bytes = int64_t{divide_up(format.steps, format.group_steps)} * format.group_bytes +
                 int64_t{format.steps} * (format.part_bytes + format.step * bits / 8);
  return format;
}

template <int Count>
struct WordVector {
  typedef uint32_t Type
      __attribute__((vector_size(4 * Count)));  // NOLINT(modernize-use-using): GCC needs it
};

// Writes one channel's value in each vector of a panel.
class LaneWriter {
 public:
  LaneWriter(std::byte* panel, size_t lane, size_t lanes)
      : vector_(panel), lane_(lane), lanes_(lanes) {}

  template <class T>
  void put(T value) {
    std::memcpy(vector_ + lane_ * sizeof value, &value, sizeof value);
    vector_ += lanes_ * sizeof value;
  }

  void put_factor(float value, bool is_wide) { is_wide ? put(value) : put(Half(value)); }

  // `Bits` of each of a step's codes, from bit `Low` up.
  template <int Step, int Bits, int Low = 0>
  void put_plane(const uint8_t* codes) {
    constexpr int kVectors = Step * Bits / 32;
    constexpr uint32_t kMask = ((1U << Bits) - 1) * 0x01010101;
    using Plane = typename WordVector<kVectors>::Type;
    Plane plane{};
#pragma GCC unroll 8
    for (int field = 0; field < 8 / Bits; ++field) {
      Plane words;
      std::memcpy(&words, codes + field * sizeof words, sizeof words);
      plane |= (words >> Low & kMask) << field * Bits;
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) put<uint32_t>(plane[i]);
  }

 private:
  std::byte* vector_;
  size_t lane_;
  size_t lanes_;
};

template <int Step, int Bits>
void write_channel(const PanelFormat format, const BlockRow& row, LaneWriter to) {
  const uint8_t* const codes = row.codes.data();
  for (int64_t group = 0, step = 0; step < format.steps; ++group) {
    to.put_factor(row.scales[group], format.has_wide_scales);
    if (format.has_offsets) to.put_factor(row.offsets[group], format.has_wide_scales);
    if (format.has_zero_points) to.put(row.zero_points[group]);
    for (const int64_t end = std::min<int64_t>(step + format.group_steps, format.steps); step < end;
         ++step) {
      if (format.has_parts) to.put(row.part_scales[step]);
      if (format.has_parts && format.has_offsets) to.put(row.part_offsets[step]);
      constexpr bool kHasTwoPlanes = Bits == 5 || Bits == 6;
      to.put_plane<Step, kHasTwoPlanes ? 4 : Bits>(codes + step * Step);
      if constexpr (kHasTwoPlanes) to.put_plane<Step, Bits - 4, 4>(codes + step * Step);
    }
  }
}

void write_halves(const PanelFormat /*format*/, const BlockRow& row, LaneWriter to) {
  for (const uint16_t bits : row.halves) to.put(bits);
}

auto writer_for(const PanelFormat& format) {
  const bool is_long = format.step == kLongStep;
  switch (stored_bits(format.codes)) {
    case 2: return is_long ? write_channel<32, 2> : write_channel<16, 2>;
    case 4: return is_long ? write_channel<32, 4> : write_channel<16, 4>;
    case 5: return write_channel<32, 5>;
    case 6: return write_channel<16, 6>;
    case 8: return is_long ? write_channel<32, 8> : write_channel<16, 8>;
    default: return write_halves;
  }
}

// All of it, since reading a page also maps those around it.
void release_file(const Tensor& weights) {
  if (const auto file = weights.constant.mapped_file()) SharedBytes::mapped(file).release_pages();
}

template <class T>
std::string hash_of(const std::vector<T>& values) {
  return fingerprint({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

}  // namespace

bool BlockPanels::takes(const Node& product) {
  const Tensor& weights = product.input(1);
  return weights.blocks || (product.input().dtype == DType::f32 && weights.is_constant() &&
                            (weights.dtype == DType::i8 || is_16_bit_float(weights.dtype)));
}

BlockPanels::BlockPanels(const Tensor& weights, bool is_transposed, int lanes)
    : weights_(weights),
      is_transposed_(is_transposed),
      lanes_(lanes),
      channels_(weights.shape[is_transposed ? 1 : 0]),
      inputs_(weights.shape[is_transposed ? 0 : 1]),
      format_(with_sizes(format_of(weights, is_transposed ? 0 : 1), inputs_)) {}

int BlockPanels::bits() const { return stored_bits(format_.codes); }

int64_t BlockPanels::count() const { return divide_up<int64_t>(channels_, lanes_); }

std::string BlockPanels::name(const WeightCache& cache) const {
  const BlockEncoding none;
  const BlockEncoding& encoding = weights_.blocks ? *weights_.blocks : none;
  return plait::format("panels of {}: {}{} in {}, {} {} {} {} {} {}", lanes_, weights_,
                       is_transposed_ ? " transposed" : "", encoding.extents,
                       cache.name_of(encoding.scales), cache.name_of(encoding.zero_points),
                       format_.zero_point, weights_.bytes(), hash_of(weights_.quantization.scales),
                       hash_of(weights_.quantization.zero_points));
}

void BlockPanels::pack(std::byte* to) const {
  constexpr size_t kReleasedAtOnce = 512 << 10;
  const auto write = writer_for(format_);
  BlockRows rows(weights_, is_transposed_, format_, lanes_);
  std::fill_n(to + bytes() - panel_bytes(), panel_bytes(),
              std::byte{});  // for lanes without a channel
  const int64_t panels_at_once = divide_up(kReleasedAtOnce, panel_bytes());
  for (int64_t first = 0; first < channels_; first += lanes_, to += panel_bytes()) {
    const std::span<const BlockRow> panel =
        rows.read(first, std::min<int64_t>(lanes_, channels_ - first));
    for (size_t lane = 0; lane < panel.size(); ++lane)
      write(format_, panel[lane], LaneWriter(to, lane, lanes_));
    if ((first / lanes_ + 1) % panels_at_once == 0 && !is_transposed_) release_file(weights_);
  }
  release_file(weights_);
}

}  // namespace plait
