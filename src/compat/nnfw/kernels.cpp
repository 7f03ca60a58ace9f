#include "kernels.h"

#include "tensor_info.h"

namespace plait::nnfw {
namespace {

// Appends all of them, or returns false.
bool describe(std::span<const plait_operand* const> operands, std::vector<nnfw_operand>& list) {
  for (const plait_operand* operand : operands) {
    nnfw_operand& described = list.emplace_back();
    if (operand == nullptr) continue;
    const auto info = tensor_info(DType(operand->dtype), {operand->dims, operand->rank});
    if (!info) return false;
    described = {*info, operand->data};
  }
  return true;
}

const char* call_kernel(const plait_custom_call* call) {
  std::vector<nnfw_operand> inputs;
  std::vector<nnfw_operand> outputs;
  if (!describe({call->inputs, call->input_count}, inputs) ||
      !describe({call->outputs, call->output_count}, outputs)) {
    return "an operand has a type or a rank that nnfw_tensorinfo cannot describe";
  }
  // The kernel may write to its options, and the model's bytes are read-only.
  const auto* bytes = static_cast<const char*>(call->options);
  std::vector<char> options(bytes, bytes + call->option_bytes);
  nnfw_custom_kernel_params params{inputs.size(), inputs.data(), outputs.size(), outputs.data()};
  reinterpret_cast<nnfw_custom_eval>(call->user_data)(&params, options.data(), options.size());
  return nullptr;
}

}  // namespace

void attach_kernels(Model& model, const Kernels& kernels) {
  for (const auto& [name, kernel] : kernels) {
    model.custom_ops.add(
        {.name = name.c_str(), .run = call_kernel, .user_data = reinterpret_cast<void*>(kernel)});
  }
  for (const Graph& graph : model.graphs) {
    for (const Operation& operation : graph.operations) {
      const auto* custom = operation.as<Custom>();
      if (custom == nullptr || kernels.contains(custom->name)) continue;
      fail(ErrorCode::unsupported,
           "the custom operator '{}' has no kernel; call nnfw_register_custom_op_info first",
           custom->name);
    }
  }
}

}  // namespace plait::nnfw
