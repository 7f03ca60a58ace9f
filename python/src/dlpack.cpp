#include "dlpack.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "base/error.h"
#include "runtime/gpu_memory.h"
#include "threads.h"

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

DType dtype_where(FunctionRef<bool(DType)> matches) {
  for (DType dtype{}; dtype != DType::packed; dtype = DType(index_of(dtype) + 1)) {
    if (matches(dtype)) return dtype;
  }
  fail(ErrorCode::unsupported, "the array has a type that plait lacks");
}

DType dtype_named(std::string_view name) {
  return dtype_where([&](DType dtype) { return to_string(dtype) == name; });
}

nb::object array_at(void* address, DType dtype, const Shape& shape, int device, nb::handle owner) {
  const std::vector<size_t> dims(shape.begin(), shape.end());
  const nb::ndarray<nb::array_api> array(address, dims.size(), dims.data(), owner, nullptr,
                                         dlpack_type(dtype), nb::device::cuda::value, device);
  return nb::module_::import_("plait._device")
      .attr("DeviceArray")(to_python(shape), to_python(to_string(dtype)), array,
                           reinterpret_cast<uintptr_t>(address));
}

nb::object array_of_capsule(nb::handle capsule) {
  using Owner = nb::ndarray<nb::ro>;
  const auto array = nb::cast<Owner>(capsule);
  if (!is_contiguous(array) || array.ndim() > kMaxRank)
    fail(ErrorCode::invalid_argument, "expected a contiguous array of at most {} dimensions",
         kMaxRank);
  const DType dtype = dtype_where([&](DType each) { return dlpack_type(each) == array.dtype(); });
  const nb::capsule owner(new Owner(array),
                          [](void* each) noexcept { delete static_cast<Owner*>(each); });
  return array_at(const_cast<void*>(array.data()), dtype,
                  {array.shape_ptr(), array.shape_ptr() + array.ndim()}, array.device_id(), owner);
}

// An address, and the number of its GPU if it is on one.
using Spot = std::pair<uintptr_t, std::optional<int>>;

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
  return array_at(address, tensor.dtype, tensor.shape, device, owner);
}

void define_gpu_memory(nb::module_& module) {
  module.def("new_gpu_array", [](std::string_view type, nb::handle dims, int device) {
    const Tensor tensor{.dtype = dtype_named(type), .shape = shape_from(dims)};
    std::shared_ptr<Memory> memory;
    without_gil(
        [&] { memory = owned_by_this_process<Memory>(allocate_on_gpu(device, tensor.bytes())); });
    return device_array(tensor, std::move(memory), device);
  });
  module.def("gpu_array_at",
             [](uintptr_t address, std::string_view type, nb::handle dims, int device) {
               return array_at(pointer_at(address), dtype_named(type), shape_from(dims), device,
                               nb::int_(address));
             });
  module.def("gpu_array_of", array_of_capsule);
  module.def("copy_memory", [](Spot from, Spot to, size_t bytes, uintptr_t stream) {
    without_gil([&] {
      copy_between({pointer_at(from.first), from.second}, {pointer_at(to.first), to.second}, bytes,
                   pointer_at(stream));
    });
  });
}

}  // namespace plait::python
