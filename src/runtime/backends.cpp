#include "runtime/backends.h"

#include "backends/cpu/cpu.h"
#include "backends/reference/reference.h"

namespace plait {
namespace {

std::shared_ptr<const Backend> open_backend(const std::string& name, const Options& options) {
  if (name == "cpu") return cpu::make_backend(options.instruction_set);
  if (name == "reference") return reference::make_backend();
  fail(ErrorCode::invalid_argument, "there is no back end '{}'; expected cpu or reference", name);
}

}  // namespace

Backends open_backends(const Options& options) {
  std::vector<std::string> names = options.backends;
  names.insert(names.end(), {"cpu", "reference"});
  Backends backends;
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) == name) backends.add(open_backend(*name, options));
  }
  return backends;
}

}  // namespace plait
