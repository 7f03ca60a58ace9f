// One group of operations on its way to becoming a step, and the means to make its arguments.
#pragma once

#include <bit>

#include "backends/fusion.h"
#include "backends/gpu/compile_queue.h"
#include "backends/gpu/products/choices.h"
#include "backends/step_table.h"

namespace plait::gpu {

struct Job {
  const Graph& graph;
  const Group& group;
  const CompileContext& context;
  CompileQueue& compile_queue;
  Choices& choices;
  Precision precision;
  const Device& device = compile_queue.device();
  const Capabilities& capabilities = device.capabilities();

  const Operation& operation() const { return graph.operations[group.main]; }
  Node node() const { return graph.node(operation()); }
  bool quantized() const { return node().input().dtype == DType::i8; }
  // It says that the step honours a pitch, as any does that writes through `output()`.
  StepInfo info(std::string kernel) const;
  // The same for a kernel whose output may take the place of its first input.
  StepInfo overwriting_info(std::string kernel) const;

  // Whether an input lines up with the output, byte for byte.
  bool lines_up(TensorId input) const;

  Kernel kernel(const Variant& variant, const char* name) const;
  // The definitions for the types of the first input, the output and maybe another input.
  std::string types(TensorId other = kAbsent) const;
  // The usual size of a team, for kernels that share a result between work-items.
  int team() const { return std::min(capabilities.group_size(), 16); }
  // A variant whose teams have `least` items each. They are larger if there are so few results, of
  // so many terms each, that most of the device would otherwise idle.
  Variant in_teams(std::string_view file, int least, int64_t results, int64_t terms) const;

  // Uploads a constant, once for the whole Program.
  Input tensor(TensorId id) const;
  Input input(size_t i = 0) const { return tensor(node().input_id(i)); }
  // The result of the group's last operation.
  Output output() const;
  CheckedOutput checked_output() const;
  // `too_large` for a run, whose errors do not otherwise name the operation.
  Failure overflow(const char* what, DType dtype) const;

  // Uploads an array that was made on the host.
  template <class Array>
  Input table(const Array& items) const {
    return table(items.data(), items.size() * sizeof(items[0]));
  }
  Input table(const void* items, size_t bytes) const;
};

// For when some of `what` does not fit in that type. None if it is no 16-bit float.
Failure too_large(const char* what, DType dtype);

// Whether a kernel's vectors can reach its input, and its output with all that is laid out like it.
struct Alignment {
  bool input = true;
  bool output = true;
};

// A kernel that has a program for each Alignment, which is known only once its step is bound.
class AligningKernel {
 public:
  // `best` is what the shapes allow. That program is built with the model's others.
  AligningKernel(const Job& job, Variant variant, const char* name, Alignment best);

  Kernel operator()(Alignment found) const;
  // With ALIGNED_INPUT and ALIGNED_OUTPUT defined.
  static Variant aligned(Variant variant, Alignment alignment);

 private:
  CompileQueue* compile_queue_;
  const DiskCache* disk_;
  Variant variant_;
  const char* name_;
  Alignment best_;
};

// A size or an index, which the verifier has bounded.
inline int narrow(int64_t value) { return static_cast<int>(value); }

inline int type_of(const Tensor& tensor) { return static_cast<int>(tensor.dtype); }
inline size_t block_bytes(DType dtype) { return 4 * size_of(dtype); }
Limits limits_for(const Tensor& output, Activation activation = {});
// Throws if a position in the padded input does not fit in 32 bits.
Axis axis_of(const SlidingAxis& axis);
// With as few axes as will do, since each costs a division.
Walk walk_of(const Shape& shape, const Coordinates& strides);
// Reads an input of shape `from` for each element of the output.
inline Walk broadcast_walk(const Shape& from, const Shape& output) {
  return walk_of(output, broadcast_strides(from, output));
}
// A line of source that defines the macro as a list of a struct's fields.
template <class Fields>
std::string list_definition(const char* macro, const Fields& fields) {
  using Words = std::array<int, sizeof fields / sizeof(int)>;
  return format("#define {} {}\n", macro, join(std::bit_cast<Words>(fields)));
}
// Nothing if the kernels lack it.
std::optional<Function> function_of(const Unary& op);

}  // namespace plait::gpu
