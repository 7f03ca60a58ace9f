#define FMT_HEADER_ONLY
// No text follows the locale, and this leaves out the code that would.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include "base/format.h"

namespace plait::detail {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace plait::detail
