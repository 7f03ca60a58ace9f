// OrtValue: a tensor on the host or on a GPU. Copies share the elements.
#pragma once

#include "allocators.h"
#include "runtime/gpu_memory.h"

namespace plait::ort {

struct Value {
  DType dtype = DType::f32;
  Shape shape;
  MemoryInfo memory;
  std::shared_ptr<void> data;  // owns nothing if the client does

  // Uninitialized.
  static Value allocated(DType dtype, const Shape& shape, const MemoryInfo& memory);

  size_t bytes() const { return product(shape) * size_of(dtype); }
  Place place() const { return {data.get(), memory.gpu()}; }
};

// Throws unless the two have one type and shape.
void copy_value(const Value& from, const Value& to, void* stream = nullptr);

}  // namespace plait::ort
