#include "compat/nnapi/translate/windows.h"

#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {

bool is_same_padding(int32_t code) {
  expect(code == ANEURALNETWORKS_PADDING_SAME || code == ANEURALNETWORKS_PADDING_VALID,
         "has the padding {}; expected SAME (1) or VALID (2)", code);
  return code == ANEURALNETWORKS_PADDING_SAME;
}

WindowOptions::WindowOptions(const Context& op, size_t first, size_t further) {
  const size_t after_implicit = first + 3 + further;
  size_t next = first;
  if (after_implicit < op.input_count() &&
      op.operand(after_implicit).code == ANEURALNETWORKS_INT32) {
    for (WindowAxis* axis : {&window_.width, &window_.height}) {
      axis->pad_before = op.integer(next++);
      axis->pad_after = op.integer(next++);
    }
  } else {
    window_.same = is_same_padding(op.integer(next++));
  }
  window_.width.stride = op.integer(next++);
  window_.height.stride = op.integer(next++);
  after_strides_ = next;
}

}  // namespace plait::nnapi
