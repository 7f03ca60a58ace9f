// Arrays that stay on an NVIDIA GPU, as DLPack describes them.
#pragma once

#include <nanobind/ndarray.h>

#include "backends/queue.h"
#include "convert.h"

namespace plait::python {

// The memory of a DLPack capsule, which stays in place for as long as this lives.
class DeviceBuffer {
 public:
  // Throws unless the array is contiguous and has the input's type.
  DeviceBuffer(nb::handle capsule, const Tensor& declared);

  const void* address() const { return array_.data(); }
  size_t bytes() const { return array_.nbytes(); }
  int device() const { return array_.device_id(); }
  // With the batch axis of 1, if it lacks that.
  const Shape& shape() const { return shape_; }

 private:
  nb::ndarray<nb::ro> array_;
  Shape shape_;
};

// A plait.DeviceArray, which keeps the memory.
nb::object device_array(const Tensor& tensor, std::shared_ptr<Memory> memory, int device);

void define_gpu_memory(nb::module_& module);

}  // namespace plait::python
