#include "dlpack.h"

#include "base/error.h"

namespace plait::python {
namespace {

nb::dlpack::dtype dlpack_type(DType dtype) {
  using enum nb::dlpack::dtype_code;
  const auto code = dtype == DType::bf16      ? Bfloat
                    : dtype == DType::c64     ? Complex
                    : dtype == DType::boolean ? Bool
                    : is_float(dtype)         ? Float
                    : range_of(dtype).min < 0 ? Int
                                              : UInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

bool is_contiguous(const nb::ndarray<nb::ro>& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0 && array.size() > 0;) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return false;
    stride *= static_cast<int64_t>(array.shape(axis));
  }
  return true;
}

}  // namespace

DeviceBuffer::DeviceBuffer(nb::handle capsule, const Tensor& declared)
    : array_(nb::cast<nb::ndarray<nb::ro>>(capsule)) {
  if (array_.dtype() != dlpack_type(declared.dtype) || !is_contiguous(array_)) {
    fail(ErrorCode::invalid_argument,
         "input '{}' is on a GPU, and so must be contiguous and {} already", declared.name,
         declared.dtype);
  }
  nb::list dims;
  if (array_.ndim() + 1 == declared.rank() && declared.shape[0] == 1) dims.append(1);
  for (size_t axis = 0; axis < array_.ndim(); ++axis) dims.append(array_.shape(axis));
  shape_ = shape_from(dims);
}

nb::object device_array(const Tensor& tensor, std::shared_ptr<Memory> memory, int device) {
  using Owner = std::shared_ptr<Memory>;
  void* const address = memory ? memory->device_address() : nullptr;
  const nb::capsule owner(new Owner(std::move(memory)),
                          [](void* each) noexcept { delete static_cast<Owner*>(each); });
  const std::vector<size_t> shape(tensor.shape.begin(), tensor.shape.end());
  const nb::ndarray<nb::array_api> array(address, shape.size(), shape.data(), owner, nullptr,
                                         dlpack_type(tensor.dtype), nb::device::cuda::value,
                                         device);
  return nb::module_::import_("plait._device")
      .attr("DeviceArray")(to_python(tensor.shape), to_python(to_string(tensor.dtype)), array);
}

}  // namespace plait::python
