// The drivers for operations that treat each element alone.

#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {
namespace {

std::optional<int> code_of(Binary::Kind kind) {
  if (kind == Binary::Kind::add) return kAdd;
  if (kind == Binary::Kind::subtract) return kSubtract;
  if (kind == Binary::Kind::multiply) return kMultiply;
  if (kind == Binary::Kind::maximum) return kMaximum;
  if (kind == Binary::Kind::minimum) return kMinimum;
  if (kind == Binary::Kind::prelu) return kPrelu;
  if (kind == Binary::Kind::divide) return kDivide;
  if (kind == Binary::Kind::squared_difference) return kSquaredDifference;
  return std::nullopt;
}

StepInfo in_place_info(const Job& job, std::string kernel) {
  StepInfo info = job.info(std::move(kernel));
  std::ranges::copy_if(info.inputs, std::back_inserter(info.overwritable),
                       [&](TensorId input) { return job.lines_up(input); });
  return info;
}

Kernel elementwise_kernel(const Job& job, const char* name, TensorId second = kAbsent) {
  return job.kernel({"elementwise.cl", job.quantized(), 1, "functions.cl", job.types(second)},
                    name);
}

// The types that masks.cl writes.
bool is_mask(const Tensor& tensor) {
  const DType dtype = tensor.dtype;
  return !tensor.is_quantized() &&
         (dtype == DType::i32 || dtype == DType::i64 || dtype == DType::boolean);
}

Walk input_walk(const Node& node, size_t i) {
  return broadcast_walk(node.input(i).shape, node.output().shape);
}

std::unique_ptr<Step> mask_step(const Job& job, const char* name, int code) {
  const Node node = job.node();
  return kernel_step(job.info(name), job.kernel({"masks.cl"}, name), node.output().elements(),
                     type_of(node.input()), job.input(0), input_walk(node, 0), job.input(1),
                     input_walk(node, 1), code, job.output());
}

}  // namespace

// Quantized, any kind is a table.
Refusal refuse(const Unary& op, const Node& node) {
  if (node.input().dtype == DType::f32 && !function_of(op)) return kNoKernel;
  return unless_float32_or_int8(node);
}

Refusal refuse(const Binary& op, const Node& node) {
  if (is_mask(node.input())) {
    const bool is_known = op.kind <= Binary::Kind::minimum && op.activation.is_identity();
    return is_known ? Refusal{} : kNoKernel;
  }
  // A GPU does not promise a correctly rounded quotient.
  if (node.input().is_quantized() && Binary::needs_real_values(op.kind)) return kNoKernel;
  return code_of(op.kind) ? unless_float32_or_int8(node) : kNoKernel;
}

Refusal refuse(const Convert& /*op*/, const Node& node) {
  for (const DType dtype : {node.input().dtype, node.output().dtype}) {
    if (!is_float(dtype) && !is_8_bit(dtype)) return format("has no {} kernel", dtype);
  }
  if (node.output().quantization.per_channel()) return "does not quantize per channel";
  return std::nullopt;
}

Refusal refuse(const Cast& /*op*/, const Node& node) {
  const DType from = node.input().dtype;
  const DType to = node.output().dtype;
  if (from == DType::f32 && is_16_bit_float(to)) return std::nullopt;
  const bool is_known = type_of(node.input()) <= kBoolean;
  if (is_known && (to == DType::f32 || is_mask(node.output()))) return std::nullopt;
  return format("has no kernel from {} to {}", from, to);
}

Refusal refuse(const Compare& /*op*/, const Node& node) {
  if (node.input().dtype == DType::f32 || is_mask(node.input())) return std::nullopt;
  return format("has no {} kernel", node.input().dtype);
}

std::unique_ptr<Step> drive(const Cast& /*op*/, const Job& job) {
  const Node node = job.node();
  if (is_16_bit_float(node.output().dtype)) return drive(Convert{}, job);
  return kernel_step(job.info("cast"), job.kernel({"masks.cl"}, "cast"), node.output().elements(),
                     type_of(node.input()), job.input(), type_of(node.output()), job.output());
}

std::unique_ptr<Step> drive(const Compare& op, const Job& job) {
  static_assert(kLessEqual == index_of(Compare::Kind::less_equal) &&
                kLess == index_of(Compare::Kind::less) && kEqual == index_of(Compare::Kind::equal));
  return mask_step(job, "compare", narrow(index_of(op.kind)));
}

std::unique_ptr<Step> drive(const Unary& op, const Job& job) {
  const Node node = job.node();
  const Kernel kernel = elementwise_kernel(job, "unary");
  const int64_t count = node.output().elements();
  if (job.quantized()) {
    return kernel_step(in_place_info(job, "look up"), kernel, count, job.input(),
                       job.table(op.table(node)), job.checked_output());
  }
  return kernel_step(in_place_info(job, "unary"), kernel, count, job.input(),
                     function_of(op).value(), job.checked_output());
}

std::unique_ptr<Step> drive(const Binary& op, const Job& job) {
  const Node node = job.node();
  const Tensor& y = node.output();
  if (is_mask(y)) return mask_step(job, "integer_binary", code_of(op.kind).value());
  const auto times = job.quantized() ? Binary::multipliers(node) : Binary::Multipliers{1, 1, 1};
  const BinaryTerms terms{.code = code_of(op.kind).value(),
                          .a_zero = node.input(0).zero_point(),
                          .b_zero = node.input(1).zero_point(),
                          .a_multiplier = times.a,
                          .b_multiplier = times.b,
                          .product_multiplier = times.product};
  return kernel_step(in_place_info(job, "binary"),
                     elementwise_kernel(job, "binary", node.input_id(1)), y.elements(),
                     job.input(0), input_walk(node, 0), job.input(1), input_walk(node, 1), terms,
                     limits_for(y, op.activation), job.checked_output());
}

std::unique_ptr<Step> drive(const Convert& /*op*/, const Job& job) {
  const Node node = job.node();
  const Tensor& x = node.input();
  const Tensor& y = node.output();
  const AxisSplit channels =
      x.quantization.per_channel() ? split_at(x.shape, x.quantization.axis) : AxisSplit{1, 1, 1};
  std::vector<Decoding> decodings(channels.length);
  for (int64_t i = 0; i < channels.length; ++i) {
    decodings[i] = {static_cast<float>(x.quantization.zero_point(i)), Convert::factor(node, i)};
  }
  return kernel_step(in_place_info(job, "convert"), job.kernel({"convert.cl"}, "convert"),
                     y.elements(), type_of(x), job.input(), job.table(decodings),
                     narrow(channels.length), narrow(channels.inner), type_of(y), limits_for(y),
                     job.output());
}

}  // namespace plait::gpu
