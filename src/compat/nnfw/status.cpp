#include "status.h"

#include "compat/neurun/log.h"

namespace plait::nnfw {

using neurun::reported;

NNFW_STATUS guarded(const char* function, FunctionRef<void()> work) noexcept {
  try {
    work();
    return NNFW_STATUS_NO_ERROR;
  } catch (const StatusError& error) {
    return reported(error.status, function, error.what());
  } catch (const Error& error) {
    const bool lacks_memory = error.code() == ErrorCode::out_of_memory;
    return reported(lacks_memory ? NNFW_STATUS_OUT_OF_MEMORY : NNFW_STATUS_ERROR, function,
                    error.what());
  } catch (const std::bad_alloc&) {
    return reported(NNFW_STATUS_OUT_OF_MEMORY, function, "out of memory");
  } catch (const std::exception& error) {
    return reported(NNFW_STATUS_ERROR, function, error.what());
  } catch (...) {
    return reported(NNFW_STATUS_ERROR, function, "an unknown exception");
  }
}

NNFW_STATUS deprecated(const char* function, const char* remedy) noexcept {
  return reported(NNFW_STATUS_DEPRECATED_API, function, remedy);
}

}  // namespace plait::nnfw
