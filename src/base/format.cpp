#define FMT_HEADER_ONLY
#include "base/format.h"

namespace plait::detail {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace plait::detail
