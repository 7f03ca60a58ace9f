#include "graph/custom_ops.h"

#include "base/shared_library.h"

namespace plait {
namespace {

plait_operand operand_for(const Tensor& tensor) {
  const bool has_one_scale = tensor.quantization.scales.size() == 1;
  return {static_cast<plait_dtype>(tensor.dtype),
          tensor.rank(),
          tensor.shape.data(),
          has_one_scale ? tensor.scale() : 0,
          has_one_scale ? tensor.zero_point() : 0,
          tensor.bytes(),
          const_cast<std::byte*>(tensor.constant.data())};
}

}  // namespace

void CustomRegistry::add(const plait_custom_op& op) {
  if (op.name == nullptr || op.run == nullptr) {
    fail(ErrorCode::invalid_argument, "a custom operator needs a name and a run function");
  }
  if (!ops_.emplace(op.name, op).second) {
    fail(ErrorCode::invalid_argument, "the custom operator '{}' is registered twice", op.name);
  }
}

void CustomRegistry::load(const std::string& library) {
  // A bare name would send the loader searching the system's folders.
  const std::string path = library.find('/') == std::string::npos ? "./" + library : library;
  const auto list = reinterpret_cast<decltype(&plait_custom_ops)>(
      with_context([] { return "cannot load custom operators"; },
                   [&] { return load_symbol(path, "plait_custom_ops"); }));
  CustomRegistry extended = *this;
  for (const plait_custom_op* op = list(); op != nullptr && op->name != nullptr; ++op) {
    extended.add(*op);
  }
  *this = std::move(extended);
}

const plait_custom_op& CustomRegistry::at(const std::string& name) const {
  expect_supported(contains(name), "no kernel is registered for the custom operator '{}'", name);
  return ops_.at(name);
}

CustomCall::CustomCall(const CustomRegistry& registry, const Custom& op, const Node& node)
    : kernel_(registry.at(op.name)), operands_(node.input_count() + node.output_count()) {
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) operands_[i] = operand_for(node.input(i));
    pointers_.push_back(node.has_input(i) ? &operands_[i] : nullptr);
  }
  for (size_t i = 0; i < node.output_count(); ++i) {
    pointers_.push_back(&(operands_[node.input_count() + i] = operand_for(node.output(i))));
    call_.shapes.push_back(node.output(i).shape);
  }
  static_cast<plait_custom_call&>(call_) = {kernel_.user_data,
                                            op.options.data(),
                                            op.options.size(),
                                            node.input_count(),
                                            pointers_.data(),
                                            node.output_count(),
                                            pointers_.data() + node.input_count(),
                                            set_output_shape};
}

void CustomCall::set_output_shape(const plait_custom_call* call, size_t index, const int64_t* dims,
                                  size_t rank) noexcept {
  auto& self = const_cast<Call&>(static_cast<const Call&>(*call));
  if (index >= self.shapes.size() || rank > kMaxRank || (dims == nullptr && rank > 0)) {
    self.misuse = "set_output_shape got an index or a rank that is out of range";
  } else {
    self.shapes[index] = Shape(dims, dims + rank);
  }
}

std::vector<Shape> CustomCall::infer() {
  const char* refusal = kernel_.infer != nullptr ? kernel_.infer(&call_) : nullptr;
  if (refusal == nullptr) refusal = call_.misuse;
  if (refusal != nullptr) fail(ErrorCode::invalid_model, "{}", refusal);
  return call_.shapes;
}

void CustomCall::run() {
  if (const char* reason = kernel_.run(&call_)) fail(ErrorCode::run_failed, "{}", reason);
}

}  // namespace plait
