/* The whole way through the API, in C. */
#include "plait/custom_op.h"

plait_status run_from_c(const char* path, const float* input, size_t input_bytes, float* output,
                        size_t output_bytes) {
  plait_model* model = NULL;
  plait_program* program = NULL;
  plait_session* session = NULL;

  plait_status status = plait_model_load_file(path, &model);
  if (status == PLAIT_OK) status = plait_program_create(model, NULL, &program);
  if (status == PLAIT_OK) status = plait_session_create(program, &session);
  /* The session keeps alive what it needs. */
  plait_model_destroy(model);
  plait_program_destroy(program);
  if (status == PLAIT_OK) status = plait_session_bind_input(session, 0, input, input_bytes);
  if (status == PLAIT_OK) status = plait_session_bind_output(session, 0, output, output_bytes);
  if (status == PLAIT_OK) status = plait_session_run(session);
  plait_session_destroy(session);
  return status;
}

/* Counts its calls. Each output is zeros, in the shape that the file declares. */
static const char* count_and_clear(const plait_custom_call* call) {
  ++*(int*)call->user_data;
  for (size_t i = 0; i < call->output_count; ++i) {
    unsigned char* bytes = call->outputs[i]->data;
    for (size_t j = 0; j < call->outputs[i]->bytes; ++j) bytes[j] = 0;
  }
  return NULL;
}

plait_status add_counter_from_c(plait_model* model, const char* name, int* calls) {
  plait_custom_op op = {.name = name, .run = count_and_clear};
  op.user_data = calls;
  return plait_model_add_custom_op(model, &op);
}
