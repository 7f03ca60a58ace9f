#include "backends/cpu/cpu.h"

#include "backends/reference/reference.h"

namespace plait::cpu {

std::vector<std::string> instruction_sets() { return {"baseline"}; }

std::shared_ptr<const Backend> make_backend(std::string_view /*instruction_set*/) {
  return reference::make_backend();
}

}  // namespace plait::cpu
