#include "session.h"

using namespace plait;
using namespace plait::nnfw;

namespace {

quantize::Scheme scheme_for(NNFW_QUANTIZE_TYPE type) {
  switch (type) {
    case NNFW_QUANTIZE_TYPE_U8_ASYM: return quantize::Scheme::uint8;
    case NNFW_QUANTIZE_TYPE_I16_SYM: return quantize::Scheme::int16;
    case NNFW_QUANTIZE_TYPE_WO_I8_SYM: return quantize::Scheme::weights_int8;
    case NNFW_QUANTIZE_TYPE_WO_I16_SYM: return quantize::Scheme::weights_int16;
    default:
      throw StatusError(NNFW_STATUS_INVALID_STATE,
                        format("the type is {}; expected 1 to 4", static_cast<int>(type)));
  }
}

}  // namespace

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE qtype) {
  return in_state(__func__, session, kIdle, [&] { session->quantizer.scheme = scheme_for(qtype); });
}

NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path) {
  return in_state(__func__, session, kIdle,
                  [&] { session->quantizer.path = not_null(path, "path"); });
}

NNFW_STATUS nnfw_quantize(nnfw_session* session) {
  return in_state(__func__, session, kIdle, [&] { session->quantize(); });
}

NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session) {
  return in_state(__func__, session, kCreated | kIdle,
                  [&] { delete_range_file(session->settings); });
}

NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session, int count) {
  return in_state(__func__, session, kIdle, [&] {
    if (count < 1) fail(ErrorCode::invalid_argument, "the count is {}; expected 1 or more", count);
    session->quantizer.runs_wanted = count;
  });
}

NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char* path) {
  return in_state(__func__, session, kIdle,
                  [&] { session->quantizer.has_codegen_path = *not_null(path, "path") != '\0'; });
}

NNFW_STATUS nnfw_codegen(nnfw_session* session, const char* target, NNFW_CODEGEN_PREF /*pref*/) {
  return in_state(__func__, session, kIdle, [&] {
    fail(ErrorCode::unsupported, "there is no such target as '{}': plait has no code generators",
         not_null(target, "target"));
  });
}

// onert too goes on with the quantized model when it lacks the target.
NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char* target,
                                           NNFW_CODEGEN_PREF /*pref*/) {
  return in_state(__func__, session, kReady, [&] {
    const bool names_target = std::string_view(not_null(target, "target")).ends_with("-gen");
    if (!names_target || !session->quantizer.has_codegen_path) {
      throw StatusError(NNFW_STATUS_INVALID_STATE,
                        "expected a target that ends in -gen, after nnfw_set_codegen_model_path");
    }
    session->run_and_quantize();
  });
}
