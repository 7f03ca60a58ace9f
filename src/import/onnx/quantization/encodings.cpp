#include "import/onnx/quantization/encodings.h"

namespace plait::onnx {
namespace {

void check_encoding(const Encoding& encoding, DType dtype) {
  const auto& [scale, zero_point, axis, block] = encoding;
  expect(range_of(dtype).max > 0 && size_of(dtype) <= 4 && dtype != DType::boolean,
         "the quantized type is {}; expected an integer of 8 to 32 bits", dtype);
  expect(widened(scale.dtype()) == DType::f32, "the scale is {}; expected a float", scale.dtype());
  expect(block >= 0, "the block size is {}", block);
  if (!zero_point) return;
  expect(zero_point.dtype() == dtype, "the zero point is {}; expected {}", zero_point.dtype(),
         dtype);
  if (scale.shape() == nullptr || zero_point.shape() == nullptr || is_single(zero_point)) return;
  expect(product(*scale.shape()) == product(*zero_point.shape()),
         "the scales are {} but the zero points are {}", *scale.shape(), *zero_point.shape());
}

// Nothing unless a tensor can carry it. Scales along an axis are kept only for weights.
std::optional<Quantization> as_quantization(const Encoding& encoding, Value x, DType dtype) {
  const auto& [scale, zero_point, axis, block] = encoding;
  const Tensor& scales = scale.tensor();
  const bool is_constant =
      scales.is_constant() && (!zero_point || zero_point.tensor().is_constant());
  const bool has_rule = is_8_bit(dtype) || dtype == DType::i16 || dtype == DType::i32;
  if (!is_constant || !has_rule || block > 0 || scales.rank() > 1 || scales.elements() == 0)
    return std::nullopt;
  Quantization quantization;
  if (scales.elements() > 1) {
    if (x.shape() == nullptr || !x.is_static()) return std::nullopt;
    quantization.axis = static_cast<int>(resolve_axis(axis, x.shape()->size()));
    expect((*x.shape())[quantization.axis] == scales.elements(), "has {} scales for axis {} of {}",
           scales.elements(), axis, *x.shape());
  }
  for (int64_t i = 0; i < scales.elements(); ++i) {
    const auto unit = element_as<float>(scales.dtype, scales.constant.data(), i);
    if (!std::isnormal(unit) || unit < 0) return std::nullopt;
    quantization.scales.push_back(unit);
    quantization.zero_points.push_back(
        zero_point ? element_as<int32_t>(dtype, zero_point.tensor().constant.data(),
                                         is_single(zero_point) ? 0 : i)
                   : 0);
  }
  return quantization;
}

Value with_encoding(const Attributes& op, Value x, DType dtype, Quantization quantization) {
  return emit_like({x.tensor().name, dtype, {}, std::move(quantization)}, op, {x});
}

// Plain 8-bit values as int8: uint8 loses 128.
Value as_signed(Value x) {
  if (x.dtype() == DType::i8) return x;
  std::map<TensorId, TensorId>& known = emitter_of(x).signed_forms;
  if (!known.contains(x.id())) {
    const Value shifted =
        with_encoding(Convert{}, relabelled(x, {{1}, {128}}), DType::i8, {{1}, {0}});
    known[x.id()] = relabelled(shifted, {}).id();
  }
  return {x.builder(), known[x.id()]};
}

// As a float that broadcasts against x.
Value for_each_element(Value parameter, Value x, const Encoding& encoding) {
  const Value real = cast(parameter, DType::f32);
  if (encoding.block == 0 || is_single(parameter)) return spread(real, x, encoding.axis);
  const Value positions = counting(squeezed(length_of(x, encoding.axis), {0}));
  return reshaped(gathered(real, positions / positions.index(encoding.block), encoding.axis),
                  shape_of(x));
}

// Lets a product take the 8-bit values of `real`, though only a run can tell their encoding.
void note_dynamic_twin(Value real, Value x, const Encoding& encoding) {
  const Value zero_point = encoding.zero_point ? encoding.zero_point : x.like(0);
  if (!is_8_bit(x.dtype()) || encoding.scale.dtype() != DType::f32) return;
  if (!is_single(encoding.scale) || !is_single(zero_point)) return;
  emitter_of(real).dynamic_twins[real.id()] = {as_signed(x).id(), encoding.scale.id(),
                                               as_signed(zero_point).id()};
}

// Nothing for other types than the integers of 8 bits or fewer.
std::optional<BlockEncoding> codes_of(const Tensor& tensor) {
  if (tensor.blocks) return *tensor.blocks;
  if (!is_8_bit(tensor.dtype)) return std::nullopt;
  return BlockEncoding{.bits = 8, .is_signed = tensor.dtype == DType::i8};
}

// The constant x as a packed one that carries its scales. Left out unless it can be.
Value with_block_scales(Value x, const Encoding& encoding) {
  const auto& [scale, zero_point, axis, block] = encoding;
  std::optional<BlockEncoding> blocks = codes_of(x.tensor());
  const auto is_constant = [](Value part) { return !part || part.tensor().is_constant(); };
  if (block <= 0 || !blocks || !std::ranges::all_of(Values{x, scale, zero_point}, is_constant) ||
      is_single(scale) || (zero_point && zero_point.tensor().shape != scale.tensor().shape)) {
    return {};
  }
  Tensor tensor = x.tensor();
  blocks->extents = Shape::filled(tensor.rank(), 1);
  blocks->extents[resolve_axis(axis, tensor.rank())] = block;
  blocks->scale_type = scale.dtype();
  blocks->scales = scale.tensor().constant;
  if (zero_point) {
    const std::optional<BlockEncoding> zeros = codes_of(zero_point.tensor());
    expect(zeros && zeros->bits == blocks->bits && zeros->is_signed == blocks->is_signed,
           "the zero points are {}, but the values are {}", zero_point.tensor(), tensor);
    blocks->zero_points = zero_point.tensor().constant;
  }
  pack_as(tensor, std::move(*blocks));
  expect(scale.tensor().shape == block_counts(tensor), "the scales are {}; expected {}",
         scale.tensor().shape, block_counts(tensor));
  return {x.builder(), x.builder().graph().tensors.add(std::move(tensor))};
}

// Zero points are few, and must be constants for the tensor to carry them.
Value unpacked(Value zero_point) {
  if (!zero_point || zero_point.dtype() != DType::packed) return zero_point;
  const Tensor& packed = zero_point.tensor();
  std::vector<std::byte> codes(packed.elements());
  unpack(packed, codes);
  return constant(zero_point.builder(), code_type(packed), packed.shape, codes.data());
}

}  // namespace

Value relabelled(Value x, Quantization quantization) {
  if (!x.tensor().is_constant()) {
    return with_encoding(Reshape{Reshape::Kind::same}, x, x.dtype(), std::move(quantization));
  }
  Tensor copy = x.tensor();
  copy.quantization = std::move(quantization);
  return {x.builder(), x.builder().graph().tensors.add(std::move(copy))};
}

bool is_single(Value parameter) {
  return parameter.shape() != nullptr && product(*parameter.shape()) == 1;
}

Value spread(Value parameter, Value x, int64_t axis) {
  if (is_single(parameter))
    return parameter.rank() == 0U ? parameter : reshaped(parameter, Integers{});
  if (parameter.rank() > 1U) return parameter;
  const int64_t later =
      axis < 0 ? -(axis + 1) : x.known_rank() - 1 - resolve_axis(axis, x.known_rank());
  expect(later < kMaxRank, "there is no axis {}", axis);
  return reshaped(parameter, joined({length_of(x, axis), x.list(Integers(later, 1))}));
}

Value dequantized(Value x, const Encoding& encoding) {
  if (const Value blocks = with_block_scales(x, encoding))
    return emit_as(DType::f32, Decode{}, {blocks});
  if (x.dtype() == DType::packed) {
    return dequantized(
        emit_as(code_type(x.tensor()), Decode{}, {x}),
        {encoding.scale, unpacked(encoding.zero_point), encoding.axis, encoding.block});
  }
  check_encoding(encoding, x.dtype());
  std::optional<Quantization> quantization = as_quantization(encoding, x, x.dtype());
  // The sums of an integer product are had far sooner by way of `cast`.
  if (quantization && !x.builder().float_forms.contains(x.id())) {
    return emit_as(DType::f32, Convert{}, {relabelled(x, std::move(*quantization))});
  }
  Value real = cast(x, DType::f32);
  if (encoding.zero_point) real = real - for_each_element(encoding.zero_point, real, encoding);
  real = real * for_each_element(encoding.scale, real, encoding);
  note_dynamic_twin(real, x, encoding);
  return real;
}

Value quantized(Value x, const Encoding& encoding, DType dtype) {
  expect_supported(dtype != DType::packed, "quantizes to fewer than 8 bits");
  check_encoding(encoding, dtype);
  expect_supported(size_of(dtype) <= 2, "quantizes to {}; expected 8 or 16 bits", dtype);
  if (std::optional<Quantization> quantization = as_quantization(encoding, x, dtype)) {
    return relabelled(with_encoding(Convert{}, x, dtype, std::move(*quantization)), {});
  }
  Value steps = unary(Unary::Kind::round, x / for_each_element(encoding.scale, x, encoding));
  if (encoding.zero_point) steps = steps + for_each_element(encoding.zero_point, x, encoding);
  return cast(steps, dtype);  // which saturates
}

// Products want int8, and all else uint8. Whichever goes unused is dropped.
Values dynamically_quantized(Value x) {
  Values results = emit_all(DynamicQuantize{}, {x}, {DType::u8, DType::f32, DType::u8});
  const Values signed_results =
      emit_all(DynamicQuantize{}, {x}, {DType::i8, DType::f32, DType::i8});
  for (const size_t i : {DynamicQuantize::kValues, DynamicQuantize::kZeroPoint}) {
    emitter_of(x).signed_forms[results[i].id()] = signed_results[i].id();
  }
  results[DynamicQuantize::kScale] = signed_results[DynamicQuantize::kScale];
  return results;
}

Value dynamically_rounded(Value x) {
  const Values parts = dynamically_quantized(x);
  return dequantized(parts[0], {parts[1], parts[2]});
}

}  // namespace plait::onnx
