// Puts conversions around an operation whose kernel does not take its types or its scales.
#include "export/lower/rules.h"
#include "export/tflite/kernels.h"
#include "graph/packed.h"

namespace plait::writer {
namespace {

// The same numbers in the one packed form that LiteRT reads, if that can hold them exactly.
// XNNPACK takes only positive scales.
std::optional<Tensor> as_4_bit_blocks(const Tensor& packed) {
  if (!may_stay_packed(packed)) return {};
  const int64_t block_size = packed.blocks->extents[1];
  AlignedBytes codes = AlignedBytes::zeros(packed.elements() / 2);
  std::vector<Half> scales;
  for (int64_t row = 0, index = 0; row < packed.shape[0]; ++row) {
    const PackedRow stored(packed, row);
    for (int64_t column = 0; column < packed.shape[1]; ++column, ++index) {
      const float scale = stored.scale(column / block_size);
      const float code =
          static_cast<float>(stored.code(column)) - stored.zero_point(column / block_size);
      if (column % block_size == 0 && (scale <= 0 || scales.emplace_back(scale) != scale))
        return {};
      if (code != std::round(std::clamp(code, -8.0F, 7.0F))) return {};
      codes.data()[index / 2] |=
          static_cast<std::byte>((static_cast<int>(code) & 15) << (index % 2 * 4));
    }
  }
  Tensor result{packed.name, DType::packed, packed.shape, {}, std::move(codes)};
  pack_as(result, {.extents = packed.blocks->extents,
                   .scale_type = DType::f16,
                   .scales = SharedBytes::copy_of(scales.data(), scales.size() * sizeof(Half))});
  return result;
}

// Once for each constant, however many read it.
Value real_weights(Value weights) {
  return remembered(weights.builder().float_forms, weights, [&] {
    return weights.tensor().blocks ? emit_as(DType::f32, Decode{}, {weights})
                                   : dequantized(weights);
  });
}

// An integer bias is in units of the input's scale times the weights'.
Value real_bias(const Site& site) {
  const Quantization& weights = site.input(1).quantization;
  return flattened(cast(site.value(2), DType::f32)) *
         tabulated<float>(site.builder, {site.input(2).elements()}, [&](const Coordinates& at) {
           return double{site.input().scale()} * weights.scale(at[0]);
         });
}

Values lower_conversion(const Site& site) {
  const Tensor& from = site.input();
  const Tensor& to = site.output();
  if (same_encoding(from, to)) return {site.value()};
  if (from.dtype != DType::f32 && to.dtype != DType::f32) {
    return {converted(dequantized(site.value()), to)};
  }
  if (!from.is_quantized() || from.quantization.per_channel()) return {};
  return {(cast(site.value(), DType::f32) + -from.zero_point()) * from.scale()};
}

bool is_narrow_real(const Tensor& tensor) {
  return tensor.is_quantized() || is_16_bit_float(tensor.dtype);
}

// Rounding once at the end is what the quantized operation is defined to do.
Values in_float32(const Site& site) {
  Values inputs = site.values();
  for (Value& input : inputs) {
    if (input && is_narrow_real(input.tensor())) input = dequantized(input);
  }
  if (site.operation.has_weights() && site.has_input(2) && site.input().is_quantized()) {
    inputs[2] = real_bias(site);
  }
  std::vector<DType> types;
  for (size_t i = 0; i < site.output_count(); ++i) {
    types.push_back(is_narrow_real(site.output(i)) ? DType::f32 : site.output(i).dtype);
  }
  Values results = emit_all(site.operation.attributes, inputs, types);
  for (size_t i = 0; i < results.size(); ++i) results[i] = converted(results[i], site.output(i));
  return results;
}

// Casting back wraps around as the narrow type's own arithmetic does.
Values in_wider_integers(const Site& site, DType narrow) {
  const DType wide = narrow == DType::u32 ? DType::i64 : DType::i32;
  Values inputs = site.values();
  for (size_t i = site.operation.is_one_of<Select>() ? 1 : 0; i < inputs.size(); ++i) {
    if (inputs[i] && inputs[i].dtype() == narrow) inputs[i] = cast(inputs[i], wide);
  }
  std::vector<DType> types;
  for (size_t i = 0; i < site.output_count(); ++i) {
    const DType dtype = site.output(i).dtype;
    types.push_back(dtype == narrow && !site.operation.is_one_of<Compare>() ? wide : dtype);
  }
  Values results = emit_all(site.operation.attributes, inputs, types);
  for (size_t i = 0; i < results.size(); ++i) results[i] = cast(results[i], site.output(i).dtype);
  return results;
}

bool moves_stored_numbers(const Site& site) {
  return site.operation.is_one_of<Gather, Scatter, OneHot, ReverseSequence>() ||
         std::visit([]<class Op>(const Op&) { return Copying<Op>; }, site.operation.attributes);
}

}  // namespace

// The weights of a product of floats, or a table whose rows come out as floats.
Values lower_weights(const Site& site) {
  const bool is_table = site.operation.is_one_of<Gather>() && Gather::dequantizes(site);
  const bool is_hybrid = site.operation.has_weights() && site.input().dtype == DType::f32 &&
                         site.input(1).dtype != DType::f32;
  if (!is_table && !is_hybrid) return {};
  const size_t i = is_table ? 0 : 1;
  const auto instead = [&](Tensor weights) {
    return site.again(
        site.with(i, {site.builder, site.builder.graph().tensors.add(std::move(weights))}));
  };
  Tensor weights = site.input(i);
  // LiteRT's product with packed weights rounds its input, which the model must allow.
  const auto* dense = site.as<FullyConnected>();
  const bool may_pack =
      is_table || (dense != nullptr && !dense->transposed && weights.allows_8_bit_inputs());
  if (may_pack && weights.blocks && !suits_hybrid_kernels(weights, 0)) {
    if (std::optional<Tensor> blocks = as_4_bit_blocks(weights)) return instead(*std::move(blocks));
  }
  // The depthwise kernel insists on a scale for each channel.
  const auto* conv = site.as<Conv>();
  if (conv != nullptr && conv->filter == Conv::Filter::ihwo && weights.shape[3] > 1 &&
      !weights.quantization.per_channel() && suits_hybrid_kernels(weights, 3)) {
    const size_t channels = weights.shape[3];
    weights.quantization = {std::vector(channels, weights.scale()), std::vector(channels, 0), 3};
    return instead(std::move(weights));
  }
  return site.again(site.with(i, real_weights(site.value(i))));
}

Values lower_encodings(const Site& site) {
  if (site.operation.is_one_of<Convert>()) return lower_conversion(site);
  if (site.operation.is_opaque() || site.operation.is_one_of<Cast, Bitcast, Rnn, Gru, Lstm, Svdf>())
    return {};
  const Tensor& data = site.input(site.operation.is_one_of<Select>()   ? 1
                                  : site.operation.is_one_of<OneHot>() ? 2
                                                                       : 0);
  const bool has_narrow_reals =
      std::ranges::any_of(site.values(), [](Value x) { return x && is_narrow_real(x.tensor()); });
  if (has_narrow_reals && !(data.is_quantized() && moves_stored_numbers(site)))
    return in_float32(site);
  const bool is_narrow = size_of(data.dtype) < 4 || data.dtype == DType::u32;
  return is_narrow ? in_wider_integers(site, data.dtype) : Values();
}

}  // namespace plait::writer
