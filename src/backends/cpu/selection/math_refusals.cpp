// The kinds and types of element-wise operations and reductions that have no kernel here.

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/float_widths.h"

namespace plait::cpu {
namespace {

Refusal unless_numeric(const Tensor& tensor, unsigned kinds) {
  // Quantized uint8 has become int8 by now, unless the graph was left as it is.
  if (is_numeric(tensor, kinds) && tensor.dtype != DType::u8) return std::nullopt;
  return format("has no {} kernel", tensor.dtype);
}

}  // namespace

Refusal refuse(const Unary& op, const Node& node) {
  if (op.kind > Unary::Kind::erf && !node.input().is_quantized()) {
    return "has no kernel for it";
  }
  return unless_numeric(node.input(), kFloat32 | kAnyQuantized);
}

Refusal refuse(const Binary& op, const Node& node) {
  if (node.input().dtype == DType::boolean) return std::nullopt;
  const bool is_vectorized = op.kind <= Binary::Kind::squared_difference;
  return unless_numeric(node.input(),
                        is_vectorized ? kIndex | kFloat32 | kAnyQuantized : unsigned{kIndex});
}

Refusal refuse(const Convert& /*op*/, const Node& node) {
  if (node.output().quantization.per_channel()) return "does not quantize per channel";
  if (changes_float_width(node.input().dtype, node.output().dtype)) return std::nullopt;
  for (const DType dtype : {node.input().dtype, node.output().dtype}) {
    if (dtype == DType::i32 || dtype == DType::u16 || is_16_bit_float(dtype))
      return format("has no {} kernel", dtype);
  }
  return std::nullopt;
}

Refusal refuse(const Cast& /*op*/, const Node& node) {
  const DType from = node.input().dtype;
  const DType to = node.output().dtype;
  if (has_vector_cast(from, to) || changes_float_width(from, to) ||
      (is_mask_type(from) && is_mask_type(to)))
    return std::nullopt;
  return format("has no kernel from {} to {}", from, to);
}

Refusal refuse(const Compare& /*op*/, const Node& node) {
  if (is_mask_type(node.input().dtype)) return std::nullopt;
  return unless_numeric(node.input(), kFloat32 | kQuantized8);
}

Refusal refuse(const Select& /*op*/, const Node& node) {
  const size_t bytes = size_of(node.output().dtype);
  if (bytes == 1 || bytes == 4 || bytes == 8) return std::nullopt;
  return format("has no {} kernel", node.output().dtype);
}

Refusal refuse(const Reduce& op, const Node& node) {
  if (op.kind == Reduce::Kind::product) return "has no kernel for it";
  return unless_numeric(node.input(), kFloat32 | kQuantized8);
}

Refusal refuse(const Softmax& /*op*/, const Node& node) {
  const bool widens = node.output().dtype == DType::i16;
  if (!widens && node.output().dtype != node.input().dtype) {
    return format("has no kernel from {} to {}", node.input().dtype, node.output().dtype);
  }
  return unless_numeric(node.input(), kFloat32 | kAnyQuantized);
}

Refusal refuse(const Normalize& /*op*/, const Node& node) {
  return unless_numeric(node.input(), kFloat32);
}

Refusal refuse(const LayerNorm& /*op*/, const Node& node) {
  return unless_numeric(node.input(), kFloat32);
}

Refusal refuse_shapes(const LayerNorm& /*op*/, const Node& node) {
  return LayerNorm::has_equal_rows(node) ? Refusal{} : "does not broadcast its operands";
}

Refusal refuse(const RealFft& /*op*/, const Node& node) {
  constexpr int64_t kMaxWidth = 1 << 14;  // each thread needs two vectors for each sample
  if (node.input(1).is_constant() && node.input(1).elements() == 2 && RealFft::height(node) == 1 &&
      RealFft::width(node) >= 2 && RealFft::width(node) <= kMaxWidth) {
    return std::nullopt;
  }
  return format("transforms single rows, of a constant length from 2 to {}", kMaxWidth);
}

}  // namespace plait::cpu
