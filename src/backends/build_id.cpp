#include "backends/plugin.h"

namespace plait {

const char* build_id() { return PLAIT_BUILD_ID; }

}  // namespace plait
