#include "handles.h"

namespace {

static_assert(static_cast<int>(plait::DType::f32) == PLAIT_FLOAT32 &&
              static_cast<int>(plait::DType::u64) == PLAIT_UINT64);

bool has_one_scale(const plait_tensor* tensor) {
  return tensor != nullptr && tensor->tensor->quantization.scales.size() == 1;
}

// Null if the file declares no such axis.
const plait::Dimension* declared_dimension(const plait_tensor* tensor, size_t axis) {
  const plait::Dimensions* declared = tensor->tensor->declared.get();
  return declared != nullptr && axis < declared->size() ? &(*declared)[axis] : nullptr;
}

}  // namespace

const char* plait_tensor_name(const plait_tensor* tensor) {
  return tensor != nullptr ? tensor->tensor->name.c_str() : "";
}

plait_dtype plait_tensor_dtype(const plait_tensor* tensor) {
  return tensor != nullptr ? static_cast<plait_dtype>(tensor->tensor->dtype) : PLAIT_FLOAT32;
}

size_t plait_tensor_rank(const plait_tensor* tensor) {
  return tensor != nullptr ? tensor->tensor->rank() : 0;
}

const int64_t* plait_tensor_dims(const plait_tensor* tensor) {
  return tensor != nullptr ? tensor->tensor->shape.data() : nullptr;
}

int plait_tensor_dim_is_open(const plait_tensor* tensor, size_t axis) {
  if (axis >= plait_tensor_rank(tensor)) return 0;
  if (!tensor->tensor->declared) return tensor->tensor->open_axes >> axis & 1;
  const plait::Dimension* dimension = declared_dimension(tensor, axis);
  return dimension == nullptr || !dimension->length ? 1 : 0;
}

const char* plait_tensor_dim_name(const plait_tensor* tensor, size_t axis) {
  const plait::Dimension* dimension =
      tensor != nullptr ? declared_dimension(tensor, axis) : nullptr;
  return dimension != nullptr ? dimension->name.c_str() : "";
}

size_t plait_tensor_bytes(const plait_tensor* tensor) {
  return tensor != nullptr ? tensor->tensor->bytes() : 0;
}

float plait_tensor_scale(const plait_tensor* tensor) {
  return has_one_scale(tensor) ? tensor->tensor->scale() : 0;
}

int32_t plait_tensor_zero_point(const plait_tensor* tensor) {
  return has_one_scale(tensor) ? tensor->tensor->zero_point() : 0;
}

const void* plait_tensor_data(const plait_tensor* tensor) {
  return tensor != nullptr ? tensor->data : nullptr;
}
