/* WindowMax, a custom operator: cuts the last axis into windows, and finds the peak of each.
 *
 *   options   the window's length, a little-endian uint32
 *   input     float32 or uint8 [..., n]
 *   outputs   the peaks, of the input's type [..., n / length]
 *             their positions within their windows, int32 [..., n / length] */
#include <math.h>

#include "plait/custom_op.h"

enum { kMaxRank = 8 };

/* 0 if the options are malformed. They need not be aligned. */
static size_t window_length(const plait_custom_call* call) {
  const uint8_t* bytes = call->options;
  if (call->option_bytes != 4) return 0;
  return bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16 | (size_t)bytes[3] << 24;
}

/* The model file is not to be trusted, so this checks all that `run` relies on. */
static const char* infer(const plait_custom_call* call) {
  if (call->input_count != 1 || call->inputs[0] == NULL || call->output_count != 2) {
    return "expected one input and two outputs";
  }
  const plait_operand* input = call->inputs[0];
  const int64_t length = (int64_t)window_length(call);
  if (length == 0) return "expected four option bytes that hold a length above 0";
  if (input->dtype != PLAIT_FLOAT32 && input->dtype != PLAIT_UINT8) {
    return "expected a float32 or uint8 input";
  }
  if (call->outputs[0]->dtype != input->dtype || call->outputs[1]->dtype != PLAIT_INT32) {
    return "expected outputs of the input's type and of int32";
  }
  if (input->rank < 1 || input->rank > kMaxRank) return "expected an input of rank 1 to 8";
  if (input->dims[input->rank - 1] % length != 0) return "the last axis is not whole windows";

  int64_t dims[kMaxRank];
  for (size_t axis = 0; axis < input->rank; ++axis) dims[axis] = input->dims[axis];
  dims[input->rank - 1] /= length;
  call->set_output_shape(call, 0, dims, input->rank);
  call->set_output_shape(call, 1, dims, input->rank);
  return NULL;
}

static float get(const plait_operand* operand, size_t i) {
  if (operand->dtype == PLAIT_UINT8) return ((const uint8_t*)operand->data)[i];
  return ((const float*)operand->data)[i];
}

static void set(const plait_operand* operand, size_t i, float value) {
  if (operand->dtype == PLAIT_UINT8) {
    ((uint8_t*)operand->data)[i] = (uint8_t)value;
  } else {
    ((float*)operand->data)[i] = value;
  }
}

static const char* run(const plait_custom_call* call) {
  const plait_operand* input = call->inputs[0];
  const size_t length = window_length(call);
  const size_t windows = call->outputs[1]->bytes / sizeof(int32_t);
  int32_t* positions = call->outputs[1]->data;

  for (size_t window = 0; window < windows; ++window) {
    const size_t start = window * length;
    size_t best = start;
    for (size_t i = start; i < start + length; ++i) {
      if (isnan(get(input, i))) return "a window with a NaN has no peak";
      if (get(input, i) > get(input, best)) best = i;
    }
    set(call->outputs[0], window, get(input, best));
    positions[window] = (int32_t)(best - start);
  }
  return NULL;
}

const plait_custom_op* plait_custom_ops(void) {
  static const plait_custom_op ops[] = {{.name = "WindowMax", .infer = infer, .run = run}, {0}};
  return ops;
}
