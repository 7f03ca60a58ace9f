#include "float_edges.h"
#include "import/import.h"
#include "session.h"
#include "tensor_info.h"

using namespace plait;
using namespace plait::nnfw;

namespace {

constexpr const char* kInsteadOfPipelines = "connect the models in a package's MANIFEST instead";

void expect_float(NNFW_TYPE type) {
  expect_supported(type == NNFW_TYPE_TENSOR_FLOAT32, "only FLOAT32 can stand in for another type");
}

std::string present_setting(const neurun::Settings& settings, std::string_view key) {
  expect_supported(key == "BACKENDS" || key == "EXECUTOR",
                   "the key is '{}'; expected BACKENDS or EXECUTOR", key);
  if (std::string value = settings.text(key); !value.empty()) return value;
  return key == "BACKENDS" ? "cpu" : "Linear";
}

}  // namespace

NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* id,
                                         custom_kernel_registration_info* info) {
  return in_state(__func__, session, kAnyState, [&] {
    session->kernels.emplace(not_null(id, "id"),
                             not_null(not_null(info, "info")->eval_function, "eval_function"));
  });
}

NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size) {
  return in_state(__func__, session, kCreated, [&] {
    session->load(import_package(SharedBytes::copy_of(not_null(buffer, "buffer"), size)));
  });
}

NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* name, uint32_t* index) {
  return in_state(__func__, session, kHasModel, [&] {
    not_null(index, "index");
    *index = session->ports().find_input(not_null(name, "name"), session->signature());
  });
}

NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* name, uint32_t* index) {
  return in_state(__func__, session, kHasModel, [&] {
    not_null(index, "index");
    *index = session->ports().find_output(not_null(name, "name"), session->signature());
  });
}

NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return in_state(__func__, session, kLoaded, [&] {
    expect_float(type);
    if (session->ports().input(index).tensor.dtype == DType::f32) return;
    session->retype([&](Graph& graph) { take_floats(graph, index); });
  });
}

NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type) {
  return in_state(__func__, session, kLoaded, [&] {
    expect_float(type);
    if (session->ports().output(index).tensor.dtype == DType::f32) return;
    session->retype([&](Graph& graph) { give_floats(graph, index); });
  });
}

NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info,
                            const void** buffer) {
  return in_state(__func__, session, kFinished, [&] {
    not_null(info, "info");
    not_null(buffer, "buffer");
    *info = tensor_info(session->ports().output(index).tensor);
    *buffer = session->output_data(index);
  });
}

NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* signature) {
  return in_state(__func__, session, kLoaded,
                  [&] { session->select_signature(not_null(signature, "signature")); });
}

NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* signature) {
  return in_state(__func__, session, kReady,
                  [&] { session->select_signature(not_null(signature, "signature")); });
}

NNFW_STATUS nnfw_reset_variables(nnfw_session* session) {
  return in_state(__func__, session, kReady, [&] { session->reset_variables(); });
}

NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* backend_settings) {
  return in_state(__func__, session, kLoaded, [&] {
    not_null(backend_settings, "backend_settings", NNFW_STATUS_ERROR);
    expect_supported(session->model_count() == 1, "the package has several models");
    session->settings.set("OP_BACKEND_MAP", backend_settings);
  });
}

NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value) {
  return in_state(__func__, session, kLoaded, [&] {
    not_null(key, "key");
    not_null(value, "value");
    expect_supported(neurun::Settings::is_known(key), "there is no setting '{}'", key);
    session->settings.set(key, value);
  });
}

NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t size) {
  return in_state(__func__, session, kLoaded, [&] {
    not_null(value, "value");
    const std::string text = present_setting(session->settings, not_null(key, "key"));
    if (text.size() >= size) {
      fail(ErrorCode::invalid_argument, "'{}' needs {} bytes, but was given {}", text,
           text.size() + 1, size);
    }
    copy_bytes(value, text.c_str(), text.size() + 1);
  });
}

NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key,
                                    const char* /*value*/) {
  return in_state(__func__, session, kLoaded, [&] {
    if (key == NNFW_PREPARE_CONFIG_PROFILE) return session->settings.set("PROFILING_MODE", "1");
    expect_supported(key == NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC, "there is no such key");
    session->keeps_outputs = true;
  });
}

NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session) {
  return in_state(__func__, session, kLoaded, [&] {
    session->settings.set("PROFILING_MODE", "");
    session->keeps_outputs = false;
  });
}

NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key,
                                    const char* /*value*/) {
  return in_state(__func__, session, kReady, [&] {
    if (key == NNFW_RUN_CONFIG_TRACE) return session->set_tracing(true);
    if (key == NNFW_RUN_CONFIG_DUMP_MINMAX) {
      session->records_ranges = true;
      return;
    }
    expect_supported(key == NNFW_RUN_CONFIG_PROFILE, "there is no such key");
    expect_supported(session->settings.flag("PROFILING_MODE"),
                     "the session was not prepared with NNFW_PREPARE_CONFIG_PROFILE");
  });
}

NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session) {
  return in_state(__func__, session, kReady, [&] {
    session->set_tracing(false);
    session->records_ranges = false;
  });
}

NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session, const char* /*map_file_path*/) {
  return deprecated(__func__, session, kInsteadOfPipelines);
}

NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void* /*inputs*/, void* /*lengths*/) {
  return deprecated(__func__, session, kInsteadOfPipelines);
}

NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void* /*outputs*/) {
  return deprecated(__func__, session, kInsteadOfPipelines);
}
