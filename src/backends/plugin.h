// The line between the core and a back end that is built as a plug-in.
//
// A plug-in has its own hidden copy of the lower layers and exports one C function. That function
// first checks that both sides are of one build, and only then touches anything that is C++.
// From there on they share types as any two parts of one program do, Error included.
#pragma once

#include "backends/backend.h"
#include "backends/options.h"
#include "base/progress.h"

namespace plait {

// How a back end chooses among kernels that would all do.
enum class KernelSearch : uint8_t {
  recall,   // as an earlier search found, or else by an estimate
  measure,  // times them, and remembers the best
  vary,     // differently for each shape, so that tests reach them all
};

// The user's choices. A plug-in heeds those that apply to it.
struct PluginSettings {
  BackendOptions options;
  KernelSearch kernel_search = KernelSearch::recall;
  Progress progress;  // of building programs
};

struct PluginRequest {
  PluginSettings settings;

  std::shared_ptr<const Backend> backend;  // the answer, or else
  std::string failure;
};

// Returns false, having done nothing, if `build` is not the plug-in's own.
using PluginEntry = bool (*)(const char* build, PluginRequest* request) noexcept;
inline constexpr const char* kPluginEntryName = "plait_open_backend";

// Changes with the release, the compiler, and any header that crosses the line.
const char* build_id();

// Each plug-in defines this; plugin_entry.cpp calls it. Its Error says what to install.
std::shared_ptr<const Backend> open_plugin_backend(const PluginSettings& settings);

}  // namespace plait
