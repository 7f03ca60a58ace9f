#include "backends/gpu/job.h"

namespace plait::gpu {

static_assert(kF32 == static_cast<int>(DType::f32) && kF16 == static_cast<int>(DType::f16) &&
              kI8 == static_cast<int>(DType::i8) && kU8 == static_cast<int>(DType::u8) &&
              kI16 == static_cast<int>(DType::i16) && kI32 == static_cast<int>(DType::i32) &&
              kI64 == static_cast<int>(DType::i64) &&
              kBoolean == static_cast<int>(DType::boolean) &&
              kBF16 == static_cast<int>(DType::bf16));
static_assert(std::extent_v<decltype(Walk::sizes)> == kMaxRank);

StepInfo Job::info(std::string kernel) const {
  StepInfo info = group.info(graph, std::move(kernel));
  info.writes_with_pitch = true;
  std::erase_if(info.overwritable, [&](TensorId input) { return !lines_up(input); });
  return info;
}

bool Job::lines_up(TensorId input) const {
  const Tensor& x = graph.tensors[input];
  const Tensor& y = *output().tensor;
  return x.elements() == y.elements() && x.bytes() == y.bytes();
}

StepInfo Job::overwriting_info(std::string kernel) const {
  StepInfo result = info(std::move(kernel));
  const TensorId first = node().input_id();
  if (std::ranges::count(result.inputs, first) == 1 && lines_up(first))
    result.overwritable = {first};
  return result;
}

Kernel Job::kernel(const Variant& variant, const char* name) const {
  return compile_queue.kernel(variant, name, context.disk);
}

std::string Job::types(TensorId other) const {
  return type_definition("X_TYPE", node().input().dtype) +
         type_definition("Y_TYPE", output().tensor->dtype) +
         (other != kAbsent ? type_definition("OTHER_TYPE", graph.tensors[other].dtype) : "");
}

Variant Job::in_teams(std::string_view file, int least, int64_t results, int64_t terms) const {
  constexpr int kLargeTeam = 256;
  constexpr int64_t kItemsToFillUnit = 1024;
  const auto pays = [&](int size) {
    return terms >= int64_t{2} * size &&
           results * size <= kItemsToFillUnit * capabilities.compute_units;
  };
  if (pays(kLargeTeam) && capabilities.takes_group(kLargeTeam, kLargeTeam * kVectorBytes)) {
    return {.file = file, .quantized = quantized(), .team = kLargeTeam, .group = kLargeTeam};
  }
  return {file, quantized(), pays(team()) ? team() : least};
}

Input Job::tensor(TensorId id) const {
  if (id == kAbsent) return {};
  if (!graph.tensors[id].is_constant()) return {id, graph.tensors[id].bytes()};
  const SharedBytes& bytes = graph.tensors[id].constant;
  return {.held = context.weights.get<DeviceMemory>(
              bytes, capabilities.api, [&] { return device.store(bytes.data(), bytes.size()); })};
}

Input Job::table(const void* items, size_t bytes) const {
  Charge charge = charge_for_table(bytes, context.memory);
  const auto owner = std::make_shared<std::pair<DeviceMemory, Charge>>(device.store(items, bytes),
                                                                       std::move(charge));
  return {.held = {owner, &owner->first}};
}

Output Job::output() const {
  const TensorId id = graph.operations[group.last()].outputs[0];
  return {id, &graph.tensors[id]};
}

CheckedOutput Job::checked_output() const {
  return {output(), overflow("its result", output().tensor->dtype)};
}

Failure Job::overflow(const char* what, DType dtype) const {
  const Failure failure = too_large(what, dtype);
  return {failure.message.empty() ? "" : format("{}: {}", operation(), failure.message)};
}

Failure too_large(const char* what, DType dtype) {
  if (!is_16_bit_float(dtype)) return {};
  return {format("a value in {} is too large for {}; choose the precision {}float32", what, dtype,
                 dtype == DType::f16 ? "bfloat16, tf32 or " : "")};
}

AligningKernel::AligningKernel(const Job& job, Variant variant, const char* name, Alignment best)
    : compile_queue_(&job.compile_queue),
      disk_(&job.context.disk),
      variant_(std::move(variant)),
      name_(name),
      best_(best) {
  (*this)(best);
}

Kernel AligningKernel::operator()(Alignment found) const {
  const Alignment both{best_.input && found.input, best_.output && found.output};
  return compile_queue_->kernel(aligned(variant_, both), name_, *disk_);
}

Variant AligningKernel::aligned(Variant variant, Alignment alignment) {
  variant.definitions +=
      format(" -DALIGNED_INPUT={:d} -DALIGNED_OUTPUT={:d}", alignment.input, alignment.output);
  return variant;
}

Limits limits_for(const Tensor& output, Activation activation) {
  if (!is_8_bit(output.dtype)) return {activation.min, activation.max, 0};
  const Rounding rounding = rounding_for(output, activation);
  return {rounding.low, rounding.high, rounding.zero_point};
}

Axis axis_of(const SlidingAxis& axis) {
  expect_supported(std::max(axis.span(axis.output), axis.pad) <= INT32_MAX,
                   "a GPU kernel takes a padded input of up to {} positions", INT32_MAX);
  return {narrow(axis.input),    narrow(axis.output), narrow(axis.size),    narrow(axis.stride),
          narrow(axis.dilation), narrow(axis.pad),    narrow(axis.overhang)};
}

std::optional<Function> function_of(const Unary& op) {
  using enum Unary::Kind;
  // In the order of UnaryCode.
  constexpr std::array kKinds{identity, abs, negate, square,    sqrt,      rsqrt, exp,
                              log,      sin, cos,    erf,       logistic,  tanh,  hard_swish,
                              swish,    elu, gelu,   gelu_tanh, leaky_relu};
  static_assert(kKinds[kLeakyRelu] == leaky_relu);
  const auto code = std::ranges::find(kKinds, op.kind) - kKinds.begin();
  if (code == std::ssize(kKinds)) return std::nullopt;
  return Function{narrow(code), op.slope, {op.activation.min, op.activation.max, 0}};
}

Walk walk_of(const Shape& shape, const Coordinates& strides) {
  Walk walk{};
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    const int inner = walk.rank - 1;
    if (inner >= 0 && strides[axis] == int64_t{walk.strides[inner]} * walk.sizes[inner]) {
      walk.sizes[inner] = narrow(walk.sizes[inner] * shape[axis]);
    } else {
      walk.sizes[walk.rank] = narrow(shape[axis]);
      walk.strides[walk.rank++] = narrow(strides[axis]);
    }
  }
  return walk;
}

}  // namespace plait::gpu
