// The one function that a plug-in exports. Compiled into each of them, and not into the core.

#include <cstring>

#include "backends/plugin.h"

extern "C" __attribute__((visibility("default"))) bool plait_open_backend(
    const char* build, plait::PluginRequest* request) noexcept {
  if (std::strcmp(build, plait::build_id()) != 0) return false;
  try {
    request->backend = plait::open_plugin_backend(request->settings);
  } catch (const std::bad_alloc&) {
    request->failure = "out of memory";  // short enough to need none
  } catch (const std::exception& error) {
    request->failure = error.what();
  }
  return true;
}
