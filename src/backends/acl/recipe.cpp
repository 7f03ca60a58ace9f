#include "backends/acl/recipe.h"

#include "backends/acl/functions.h"
#include "base/arithmetic.h"

namespace plait::acl {

View Recipe::input(size_t i) const {
  const Tensor& tensor = node.input(i);
  if (tensor.is_constant()) return constant_view(tensor, settings.layout);
  return {node.input_id(i), describe(tensor, settings.layout)};
}

View Recipe::plain_input(size_t i) {
  const Tensor& tensor = node.input(i);
  if (tensor.is_constant()) return constant_view(tensor, Layout::nhwc);
  if (!is_reordered(tensor.shape, settings.layout)) {
    return {node.input_id(i), describe(tensor, Layout::nhwc)};
  }
  View plain = temporary(tensor);
  call<ACL_FUNCTION(Permute)>("permute", std::array{input(i), plain},
                              arm::PermutationVector(2U, 0U, 1U));
  return plain;
}

void Recipe::write_plain_output(FunctionRef<void(const View&)> write) {
  if (!is_reordered(node.output().shape, settings.layout)) {
    return write({node.output_id(), describe(node.output(), Layout::nhwc)});
  }
  const View plain = temporary(node.output());
  write(plain);
  call<ACL_FUNCTION(Permute)>("permute", std::array{plain, output()},
                              arm::PermutationVector(1U, 2U, 0U));
}

void Recipe::add(std::string_view name, Call call) {
  if (!info.kernel.ends_with(name)) info.kernel += format("{}{}", calls.empty() ? "" : " + ", name);
  calls.push_back(std::move(call));
}

View Recipe::temporary(const Tensor& tensor) {
  const ScratchOffset offset{info.scratch_bytes};
  info.scratch_bytes += round_up(tensor.bytes(), std::max(kAlignment, device_alignment()));
  return {offset, describe(tensor, Layout::nhwc)};
}

}  // namespace plait::acl
