#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "base/error.h"

namespace plait {

void* load_symbol(const std::string& library, const char* symbol) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) fail(ErrorCode::io, "{}", dlerror());
  void* address = dlsym(handle, symbol);
  if (address == nullptr) fail(ErrorCode::invalid_argument, "'{}' has no {}", library, symbol);
  return address;
}

std::string own_folder() {
  Dl_info info{};
  link_map* module = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&module),
          RTLD_DL_LINKMAP);
  // The loader's name for the main program is empty.
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  std::array<char, PATH_MAX> path{};
  if (realpath(is_library ? module->l_name : "/proc/self/exe", path.data()) == nullptr) return ".";
  const std::string_view file = path.data();
  return std::string(file.substr(0, file.rfind('/')));
}

}  // namespace plait
