#include "kernels.h"

#include "threads.h"

namespace plait::python {
namespace {

Shape shape_of(const plait_operand& operand) { return {operand.dims, operand.dims + operand.rank}; }

// For each operand, None or what `convert` makes of it.
template <class Convert>
nb::list each_operand(const plait_operand* const* operands, size_t count, const Convert& convert) {
  nb::list converted;
  for (const plait_operand* operand : std::span(operands, count)) {
    converted.append(operand != nullptr ? convert(*operand) : nb::none());
  }
  return converted;
}

nb::object describe_operand(const plait_operand& operand) {
  return nb::make_tuple("", to_python(to_string(static_cast<DType>(operand.dtype))),
                        to_python(shape_of(operand)), operand.scale, operand.zero_point,
                        to_python(shape_of(operand)));
}

// A copy, since Python may keep the array, if only in a traceback, after the arena is gone.
nb::object copy_operand(const plait_operand& operand) {
  if (operand.data == nullptr && operand.bytes > 0) return nb::none();
  return copy_to_array(static_cast<DType>(operand.dtype), shape_of(operand), operand.data);
}

nb::object attribute_item(const plait_attribute& attribute, size_t i) {
  switch (attribute.kind) {
    case PLAIT_ATTRIBUTE_INTEGERS: return nb::int_(attribute.integers[i]);
    case PLAIT_ATTRIBUTE_FLOATS: return nb::float_(attribute.floats[i]);
    case PLAIT_ATTRIBUTE_TEXTS: return nb::bytes(attribute.texts[i], attribute.text_bytes[i]);
    case PLAIT_ATTRIBUTE_TENSOR: break;
  }
  return copy_operand(*attribute.tensor);
}

nb::dict copy_attributes(const plait_custom_call& call) {
  nb::dict attributes;
  for (const plait_attribute* each : std::span(call.attributes, call.attribute_count)) {
    nb::list items;
    for (size_t i = 0; i < each->count; ++i) items.append(attribute_item(*each, i));
    attributes[to_python(each->name)] = each->is_list != 0 ? nb::object(items) : items[0];
  }
  return attributes;
}

// The method answers with the reason for a failure, or with a list that has an item for each
// output.
const char* call_kernel(const plait_custom_call& call, const char* method,
                        FunctionRef<void(size_t, nb::handle)> store) {
  thread_local std::string reason;
  reason.clear();
  with_gil([&] {
    // Held by hand: if Python unwinds this thread at exit, no destructor may touch an object.
    nb::handle bound;
    nb::handle arguments;
    try {
      bound = nb::getattr(static_cast<PyObject*>(call.user_data), method).release();
      arguments = nb::make_tuple(each_operand(call.inputs, call.input_count, copy_operand),
                                 each_operand(call.inputs, call.input_count, describe_operand),
                                 each_operand(call.outputs, call.output_count, describe_operand),
                                 nb::bytes(call.options, call.option_bytes), copy_attributes(call))
                      .release();
      const nb::object answer = nb::steal(PyObject_CallObject(bound.ptr(), arguments.ptr()));
      if (!answer.is_valid()) throw nb::python_error();
      if (nb::isinstance<nb::str>(answer)) reason = nb::str(answer).c_str();
      for (size_t i = 0; reason.empty() && i < call.output_count; ++i) store(i, answer[i]);
    } catch (const std::exception& error) {
      reason = error.what();
    }
    bound.dec_ref();
    arguments.dec_ref();
  });
  return reason.empty() ? nullptr : reason.c_str();
}

const char* infer_in_python(const plait_custom_call* call) {
  return call_kernel(*call, "infer", [&](size_t i, nb::handle dims) {
    if (dims.is_none()) return;
    const Shape shape = shape_from(dims);
    call->set_output_shape(call, i, shape.data(), shape.size());
  });
}

const char* run_in_python(const plait_custom_call* call) {
  return call_kernel(*call, "run", [&](size_t i, nb::handle array) {
    const Buffer buffer(array);
    expect(buffer.bytes() == call->outputs[i]->bytes, "output {} has the wrong size", i);
    copy_bytes(call->outputs[i]->data, buffer.data(), buffer.bytes());
  });
}

}  // namespace

plait_custom_op custom_op_for(const char* name, nb::handle kernel) {
  return {name, infer_in_python, run_in_python, kernel.ptr()};
}

}  // namespace plait::python
