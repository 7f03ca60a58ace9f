#include "graph/tensor.h"

namespace plait {

std::string to_string(const Tensor& tensor) { return format("{}{}", tensor.dtype, tensor.shape); }

}  // namespace plait
