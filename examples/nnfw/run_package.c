/* A program for neurun or onert, which knows nothing of plait.
 *
 *   run_package PACKAGE NUMBER...
 *
 * Runs a package of float32 inputs and outputs. The numbers fill the inputs in order, and each
 * output is printed on a line. The model may use the custom operator Scale. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nnfw.h"
#include "nnfw_experimental.h" /* for the custom operator alone */

static void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "run_package: %s\n", complaint);
  exit(EXIT_FAILURE);
}

#define CHECK(call) require((call) == NNFW_STATUS_NO_ERROR, #call " failed")

static size_t float_count(const nnfw_tensorinfo* info) {
  size_t count = 1;
  require(info->dtype == NNFW_TYPE_TENSOR_FLOAT32, "expected float32 tensors");
  for (int32_t axis = 0; axis < info->rank; ++axis) count *= (size_t)info->dims[axis];
  return count;
}

/* Multiplies its input by the float in its options. */
static void scale(nnfw_custom_kernel_params* params, char* options, size_t option_bytes) {
  float factor = 0;
  require(params->ninputs == 1 && params->noutputs == 1 && option_bytes == sizeof factor,
          "Scale takes one input, one output and one float");
  memcpy(&factor, options, sizeof factor);

  const size_t count = float_count(&params->outputs[0].type);
  require(count == float_count(&params->inputs[0].type), "Scale keeps the size of its input");
  const float* x = params->inputs[0].allocation;
  float* y = params->outputs[0].allocation;
  for (size_t i = 0; i < count; ++i) y[i] = factor * x[i];
}

static float* new_floats(size_t count) {
  float* values = calloc(count + 1, sizeof(float));
  require(values != NULL, "out of memory");
  return values;
}

static void set_inputs(nnfw_session* session, const float* values, size_t value_count) {
  uint32_t inputs = 0;
  CHECK(nnfw_input_size(session, &inputs));
  for (uint32_t i = 0; i < inputs; ++i) {
    nnfw_tensorinfo info;
    CHECK(nnfw_input_tensorinfo(session, i, &info));
    const size_t count = float_count(&info);
    require(count <= value_count, "too few numbers for the inputs");
    CHECK(nnfw_set_input(session, i, info.dtype, values, count * sizeof(float)));
    values += count;
    value_count -= count;
  }
  require(value_count == 0, "too many numbers for the inputs");
}

static size_t output_length(nnfw_session* session, uint32_t index) {
  nnfw_tensorinfo info;
  CHECK(nnfw_output_tensorinfo(session, index, &info));
  return float_count(&info);
}

static void run_and_print(nnfw_session* session) {
  uint32_t outputs = 0;
  size_t total = 0;
  CHECK(nnfw_output_size(session, &outputs));
  for (uint32_t i = 0; i < outputs; ++i) total += output_length(session, i);

  float* const results = new_floats(total);
  float* next = results;
  for (uint32_t i = 0; i < outputs; ++i) {
    const size_t count = output_length(session, i);
    CHECK(nnfw_set_output(session, i, NNFW_TYPE_TENSOR_FLOAT32, next, count * sizeof(float)));
    next += count;
  }
  CHECK(nnfw_run(session));

  next = results;
  for (uint32_t i = 0; i < outputs; ++i) {
    const size_t count = output_length(session, i);
    for (size_t k = 0; k < count; ++k) printf(k == 0 ? "%g" : " %g", *next++);
    printf("\n");
  }
  free(results);
}

int main(int argc, char** argv) {
  require(argc >= 2, "usage: run_package PACKAGE NUMBER...");
  const size_t value_count = (size_t)argc - 2;
  float* values = new_floats(value_count);
  for (size_t i = 0; i < value_count; ++i) {
    char* end = NULL;
    values[i] = strtof(argv[i + 2], &end);
    require(end != argv[i + 2] && *end == '\0', "expected numbers after the package");
  }

  nnfw_session* session = NULL;
  custom_kernel_registration_info kernel = {scale};
  CHECK(nnfw_create_session(&session));
  CHECK(nnfw_load_model_from_file(session, argv[1]));
  CHECK(nnfw_register_custom_op_info(session, "Scale", &kernel));
  CHECK(nnfw_prepare(session));
  set_inputs(session, values, value_count);
  run_and_print(session);
  CHECK(nnfw_close_session(session));
  free(values);
  return EXIT_SUCCESS;
}
