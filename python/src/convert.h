// Text and arrays, between the core and Python.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>

#include "graph/model.h"
#include "runtime/options.h"

namespace plait::python {

namespace nb = nanobind;

// What a model names need not be UTF-8.
nb::str to_python(std::string_view text);
nb::tuple to_python(const Shape& shape);
nb::bytes to_python(std::span<const std::byte> bytes);
nb::dict to_python(const Texts& texts);

// Python has addresses as numbers.
inline void* pointer_at(uintptr_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Paths, and the values of options, which may be paths, arrive as bytes.
inline std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
Options options_from(const nb::dict& settings);
Shape shape_from(nb::handle dims);

// A new NumPy array with a copy of the elements.
nb::object copy_to_array(DType dtype, const Shape& shape, const void* data);

// The same without a copy: the array keeps the memory.
nb::object array_over(DType dtype, const Shape& shape, std::shared_ptr<std::byte> memory);

// The memory of a contiguous array, which stays in place for as long as this lives.
class Buffer {
 public:
  explicit Buffer(nb::handle array);

  void* data() const { return view_->buf; }
  size_t bytes() const { return view_->len; }
  Shape shape() const;

 private:
  struct Release {
    void operator()(Py_buffer* view) const;
  };

  std::unique_ptr<Py_buffer, Release> view_;
};

}  // namespace plait::python
