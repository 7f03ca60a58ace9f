// Execution providers. Those for CUDA and TensorRT both stand for the cuda back end.

#include <array>

#include "base/text.h"
#include "options.h"
#include "slots.h"

namespace plait::ort {
namespace {

// These two are the leading members of structs that clients fill in themselves.
struct CudaStruct {
  int device;
  int convolution_search;
  size_t arena_limit;
  int arena_strategy;
  int copies_in_default_stream;
  int has_stream;
  void* stream;
};

struct TensorRtStruct {
  int device;
  int has_stream;
  void* stream;
  int most_partition_iterations;
  int least_subgraph_size;
  size_t workspace_limit;
  int allows_float16;
  int allows_int8;
};

std::string number_of(const void* pointer) {
  return std::to_string(reinterpret_cast<uintptr_t>(pointer));
}

template <class Struct>
Texts device_and_stream(const Struct& given) {
  return {{"device_id", std::to_string(given.device)},
          {"user_compute_stream", number_of(given.has_stream != 0 ? given.stream : nullptr)}};
}

// As in ONNX Runtime it fails at once, so that the client can go on with another provider.
void append(SessionOptions& options, Provider provider) {
  with_context([&] { return provider.name; }, [&] { check_provider(provider); });
  options.settings.providers.push_back(std::move(provider));
}

Status* append_on_device(SessionOptions* options, const char* name, int device) {
  return guarded([&] {
    append(required(options), {name, {{"device_id", std::to_string(device)}}});
  });
}

void update(Texts& texts, const char* const* keys, const char* const* values, size_t count) {
  for (size_t i = 0; i < count; ++i)
    texts[std::string(required_text(keys[i]))] = required_text(values[i]);
}

// It may be given without its suffix, and in any case.
std::string full_name(std::string_view given) {
  for (const std::string_view name : {kCpu, kCuda, kTensorRt}) {
    if (in_upper_case(name) == in_upper_case(given) + "EXECUTIONPROVIDER") return std::string(name);
  }
  return std::string(given);
}

}  // namespace

Slots provider_slots() {
  using Keys = const char* const*;
  const auto update_all = [](Texts& texts, Keys keys, Keys values, size_t count) {
    update(texts, keys, values, count);
  };
  const auto update_pointer = [](Texts& texts, std::string_view key, const void* pointer) {
    texts[std::string(key)] = number_of(pointer);
  };
  const auto spell = [](const Texts& texts, Allocator& allocator, char*& spelt) {
    std::vector<std::string> entries;
    for (const auto& [key, value] : texts) entries.push_back(format("{}={}", key, value));
    spelt = copy_of_text(allocator, join(entries, ";")).release();
  };
  return {
      checked("GetAvailableProviders",
              [](const char* const*& names, int& count) {
                static constexpr std::array kAll{kTensorRt, kCuda, kCpu};
                count = static_cast<int>(available_providers().size());
                names = std::span(kAll).last(count).data();
              }),
      without_effect("ReleaseAvailableProviders"),
      checked(
          "SessionOptionsAppendExecutionProvider",
          [](SessionOptions& options, std::string_view name, Keys keys, Keys values, size_t count) {
            Provider provider{full_name(name)};
            update(provider.options, keys, values, count);
            append(options, std::move(provider));
          }),

      checked("SessionOptionsAppendExecutionProvider_CUDA",
              [](SessionOptions& options, const CudaStruct& given) {
                append(options, {kCuda, device_and_stream(given)});
              }),
      checked("SessionOptionsAppendExecutionProvider_CUDA_V2",
              [](SessionOptions& options, const Texts& given) {
                append(options, {kCuda, given});
              }),
      creator<Texts>("CreateCUDAProviderOptions"),
      checked("UpdateCUDAProviderOptions", update_all),
      checked("UpdateCUDAProviderOptionsWithValue", update_pointer),
      checked("GetCUDAProviderOptionsAsString", spell),
      releaser<Texts>("ReleaseCUDAProviderOptions"),

      checked("SessionOptionsAppendExecutionProvider_TensorRT",
              [](SessionOptions& options, const TensorRtStruct& given) {
                Provider provider{kTensorRt, device_and_stream(given)};
                provider.options["trt_fp16_enable"] = std::to_string(given.allows_float16);
                provider.options["trt_int8_enable"] = std::to_string(given.allows_int8);
                append(options, std::move(provider));
              }),
      checked("SessionOptionsAppendExecutionProvider_TensorRT_V2",
              [](SessionOptions& options, const Texts& given) {
                append(options, {kTensorRt, given});
              }),
      creator<Texts>("CreateTensorRTProviderOptions"),
      checked("UpdateTensorRTProviderOptions", update_all),
      checked("UpdateTensorRTProviderOptionsWithValue", update_pointer),
      checked("GetTensorRTProviderOptionsAsString", spell),
      releaser<Texts>("ReleaseTensorRTProviderOptions"),
  };
}

// ONNX Runtime exports these beside its table.
// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

void* OrtSessionOptionsAppendExecutionProvider_CPU(void* options, int /*uses_arena*/) {
  return guarded([&] { append(required(static_cast<SessionOptions*>(options)), {kCpu}); });
}

void* OrtSessionOptionsAppendExecutionProvider_CUDA(void* options, int device) {
  return append_on_device(static_cast<SessionOptions*>(options), kCuda, device);
}

void* OrtSessionOptionsAppendExecutionProvider_Tensorrt(void* options, int device) {
  return append_on_device(static_cast<SessionOptions*>(options), kTensorRt, device);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace plait::ort
