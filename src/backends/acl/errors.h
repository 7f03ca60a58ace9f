// The library throws exceptions of its own, and of OpenCL's bindings. They become Errors.
#pragma once

#include "backends/acl/library.h"
#include "base/error.h"

namespace plait::acl {

// A message starts with the function, file and line that it comes from.
inline std::string_view without_location(std::string_view message) {
  const size_t colon = message.starts_with("in ") ? message.find(": ") : std::string_view::npos;
  return colon == std::string_view::npos ? message : message.substr(colon + 2);
}

inline void expect_valid(std::string_view function, const arm::Status& status) {
  if (!status)
    fail(ErrorCode::unsupported, "{}: {}", function, without_location(status.error_description()));
}

template <class Work>
decltype(auto) translating_errors(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
#if PLAIT_ACL_CL
  } catch (const cl::Error& error) {
    fail(ErrorCode::run_failed, "OpenCL: {} failed with status {}", error.what(), error.err());
#endif
  } catch (const std::runtime_error& error) {
    fail(ErrorCode::run_failed, "Compute Library: {}", without_location(error.what()));
  }
}

}  // namespace plait::acl
