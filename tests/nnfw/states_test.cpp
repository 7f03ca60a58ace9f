// Every function of the nnfw API in every state, and the status of each misuse.
#include <gtest/gtest.h>

#include <cstddef>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "nnfw_experimental.h"

namespace {

static_assert(sizeof(NNFW_TYPE) == 4 && sizeof(NNFW_STATUS) == 4 && sizeof(nnfw_tensorinfo) == 32);
static_assert(offsetof(nnfw_tensorinfo, rank) == 4 && offsetof(nnfw_tensorinfo, dims) == 8);
static_assert(offsetof(nnfw_operand, allocation) == 32);
static_assert(offsetof(nnfw_custom_kernel_params, outputs) == 3 * sizeof(void*));

// By number, since the numbers are what a compiled program holds.
enum Status { kOk = 0, kError = 1, kNull = 2, kState = 3, kShort = 5, kDeprecated = 6 };

constexpr NNFW_TYPE kFloat = NNFW_TYPE_TENSOR_FLOAT32;
constexpr const char* kModel = PLAIT_DEMO_MODEL;

// Created, loaded, prepared, running and finished.
constexpr std::string_view kStates = "CLPRF";

std::vector<float> input(1 << 16);
std::vector<float> output(1 << 8);
nnfw_tensorinfo info;
uint32_t number;
char text[16];
const void* pointer;
custom_kernel_registration_info kernel{[](nnfw_custom_kernel_params*, char*, size_t) {}};
nnfw_train_info settings;
const nnfw_train_info kDefaultSettings;
const nnfw_tensorinfo kVector{kFloat, 1, {3}};

NNFW_STATUS set_input(nnfw_session* session, size_t bytes = input.size() * sizeof(float)) {
  return nnfw_set_input(session, 0, kFloat, input.data(), bytes);
}

NNFW_STATUS set_output(nnfw_session* session, size_t bytes = output.size() * sizeof(float)) {
  return nnfw_set_output(session, 0, kFloat, output.data(), bytes);
}

NNFW_STATUS load_from_buffer(nnfw_session* session) {
  std::ifstream file(kModel, std::ios::binary);
  std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  return nnfw_load_circle_from_buffer(session, bytes.data(), bytes.size());
}

NNFW_STATUS resize(nnfw_session* session, nnfw_tensorinfo shape) {
  return nnfw_set_input_tensorinfo(session, 0, &shape);
}

nnfw_session* session_in(char state) {
  nnfw_session* session = nullptr;
  EXPECT_EQ(nnfw_create_session(&session), 0);
  if (state == 'C') return session;
  EXPECT_EQ(nnfw_load_model_from_file(session, kModel), 0);
  EXPECT_EQ(nnfw_set_prepare_config(session, NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC, nullptr), 0);
  if (state == 'L') return session;
  EXPECT_EQ(nnfw_prepare(session) | set_input(session) | set_output(session), 0);
  if (state == 'P') return session;
  EXPECT_EQ(state == 'R' ? nnfw_run_async(session) : nnfw_run(session), 0);
  return session;
}

// Found out by what the session allows.
char state_of(nnfw_session* session) {
  if (nnfw_input_size(session, &number) == NNFW_STATUS_INVALID_STATE) return 'C';
  if (nnfw_get_config(session, "EXECUTOR", text, sizeof text) == NNFW_STATUS_NO_ERROR) return 'L';
  if (set_input(session) == NNFW_STATUS_INVALID_STATE) return 'R';
  return nnfw_get_output(session, 0, &info, &pointer) == NNFW_STATUS_INVALID_STATE ? 'P' : 'F';
}

struct Row {
  const char* call;
  NNFW_STATUS (*make)(nnfw_session*);
  std::string_view states;  // that allow it
  Status status = kOk;      // in those
  char next = 0;            // if the state changes
  Status otherwise = kState;
  Status without_session = kNull;
};

#define CALL(call) #call, []([[maybe_unused]] nnfw_session * s) { return call; }

const Row kRows[] = {
    {CALL(nnfw_set_workspace(s, ".")), "C"},
    {CALL(nnfw_set_workspace(s, nullptr)), "C", kNull},
    {CALL(nnfw_load_model_from_file(s, kModel)), "C", kOk, 'L'},
    {CALL(nnfw_load_model_from_file(s, nullptr)), "C", kNull},
    {CALL(nnfw_load_model_from_file(s, "no/such/package")), "C", kError},
    {CALL(nnfw_load_model_from_file(s, std::string(1024, 'x').c_str())), "C", kError},
    {CALL(load_from_buffer(s)), "C", kOk, 'L'},
    {CALL(nnfw_load_circle_from_buffer(s, nullptr, 8)), "C", kNull},
    {CALL(nnfw_load_circle_from_buffer(s, reinterpret_cast<uint8_t*>(text), 0)), "C", kError},

    {CALL(nnfw_set_available_backends(s, "acl_neon;cpu")), "L"},
    {CALL(nnfw_set_available_backends(s, nullptr)), "L", kNull},
    {CALL(nnfw_set_available_backends(s, std::string(32, ';').c_str())), "L", kError},
    {CALL(nnfw_set_op_backend(s, "CONV_2D", "cpu")), "CL"},
    {CALL(nnfw_set_op_backend(s, "CONV_9D", "cpu")), "CL", kError},
    {CALL(nnfw_set_op_backend(s, nullptr, "cpu")), "CL", kNull},
    {CALL(nnfw_set_op_backend(s, "CONV_2D", nullptr)), "CL", kNull},
    {CALL(nnfw_set_backends_per_operation(s, "0=cpu")), "L"},
    {CALL(nnfw_set_backends_per_operation(s, nullptr)), "L", kError},
    {CALL(nnfw_set_config(s, "EXECUTOR", "Parallel")), "L"},
    {CALL(nnfw_set_config(s, "COLOUR", "red")), "L", kError},
    {CALL(nnfw_set_config(s, nullptr, "1")), "L", kNull},
    {CALL(nnfw_set_config(s, "EXECUTOR", nullptr)), "L", kNull},
    {CALL(nnfw_get_config(s, "EXECUTOR", text, sizeof "Linear")), "L"},
    {CALL(nnfw_get_config(s, "EXECUTOR", text, sizeof "Linear" - 1)), "L", kError},
    {CALL(nnfw_get_config(s, "NUM_THREADS", text, sizeof text)), "L", kError},
    {CALL(nnfw_get_config(s, "EXECUTOR", nullptr, 0)), "L", kNull},
    {CALL(nnfw_set_prepare_config(s, NNFW_PREPARE_CONFIG_PROFILE, nullptr)), "L"},
    {CALL(nnfw_set_prepare_config(s, NNFW_PREPARE_CONFIG(9), nullptr)), "L", kError},
    {CALL(nnfw_reset_prepare_config(s)), "L"},
    {CALL(nnfw_set_input_type(s, 0, kFloat)), "L"},
    {CALL(nnfw_set_input_type(s, 0, NNFW_TYPE_TENSOR_INT32)), "L", kError},
    {CALL(nnfw_set_input_type(s, 1, kFloat)), "L", kError},
    {CALL(nnfw_set_output_type(s, 0, kFloat)), "L"},
    {CALL(nnfw_set_output_type(s, 1, kFloat)), "L", kError},
    {CALL(nnfw_configure_signature(s, "unknown")), "L", kError},
    {CALL(nnfw_configure_signature(s, nullptr)), "L", kNull},
    {CALL(nnfw_prepare(s)), "L", kOk, 'P'},
    {CALL((nnfw_set_config(s, "EXECUTOR", "Fast"), nnfw_prepare(s))), "L", kError},
    {CALL((resize(s, kVector), nnfw_prepare(s))), "L", kError},

    {CALL(nnfw_input_size(s, &number)), "LPRF"},
    {CALL(nnfw_input_size(s, nullptr)), "LPRF", kNull},
    {CALL(nnfw_output_size(s, &number)), "LPRF"},
    {CALL(nnfw_output_size(s, nullptr)), "LPRF", kNull},
    {CALL(nnfw_input_tensorinfo(s, 0, &info)), "LPRF"},
    {CALL(nnfw_input_tensorinfo(s, 1, &info)), "LPRF", kError},
    {CALL(nnfw_input_tensorinfo(s, 0, nullptr)), "LPRF", kNull},
    {CALL(nnfw_output_tensorinfo(s, 0, &info)), "LPRF"},
    {CALL(nnfw_output_tensorinfo(s, 1, &info)), "LPRF", kError},
    {CALL(nnfw_output_tensorinfo(s, 0, nullptr)), "LPRF", kNull},
    {CALL(nnfw_input_tensorindex(s, "unknown", &number)), "LPRF", kError},
    {CALL(nnfw_input_tensorindex(s, nullptr, &number)), "LPRF", kNull},
    {CALL(nnfw_output_tensorindex(s, "unknown", &number)), "LPRF", kError},
    {CALL(nnfw_output_tensorindex(s, "unknown", nullptr)), "LPRF", kNull},
    {CALL(resize(s, kVector)), "LPRF"},
    {CALL(resize(s, {kFloat, -1})), "LPRF", kError},
    {CALL(resize(s, {kFloat, 7, {1, 1, 1, 1, 1, 1}})), "LPRF", kError},
    {CALL(resize(s, {kFloat, 2, {1, 0}})), "LPRF", kError},
    {CALL(resize(s, {kFloat, 2, {INT32_MAX, INT32_MAX}})), "LPRF", kError},
    {CALL(nnfw_set_input_tensorinfo(s, 1, &kVector)), "LPRF", kError},
    {CALL(nnfw_set_input_tensorinfo(s, 0, nullptr)), "LPRF", kNull},
    {CALL(nnfw_set_input_layout(s, 0, NNFW_LAYOUT_CHANNELS_FIRST)), "LPF"},
    {CALL(nnfw_set_input_layout(s, 1, NNFW_LAYOUT_NONE)), "LPF", kError},
    {CALL(nnfw_set_output_layout(s, 0, NNFW_LAYOUT_CHANNELS_LAST)), "LPF"},
    {CALL(nnfw_set_output_layout(s, 0, NNFW_LAYOUT(-9))), "LPF", kError},

    {CALL(set_input(s)), "PF"},
    {CALL(nnfw_set_input(s, 0, kFloat, nullptr, 0)), "PF"},
    {CALL(nnfw_set_input(s, 0, kFloat, nullptr, 4)), "PF", kError},
    {CALL(nnfw_set_input(s, 1, kFloat, text, 4)), "PF", kError},
    {CALL(set_output(s)), "PF"},
    {CALL(nnfw_set_output(s, 0, kFloat, nullptr, 0)), "PF"},
    {CALL(nnfw_set_output(s, 0, kFloat, nullptr, 4)), "PF", kError},
    {CALL(nnfw_set_output(s, 1, kFloat, text, 4)), "PF", kError},
    {CALL(nnfw_set_signature_run(s, "unknown")), "PF", kError},
    {CALL(nnfw_set_signature_run(s, nullptr)), "PF", kNull},
    {CALL(nnfw_set_execute_config(s, NNFW_RUN_CONFIG_DUMP_MINMAX, nullptr)), "PF"},
    {CALL(nnfw_set_execute_config(s, NNFW_RUN_CONFIG_PROFILE, nullptr)), "PF", kError},
    {CALL(nnfw_set_execute_config(s, NNFW_RUN_CONFIG(9), nullptr)), "PF", kError},
    {CALL(nnfw_reset_execute_config(s)), "PF"},
    {CALL(nnfw_reset_variables(s)), "PF"},
    {CALL(nnfw_run(s)), "PF", kOk, 'F'},
    {CALL((set_input(s, 1), nnfw_run(s))), "PF", kError},
    {CALL((set_output(s, 1), nnfw_run(s))), "PF", kShort},
    {CALL((resize(s, kVector), nnfw_run(s))), "PF", kError},
    {CALL(nnfw_run_async(s)), "PF", kOk, 'R'},
    {CALL((set_input(s, 1), nnfw_run_async(s))), "PF", kError},
    {CALL(nnfw_await(s)), "R", kOk, 'F', kError},
    {CALL(nnfw_get_output(s, 0, &info, &pointer)), "F"},
    {CALL(nnfw_get_output(s, 1, &info, &pointer)), "F", kError},
    {CALL(nnfw_get_output(s, 0, &info, nullptr)), "F", kNull},

    {CALL(nnfw_train_get_traininfo(s, &settings)), "LPRF"},
    {CALL(nnfw_train_get_traininfo(s, nullptr)), "LPRF", kNull},
    {CALL(nnfw_train_set_traininfo(s, &kDefaultSettings)), "L"},
    {CALL(nnfw_train_set_traininfo(s, nullptr)), "L", kNull},
    {CALL(nnfw_train_prepare(s)), "L", kError},
    {CALL(nnfw_train_set_input(s, 0, text, nullptr)), ""},
    {CALL(nnfw_train(s, true)), ""},
    {CALL(nnfw_train_import_checkpoint(s, kModel)), ""},

    {CALL(nnfw_set_quantization_type(s, NNFW_QUANTIZE_TYPE_U8_ASYM)), "LPF"},
    {CALL(nnfw_set_quantization_type(s, NNFW_QUANTIZE_TYPE_NOT_SET)), ""},
    {CALL(nnfw_set_quantized_model_path(s, "small.circle")), "LPF"},
    {CALL(nnfw_set_quantized_model_path(s, nullptr)), "LPF", kNull},
    {CALL(nnfw_quantize(s)), ""},
    {CALL(nnfw_set_odc_param_minmax_records_count(s, 1)), "LPF"},
    {CALL(nnfw_set_odc_param_minmax_records_count(s, 0)), "LPF", kError},
    {CALL(nnfw_set_codegen_model_path(s, "small.tvn")), "LPF"},
    {CALL(nnfw_codegen(s, "tvn-gen", NNFW_CODEGEN_PREF_DEFAULT)), "LPF", kError},
    {CALL(nnfw_run_with_auto_compilation(s, "tvn-gen", NNFW_CODEGEN_PREF_DEFAULT)), ""},

    {CALL(nnfw_get_last_error_message(s, text, sizeof text)), kStates},
    {CALL(nnfw_get_last_error_message(s, text, 0)), kStates, kShort},
    {CALL(nnfw_get_last_error_message(s, nullptr, 1)), kStates, kNull},
    {CALL(nnfw_register_custom_op_info(s, "Scale", &kernel)), kStates},
    {CALL(nnfw_register_custom_op_info(s, nullptr, &kernel)), kStates, kNull},
    {CALL(nnfw_register_custom_op_info(s, "Scale", nullptr)), kStates, kNull},
    {CALL(nnfw_query_info_u32(s, NNFW_INFO_ID_VERSION, &number)), "", kOk, 0, kOk, kOk},
    {CALL(nnfw_query_info_u32(s, NNFW_INFO_ID_VERSION, nullptr)), "", kOk, 0, kError, kError},
    {CALL(nnfw_query_info_u32(s, NNFW_INFO_ID(1), &number)), "", kOk, 0, kError, kError},
    {CALL(nnfw_apply_tensorinfo(s, 0, kVector)), "", kOk, 0, kDeprecated, kDeprecated},
    {CALL(nnfw_prepare_pipeline(s, nullptr)), "", kOk, 0, kDeprecated, kDeprecated},
    {CALL(nnfw_push_pipeline_input(s, text, text)), "", kOk, 0, kDeprecated, kDeprecated},
    {CALL(nnfw_pop_pipeline_output(s, text)), "", kOk, 0, kDeprecated, kDeprecated},
};

void check_row(const Row& row, char state) {
  const bool is_allowed = row.states.find(state) != std::string_view::npos;
  nnfw_session* session = session_in(state);
  testing::internal::CaptureStderr();
  const int status = row.make(session);
  const std::string complaint = testing::internal::GetCapturedStderr();
  testing::internal::CaptureStderr();
  const char next = state_of(session);
  testing::internal::GetCapturedStderr();

  EXPECT_EQ(status, is_allowed ? row.status : row.otherwise) << complaint;
  EXPECT_EQ(complaint.starts_with("plait: nnfw_"), status != kOk) << complaint;
  EXPECT_EQ(next, is_allowed && row.next != 0 ? row.next : state);
  EXPECT_EQ(nnfw_close_session(session), 0);
}

TEST(NnfwStates, EveryCallInEveryState) {
  for (const Row& row : kRows) {
    for (const char state : kStates) {
      SCOPED_TRACE(std::string(row.call) + " in " + state);
      check_row(row, state);
    }
  }
}

TEST(NnfwStates, EveryCallWithoutASession) {
  testing::internal::CaptureStderr();
  for (const Row& row : kRows) EXPECT_EQ(int{row.make(nullptr)}, row.without_session) << row.call;
  EXPECT_EQ(int{nnfw_create_session(nullptr)}, kNull);
  EXPECT_EQ(int{nnfw_close_session(nullptr)}, kOk);
  testing::internal::GetCapturedStderr();
}

TEST(NnfwStates, AFailedAwaitGoesBackToTheStateBefore) {
  for (const char state : {'P', 'F'}) {
    nnfw_session* session = session_in(state);
    EXPECT_EQ(set_output(session, 1) | nnfw_run_async(session), 0);
    EXPECT_EQ(int{nnfw_await(session)}, kShort);
    EXPECT_EQ(resize(session, kVector) | nnfw_run_async(session), 0);
    EXPECT_EQ(int{nnfw_await(session)}, kError);
    EXPECT_EQ(state_of(session), state);
    nnfw_close_session(session);
  }
}

TEST(NnfwStates, TheVersionIsThatOfTheApi) {
  ASSERT_EQ(nnfw_query_info_u32(nullptr, NNFW_INFO_ID_VERSION, &number), 0);
  EXPECT_EQ(number, 0x01001C00);
}

}  // namespace
