#include "quantize/encoding.h"

#include "graph/packed.h"
#include "graph/quantized.h"

namespace plait::quantize {

DType activation_type(Scheme scheme) {
  if (scheme == Scheme::int16) return DType::i16;
  return scheme == Scheme::uint8 ? DType::u8 : DType::i8;
}

Quantization encoding_for(Range range, DType dtype) {
  if (is_dead(range)) range = {-1, 1};  // other inputs may well wake it
  const auto [lowest, highest] = range_of(dtype);
  if (dtype == DType::i16) return {{range.magnitude() / highest}, {0}};
  const float scale = range.width() / (highest - lowest);
  const int64_t zero_point = std::clamp(lowest - std::lround(range.min / scale), lowest, highest);
  return {{scale}, {static_cast<int32_t>(zero_point)}};
}

Quantization prescribed_encoding(Range range, DType dtype) {
  if (dtype == DType::i16) return {{0x1p-15F}, {0}};
  const auto lowest = static_cast<int32_t>(range_of(dtype).min);
  return {{range.width() / 256}, {range.min < 0 ? lowest + 128 : lowest}};
}

Tensor encoded(std::span<const float> values, Tensor model) {
  const Quantization& encoding = model.quantization;
  const IntegerRange codes = range_of(model.dtype);
  const size_t run = values.size() / encoding.scales.size();
  AlignedBytes bytes(model.bytes());
  with_type(model.dtype, [&]<class T>() {
    auto* stored = reinterpret_cast<T*>(bytes.data());
    for (size_t channel = 0; channel < encoding.scales.size(); ++channel) {
      const int32_t zero_point = encoding.zero_point(channel);
      const Rounding round{static_cast<float>(codes.min - zero_point),
                           static_cast<float>(codes.max - zero_point), zero_point};
      const float scale = encoding.scale(channel);
      for (const float value : values.subspan(channel * run, run)) {
        *stored++ = static_cast<T>(round(value / scale));
      }
    }
  });
  model.constant = std::move(bytes);
  return model;
}

std::vector<float> decoded(const Tensor& constant) {
  std::vector<float> values(constant.elements());
  if (constant.blocks) {
    decode(constant, 0, values);
    return values;
  }
  with_type(constant.dtype, [&]<class T>() {
    for (size_t i = 0; i < values.size(); ++i) {
      T element;
      copy_bytes(&element, constant.constant.data() + i * sizeof(T), sizeof(T));
      values[i] = static_cast<float>(element);
    }
  });
  if (!constant.is_quantized()) return values;
  const Quantization& encoding = constant.quantization;
  const auto [outer, channels, inner] = encoding.per_channel()
                                            ? split_at(constant.shape, encoding.axis)
                                            : AxisSplit{1, 1, constant.elements()};
  for (int64_t run = 0; run < outer * channels; ++run) {
    const int64_t channel = run % channels;
    for (float& value : std::span(values).subspan(run * inner, inner)) {
      value = (value - encoding.zero_point(channel)) * encoding.scale(channel);
    }
  }
  return values;
}

}  // namespace plait::quantize
