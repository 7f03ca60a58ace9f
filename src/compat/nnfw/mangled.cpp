// onert declares five functions in nnfw_internal.h, without C linkage. A program that was compiled
// against that header asks for them under their C++ names.
#include "nnfw.h"

// The namespace keeps the C functions apart from their namesakes, and leaves their symbols alone.
namespace c_api {
#include "nnfw_experimental.h"
}  // namespace c_api

#pragma GCC visibility push(default)

NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value) {
  return c_api::nnfw_set_config(session, key, value);
}

NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t size) {
  return c_api::nnfw_get_config(session, key, value, size);
}

NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size) {
  return c_api::nnfw_load_circle_from_buffer(session, buffer, size);
}

NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info,
                            const void** buffer) {
  return c_api::nnfw_get_output(session, index, info, buffer);
}

NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path) {
  return c_api::nnfw_train_export_circleplus(session, path);
}

#pragma GCC visibility pop
