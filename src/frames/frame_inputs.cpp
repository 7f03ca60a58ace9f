#include "frames/frame_inputs.h"

namespace plait::frames {

// The checks and allocations come before the input, or what it is bound to, changes.
Fit FrameInputs::bind(Session& session, size_t index, const plait_frame& frame,
                      const plait_frame_options& options) {
  const Tensor& tensor = session.input(index);
  const Frame checked = checked_frame(frame);
  const MemoryBudget& memory = session.program().context().memory;
  ThreadPool& pool = session.program().pool();
  Input& input = inputs_.try_emplace(&tensor, memory).first->second;
  const Shape own_shape = tensor.shape == input.fitted_shape ? input.own_shape : tensor.shape;
  const Conversion conversion =
      with_context([&] { return format("input '{}'", tensor.name); },
                   [&] { return plan_conversion(checked.size, tensor, own_shape, options); });
  ChargedBytes larger;
  if (input.elements.size() < conversion.bytes()) {
    larger = memory.allocate(conversion.bytes(), "a frame's input");
  }
  input.converter.prepare(conversion, pool.threads());
  if (conversion.shape != tensor.shape) session.resize_input(index, conversion.shape);

  if (larger.size() > 0) input.elements = std::move(larger);
  input.own_shape = own_shape;
  input.fitted_shape = conversion.shape;
  Crew crew(pool);
  input.converter.convert(checked, input.elements.data(), crew);
  session.bind_input(index, input.elements.data(), conversion.bytes());
  return conversion.fit;
}

}  // namespace plait::frames
