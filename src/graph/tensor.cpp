#include "graph/tensor.h"

namespace plait {

std::string to_string(const Tensor& tensor) {
  if (!tensor.blocks) return format("{}{}", tensor.dtype, tensor.shape);
  return format("{}int{}{}", tensor.blocks->is_signed ? "" : "u", tensor.blocks->bits,
                tensor.shape);
}

}  // namespace plait
