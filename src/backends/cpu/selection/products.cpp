// Selection among the drivers of products, pools and resizes, and what they cannot take.

#include "backends/cpu/drivers/chain.h"
#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/element_run.h"
#include "backends/cpu/drivers/integer_winograd.h"
#include "backends/cpu/drivers/spreading.h"
#include "backends/cpu/drivers/tiling.h"
#include "backends/cpu/drivers/winograd.h"

namespace plait::cpu {
namespace {

// Padding is staged in scratch memory, so its extent must stay within reason.
constexpr int32_t kMaxWindowStep = 1 << 16;
// A transposed convolution has a copy of its channels for each pixel of a stride.
constexpr int64_t kMaxStridePixels = 1 << 10;
// The longest sum of int16 values less their zero point that fits in 32 bits.
constexpr int64_t kMaxWideTerms = 1 << 15;

Refusal refuse_types(const Node& node) {
  const DType x = node.input().dtype;
  if (x != DType::f32 && x != DType::i8 && x != DType::i16) return format("has no {} kernel", x);
  if (node.output().dtype == x) return std::nullopt;
  return format("has no kernel from {} to {}", x, node.output().dtype);
}

bool is_symmetric(const Tensor& tensor) {
  return std::ranges::all_of(tensor.quantization.zero_points, std::logical_not{});
}

Refusal refuse_operands(const Node& node) {
  if (is_dynamic_product(node)) return std::nullopt;
  if (node.input().dtype == DType::i16 &&
      (node.input(1).dtype != DType::i8 || !is_symmetric(node.input(0)) ||
       !is_symmetric(node.input(1)) || !is_symmetric(node.output()))) {
    return "takes int16 only with int8 weights and no zero points";
  }
  return refuse_types(node);
}

Refusal refuse_window(const Window& window) {
  for (const WindowAxis& axis : {window.height, window.width}) {
    if (std::max({axis.dilation, axis.pad_before, axis.pad_after}) > kMaxWindowStep) {
      return format("takes dilation and padding up to {}", kMaxWindowStep);
    }
  }
  if (int64_t{window.height.dilation} * window.width.dilation > kMaxWindowStep) {
    return format("takes dilations whose product is up to {}", kMaxWindowStep);
  }
  return std::nullopt;
}

std::optional<Blocking> widened(const Job& job) {
  const ConvGeometry conv = job.conv();
  if (job.group.add || job.group.prelu || is_dynamic_product(job.node())) return std::nullopt;
  auto blocking = Blocking::widened(conv, job.products(conv.output_channels).lanes);
  return blocking && ElementRun(job).depends_on_channel() ? std::nullopt : blocking;
}

// For a Conv that is neither widened nor computed by Winograd's method.
Link direct_link_of(const Job& job) {
  const Node node = job.node();
  if (is_dynamic_product(node)) return Link::none;
  const ConvGeometry conv = job.conv();
  const bool may_overflow =
      node.input().dtype == DType::i16 && conv.taps() * conv.group_inputs() > kWideTerms;
  if (conv.is_depthwise() || gains_by_spreading(job))
    return may_overflow ? Link::none : Link::depthwise;
  const bool is_packed = node.is_known(1) && node.is_known(2);
  return is_packed ? Link::dense : Link::none;
}

}  // namespace

Refusal refuse(const Conv& conv, const Node& node) {
  if (Refusal refusal = refuse_window(conv.window)) return refusal;
  return refuse_operands(node);
}

Refusal refuse(const Conv3D& conv, const Node& /*node*/) {
  return refuse_window({conv.window.axes[1], conv.window.axes[2]});
}

Refusal refuse(const TransposeConv& conv, const Node& node) {
  if (int64_t{conv.window.height.stride} * conv.window.width.stride > kMaxStridePixels) {
    return format("takes strides whose product is up to {}", kMaxStridePixels);
  }
  return refuse_operands(node);
}

Refusal refuse(const FullyConnected& /*op*/, const Node& node) { return refuse_operands(node); }
Refusal refuse(const BatchMatMul& /*op*/, const Node& node) { return refuse_operands(node); }
Refusal refuse(const Resize& /*op*/, const Node& node) { return refuse_types(node); }

Refusal refuse(const Pool& pool, const Node& node) {
  if (pool.kind == Pool::Kind::l2) return "has no kernel for it";
  if (node.input().dtype == DType::i16 && int64_t{pool.height} * pool.width > kMaxWideTerms) {
    return format("takes int16 windows of up to {} pixels", kMaxWideTerms);
  }
  return refuse_types(node);
}

Link link_of(const Job& job) {
  if (job.operation().as<Conv>() == nullptr || widened(job) || plan_winograd(job))
    return Link::none;
  return direct_link_of(job);
}

std::unique_ptr<Step> drive(const Conv& /*op*/, const Job& job) {
  if (const auto blocking = widened(job)) return blocked_product(*blocking, job);
  if (const auto plan = plan_winograd(job)) return winograd_product(*plan, job);
  const ConvGeometry conv = job.conv();
  if (direct_link_of(job) == Link::depthwise) {
    // Otherwise the threads share rows.
    const bool is_deep = conv.is_depthwise() && conv.batch == 1 &&
                         (conv.output_channels > conv.output_pixels() || conv.height.output == 1);
    return is_deep ? depthwise_by_channels(job) : drive(Chain{.depthwise = &job});
  }
  if (auto step = integer_winograd_product(job)) return step;
  return dense_product(Blocking::none(flattened(conv)), job);
}

std::unique_ptr<Step> drive(const FullyConnected& op, const Job& job) {
  return dense_product(Blocking::none(flattened(op.geometry(job.node()))), job);
}

std::unique_ptr<Step> drive(const TransposeConv& op, const Job& job) {
  const TransposeConv::Geometry conv = op.geometry(job.node());
  std::unique_ptr<Step> step = blocked_product(Blocking::transposed(conv), job);
  step->info.kernel = job.info("transposed convolution").kernel;
  step->info.multiply_adds = conv.multiply_adds();
  return step;
}

}  // namespace plait::cpu
