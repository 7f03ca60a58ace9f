#include "convert.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "base/error.h"

namespace plait::python {
namespace {

void check_rank(size_t rank) {
  if (rank > kMaxRank) {
    fail(ErrorCode::invalid_argument, "expected at most {} dimensions; got {}", kMaxRank, rank);
  }
}

}  // namespace

nb::str to_python(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::tuple to_python(const Shape& shape) {
  nb::list dims;
  for (const int64_t dim : shape) dims.append(dim);
  return nb::tuple(dims);
}

nb::bytes to_python(std::span<const std::byte> bytes) {
  return nb::bytes(bytes.data(), bytes.size());
}

nb::dict to_python(const Texts& texts) {
  nb::dict entries;
  for (const auto& [key, text] : texts) entries[to_python(key)] = to_python(text);
  return entries;
}

Options options_from(const nb::dict& settings) {
  Options options;
  for (const auto [key, value] : settings) {
    set_option(options, nb::cast<std::string>(key), text_of(nb::cast<nb::bytes>(value)));
  }
  return options;
}

Shape shape_from(nb::handle dims) {
  check_rank(nb::len(dims));
  Shape shape;
  for (const nb::handle dim : dims) shape.push_back(nb::cast<int64_t>(dim));
  check_shape(shape);
  return shape;
}

nb::object copy_to_array(DType dtype, const Shape& shape, const void* data) {
  const nb::object empty = nb::module_::import_("numpy").attr("empty");
  nb::object array = empty(to_python(shape), to_python(to_string(dtype)));
  const Buffer buffer(array);
  copy_bytes(buffer.data(), data, buffer.bytes());
  return array;
}

nb::object array_over(DType dtype, const Shape& shape, std::shared_ptr<std::byte> memory) {
  using Owner = std::shared_ptr<std::byte>;
  void* const data = memory.get();
  const nb::capsule owner(new Owner(std::move(memory)),
                          [](void* each) noexcept { delete static_cast<Owner*>(each); });
  const nb::ndarray<nb::memview, uint8_t> bytes(data, {product(shape) * size_of(dtype)}, owner);
  const nb::object ndarray = nb::module_::import_("numpy").attr("ndarray");
  return ndarray(to_python(shape), to_python(to_string(dtype)), bytes);
}

Buffer::Buffer(nb::handle array) : view_(new Py_buffer{}) {
  if (PyObject_GetBuffer(array.ptr(), view_.get(), PyBUF_C_CONTIGUOUS) != 0) {
    throw nb::python_error();
  }
}

Shape Buffer::shape() const {
  check_rank(view_->ndim);
  return {view_->shape, view_->shape + view_->ndim};
}

void Buffer::Release::operator()(Py_buffer* view) const {
  PyBuffer_Release(view);
  delete view;
}

}  // namespace plait::python
