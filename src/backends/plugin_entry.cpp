// The one function that a plug-in exports. Compiled into each of them, and not into the core.

#include <cstring>

#include "backends/plugin.h"

namespace {

void answer(plait::PluginRequest& request) {
  try {
    request.backend = plait::open_plugin_backend(request.settings);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    request.failure = error.what();  // which may itself run out of memory
  }
}

}  // namespace

extern "C" __attribute__((visibility("default"))) bool plait_open_backend(
    const char* build, plait::PluginRequest* request) noexcept {
  if (std::strcmp(build, plait::build_id()) != 0) return false;
  try {
    answer(*request);
  } catch (const std::bad_alloc&) {
    request->failure = "out of memory";  // short enough to need none
  }
  return true;
}
