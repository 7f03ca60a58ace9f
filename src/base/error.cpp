#include "base/error.h"

#include "base/printable.h"

namespace plait {

Error::Error(ErrorCode code, const std::string& message)
    : std::runtime_error(printable_message(message)), code_(code) {}

void detail::throw_line(ErrorCode code, const std::string& line) {
  throw Error(code, plait::printable(line));
}

void detail::throw_within(const std::string& context, const Error& error) {
  throw Error(error.code(), format("{}: {}", plait::printable(context), error.what()));
}

}  // namespace plait
