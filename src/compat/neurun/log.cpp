#include "compat/neurun/log.h"

#include <cstdio>

#include "report/printable.h"

namespace plait::neurun {

void report(std::string_view message) noexcept {
  try {
    std::fprintf(stderr, "plait: %s\n", printable_message(message).c_str());
  } catch (const std::bad_alloc&) {
    std::fputs("plait: out of memory\n", stderr);
  }
}

}  // namespace plait::neurun
