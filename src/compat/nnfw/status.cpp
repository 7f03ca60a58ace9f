#include "status.h"

#include "compat/neurun/log.h"

namespace plait::nnfw {

NNFW_STATUS guarded(const char* function, FunctionRef<void()> work, std::string* message) noexcept {
  const auto failed = [&](NNFW_STATUS status, const char* cause) {
    try {
      if (message != nullptr) *message = format("{}: {}", function, cause);
    } catch (const std::bad_alloc&) {
      message->clear();
    }
    return neurun::reported(status, function, cause);
  };
  try {
    work();
    return NNFW_STATUS_NO_ERROR;
  } catch (const StatusError& error) {
    return failed(error.status, error.what());
  } catch (const Error& error) {
    const bool lacks_memory = error.code() == ErrorCode::out_of_memory;
    return failed(lacks_memory ? NNFW_STATUS_OUT_OF_MEMORY : NNFW_STATUS_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return failed(NNFW_STATUS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(NNFW_STATUS_ERROR, error.what());
  } catch (...) {
    return failed(NNFW_STATUS_ERROR, "an unknown exception");
  }
}

}  // namespace plait::nnfw
