#include "compat/neurun/names.h"
#include "import/import.h"
#include "session.h"
#include "tensor_info.h"

using namespace plait;
using namespace plait::nnfw;

namespace {

constexpr uint32_t kOnertVersion = 1 << 24 | 28 << 8;  // 1.28.0
constexpr size_t kLongestBackendList = 31;

}  // namespace

NNFW_STATUS nnfw_create_session(nnfw_session** session) {
  return guarded(__func__, [&] {
    *not_null(session, "session") = nullptr;
    *session = new nnfw_session();
  });
}

NNFW_STATUS nnfw_close_session(nnfw_session* session) {
  delete session;
  return NNFW_STATUS_NO_ERROR;
}

// Its own failures leave the message as it is.
NNFW_STATUS nnfw_get_last_error_message(nnfw_session* session, char* buffer, size_t length) {
  return guarded(__func__, [&] {
    const std::string& message = not_null(session, "session")->last_error;
    not_null(buffer, "buffer");
    if (message.size() >= length) {
      throw StatusError(NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE,
                        format("it needs {} bytes, but was given {}", message.size() + 1, length));
    }
    copy_bytes(buffer, message.c_str(), message.size() + 1);
  });
}

NNFW_STATUS nnfw_query_info_u32(nnfw_session* /*session*/, NNFW_INFO_ID id, uint32_t* value) {
  return guarded(__func__, [&] {
    if (id != NNFW_INFO_ID_VERSION) fail(ErrorCode::invalid_argument, "there is no such id");
    *not_null(value, "value", NNFW_STATUS_ERROR) = kOnertVersion;
  });
}

NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* dir) {
  return in_state(__func__, session, kCreated,
                  [&] { session->settings.set("WORKSPACE_DIR", not_null(dir, "dir")); });
}

NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path) {
  return in_state(__func__, session, kCreated,
                  [&] { session->load(import_package(not_null(path, "path"))); });
}

NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* backends) {
  return in_state(__func__, session, kLoaded, [&] {
    const std::string_view list = not_null(backends, "backends");
    if (list.size() > kLongestBackendList) {
      fail(ErrorCode::invalid_argument, "the list is over {} characters", kLongestBackendList);
    }
    session->settings.set("BACKENDS", list);
  });
}

NNFW_STATUS nnfw_set_op_backend(nnfw_session* session, const char* op, const char* backend) {
  return in_state(__func__, session, kCreated | kLoaded, [&] {
    not_null(backend, "backend");
    if (!is_operator_name(not_null(op, "op"))) {
      fail(ErrorCode::invalid_argument, "there is no operator '{}'; expected a name like CONV_2D",
           op);
    }
    session->settings.set(neurun::Settings::operation_key(neurun::operation_name(op)), backend);
  });
}

NNFW_STATUS nnfw_prepare(nnfw_session* session) {
  return in_state(__func__, session, kLoaded, [&] { session->prepare(); });
}

NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* number) {
  return in_state(__func__, session, kHasModel,
                  [&] { *not_null(number, "number") = session->ports().input_count(); });
}

NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* number) {
  return in_state(__func__, session, kHasModel,
                  [&] { *not_null(number, "number") = session->ports().output_count(); });
}

NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info) {
  return in_state(__func__, session, kHasModel, [&] {
    not_null(info, "info");
    *info = tensor_info(session->ports().input(index).tensor);
  });
}

NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info) {
  return in_state(__func__, session, kHasModel, [&] {
    not_null(info, "info");
    *info = tensor_info(session->ports().output(index).tensor);
  });
}

NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* info) {
  return in_state(__func__, session, kHasModel & ~kTraining, [&] {
    session->ports().input(index).tensor.shape = shape_of(*not_null(info, "info"));
  });
}

NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session* session, uint32_t /*index*/,
                                  nnfw_tensorinfo /*info*/) {
  return deprecated(__func__, session, "use nnfw_set_input_tensorinfo instead");
}

NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return in_state(__func__, session, kLoaded | kReady,
                  [&] { session->ports().input(index).set_layout(layout); });
}

NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout) {
  return in_state(__func__, session, kLoaded | kReady,
                  [&] { session->ports().output(index).set_layout(layout); });
}

NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                           const void* buffer, size_t length) {
  return in_state(__func__, session, kReady,
                  [&] { session->ports().input(index).set_buffer(type, buffer, length); });
}

NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type, void* buffer,
                            size_t length) {
  return in_state(__func__, session, kReady,
                  [&] { session->ports().output(index).set_buffer(type, buffer, length); });
}

NNFW_STATUS nnfw_run(nnfw_session* session) {
  return in_state(__func__, session, kReady, [&] { session->run(); });
}

NNFW_STATUS nnfw_run_async(nnfw_session* session) {
  return in_state(__func__, session, kReady, [&] { session->run_async(); });
}

NNFW_STATUS nnfw_await(nnfw_session* session) {
  return in_state(__func__, session, kAnyState, [&] { session->await(); });
}
