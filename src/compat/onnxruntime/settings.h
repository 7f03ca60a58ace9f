// ONNX Runtime's session settings as plait's options, for the Python module and the C library
// alike.
//
// A setting is followed, or passed over because it only tunes ONNX Runtime's own machinery, or
// refused because it asks for other results than plait would give. An unknown one gets a warning.
#pragma once

#include "graph/model.h"

namespace plait::ort {

// The release whose behaviour the stand-ins follow.
inline constexpr const char* kVersion = "1.32.0";

inline constexpr const char* kCpu = "CPUExecutionProvider";
inline constexpr const char* kCuda = "CUDAExecutionProvider";
inline constexpr const char* kTensorRt = "TensorrtExecutionProvider";

struct Provider {
  std::string name;
  Texts options;
};

struct Settings {
  int threads = 0;
  bool optimizes = true;
  bool profiles = false;
  bool saves_optimized_model = false;
  Texts config;                     // a key that starts with "plait." is an option of plait's own
  std::vector<Provider> providers;  // in order of preference
};

struct Translation {
  Texts options;  // for set_option
  std::string external_data = "own";
  std::vector<std::string> custom_libraries;
  uintptr_t stream = 0;
  std::vector<std::string> providers;  // those in use
  std::vector<std::string> warnings;
};

// A provider that cannot be had is left out with a warning.
Translation translate(const Settings& settings);

// Throws, with the reason, unless a session could use it.
void check_provider(const Provider& provider);
std::vector<std::string> available_providers();

}  // namespace plait::ort
