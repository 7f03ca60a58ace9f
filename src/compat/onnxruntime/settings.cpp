#include "compat/onnxruntime/settings.h"

#include "base/text.h"
#include "runtime/backends.h"

namespace plait::ort {
namespace {

// When these are on, ONNX Runtime computes other values than the model defines.
constexpr std::string_view kChangeResults[] = {"session.set_denormal_as_zero",
                                               "optimization.enable_gelu_approximation",
                                               "optimization.enable_cast_chain_elimination",
                                               "session.enable_quant_qdq_cleanup",
                                               "session.disable_quant_qdq",
                                               "mlas.enable_gemm_fastmath_arm64_bfloat16",
                                               "mlas.use_lut_gemm",
                                               "trt_int8_enable"};

// The starts of keys for arenas, thread pools, caches and the choice of kernels.
constexpr std::string_view kOnlyTune[] = {"session.intra_op.",
                                          "session.inter_op.",
                                          "session.dynamic_block_base",
                                          "session.force_spinning_stop",
                                          "session.disable_prepacking",
                                          "session.use_env_allocators",
                                          "session.use_device_allocator_for_initializers",
                                          "session.use_ort_model_bytes_",
                                          "session.load_model_format",
                                          "session.x64quantprecision",
                                          "session.qdqisint8allowed",
                                          "session.disable_double_qdq_remover",
                                          "session.disable_aot_function_inlining",
                                          "optimization.disable_specified_optimizers",
                                          "arena_extend_strategy",
                                          "cudnn_conv",
                                          "do_copy_in_default_stream",
                                          "enable_cuda_graph",
                                          "enable_skip_layer_norm_strict_mode",
                                          "gpu_mem_limit",
                                          "has_user_compute_stream",
                                          "prefer_nhwc",
                                          "tunable_op_",
                                          "use_arena",
                                          "trt_builder_",
                                          "trt_cuda_graph_",
                                          "trt_engine_cache_",
                                          "trt_max_",
                                          "trt_min_",
                                          "trt_profile_",
                                          "trt_timing_cache_"};

bool is_on(std::string_view value) {
  return !value.empty() && value != "0" && in_upper_case(value) != "FALSE";
}

bool is_on(const Texts& texts, std::string_view key) {
  const auto found = texts.find(key);
  return found != texts.end() && is_on(found->second);
}

// For a key that plait has no counterpart of.
void pass_over(std::string_view key, std::string_view value, Translation& to) {
  if (std::ranges::count(kChangeResults, key) > 0) {
    return expect_supported(!is_on(value),
                            "'{}' would change the results, and plait does not support it", key);
  }
  if (std::ranges::none_of(kOnlyTune, [&](auto start) { return key.starts_with(start); }))
    to.warnings.push_back(format("plait does not know the setting '{}', and goes without it", key));
}

void take_entry(std::string_view key, const std::string& value, Translation& to) {
  constexpr std::string_view kOwn = "plait.";
  if (key == "plait.external-data") {
    to.external_data = value;
  } else if (key == "plait.custom-ops") {
    for (const std::string_view path : split(value, ":")) to.custom_libraries.emplace_back(path);
  } else if (key.starts_with(kOwn)) {
    to.options[std::string(key.substr(kOwn.size()))] = value;
  } else if (key != "session.disable_cpu_ep_fallback") {
    pass_over(key, value, to);
  }
}

// Unlike ONNX Runtime, it takes tf32 only if that is asked for.
void take_gpu_options(const Texts& options, Translation& to) {
  for (const auto& [key, value] : options) {
    if (key == "device_id") {
      to.options["cuda-device"] = value;
    } else if (key == "user_compute_stream") {
      const std::optional<int64_t> handle = parse_integer(value);
      if (!handle) fail(ErrorCode::invalid_argument, "{} is '{}'; expected a number", key, value);
      to.stream = *handle;
    } else if (key != "use_tf32" && key != "trt_fp16_enable" && key != "trt_bf16_enable") {
      pass_over(key, value, to);
    }
  }
  if (is_on(options, "use_tf32")) to.options["precision"] = "tf32";
  if (is_on(options, "trt_bf16_enable")) to.options["precision"] = "bfloat16";
  if (is_on(options, "trt_fp16_enable")) to.options["precision"] = "float16";
  to.options["backends"] = "cuda,cpu";
}

std::optional<std::string> obstacle_to(const Provider& provider) {
  try {
    check_provider(provider);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

// The first provider of a GPU sets the options, since both are the one back end.
void take_providers(const std::vector<Provider>& providers, Translation& to) {
  for (const Provider& provider : providers) {
    if (provider.name == kCpu) break;  // which leaves nothing to the later ones
    if (const auto obstacle = obstacle_to(provider)) {
      to.warnings.push_back(format("going without {}: {}", provider.name, *obstacle));
      continue;
    }
    if (to.providers.empty()) take_gpu_options(provider.options, to);
    to.providers.push_back(provider.name);
  }
  to.providers.emplace_back(kCpu);
}

}  // namespace

Translation translate(const Settings& settings) {
  Translation to;
  if (settings.threads > 0) to.options["threads"] = std::to_string(settings.threads);
  if (!settings.optimizes) to.options["optimize"] = "off";
  take_providers(settings.providers, to);
  for (const auto& [key, value] : settings.config) take_entry(key, value, to);
  expect_supported(!is_on(settings.config, "session.disable_cpu_ep_fallback"),
                   "'session.disable_cpu_ep_fallback' is not supported; `plait inspect` shows "
                   "where each operator runs");
  if (settings.profiles)
    to.warnings.emplace_back("plait writes no profile here; use `plait bench --profile`");
  if (settings.saves_optimized_model)
    to.warnings.emplace_back("plait writes no optimized model; go on loading the original");
  return to;
}

void check_provider(const Provider& provider) {
  if (provider.name == kCpu) return;
  expect_supported(provider.name == kCuda || provider.name == kTensorRt,
                   "plait offers only {}, {} and {}", kCpu, kCuda, kTensorRt);
  Options options;
  if (const auto chosen = provider.options.find("device_id"); chosen != provider.options.end())
    set_option(options, "cuda-device", chosen->second);
  open_backend("cuda", options);
}

std::vector<std::string> available_providers() {
  if (obstacle_to({kCuda})) return {kCpu};
  return {kTensorRt, kCuda, kCpu};
}

}  // namespace plait::ort
