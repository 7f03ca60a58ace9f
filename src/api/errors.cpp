#include "errors.h"

#include <new>

namespace plait {
namespace {

static_assert(static_cast<int>(ErrorCode::invalid_argument) == PLAIT_INVALID_ARGUMENT &&
              static_cast<int>(ErrorCode::run_failed) == PLAIT_RUN_FAILED);

thread_local std::string last_text;
thread_local const char* last_message = "";  // `last_text`, or a literal if memory is short

plait_status out_of_memory() {
  last_message = "out of memory";
  return PLAIT_OUT_OF_MEMORY;
}

plait_status record(plait_status status, const char* message) {
  try {
    last_text = message;
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
  last_message = last_text.c_str();
  return status;
}

}  // namespace

plait_status guarded(FunctionRef<void()> work) noexcept {
  try {
    work();
    return PLAIT_OK;
  } catch (const Error& error) {
    return record(static_cast<plait_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return record(PLAIT_RUN_FAILED, error.what());
  } catch (...) {
    return record(PLAIT_RUN_FAILED, "an unknown exception");
  }
}

}  // namespace plait

const char* plait_last_error() { return plait::last_message; }

const char* plait_version() { return PLAIT_VERSION; }
