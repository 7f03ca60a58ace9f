#include "graph/tensor.h"

namespace plait {

size_t BlockEncoding::bytes_of(const Shape& shape) const {
  if (records != nullptr) return product(shape) / records->elements * records->bytes;
  return bytes_of(code_pitch > 0 ? product(shape, 0, shape.size() - 1) * code_pitch
                                 : product(shape));
}

std::string encoding_name(const Tensor& tensor) {
  if (!tensor.blocks) return to_string(tensor.dtype);
  if (tensor.blocks->records != nullptr) return tensor.blocks->records->name;
  return format("{}int{}", tensor.blocks->is_signed ? "" : "u", tensor.blocks->bits);
}

std::string to_string(const Tensor& tensor) {
  return format("{}{}", encoding_name(tensor), tensor.shape);
}

Dimensions dimensions_of(const Tensor& tensor) {
  if (tensor.declared) return *tensor.declared;
  Dimensions dimensions(tensor.rank());
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if ((tensor.open_axes >> axis & 1) == 0) dimensions[axis].length = tensor.shape[axis];
  }
  return dimensions;
}

std::string to_string(const Dimension& dimension) {
  if (dimension.length) return std::to_string(*dimension.length);
  return dimension.name.empty() ? "?" : dimension.name;
}

}  // namespace plait
