#include "compat/nnapi/status.h"

#include <new>

#include "base/error.h"
#include "compat/neurun/log.h"

namespace plait::nnapi {
namespace {

using neurun::reported;

ResultCode result_code_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_model:
    case ErrorCode::unsupported: return ANEURALNETWORKS_BAD_DATA;
    case ErrorCode::out_of_memory: return ANEURALNETWORKS_OUT_OF_MEMORY;
    case ErrorCode::cancelled: return ANEURALNETWORKS_MISSED_DEADLINE_TRANSIENT;
    case ErrorCode::io:
    case ErrorCode::run_failed: break;
  }
  return ANEURALNETWORKS_OP_FAILED;
}

}  // namespace

ResultCode guarded(const char* function, FunctionRef<void()> work) noexcept {
  try {
    work();
    return ANEURALNETWORKS_NO_ERROR;
  } catch (const Failure& failure) {
    return reported(failure.code(), function, failure.what());
  } catch (const Error& error) {
    return reported(result_code_of(error.code()), function, error.what());
  } catch (const std::bad_alloc&) {
    return reported(ANEURALNETWORKS_OUT_OF_MEMORY, function, "out of memory");
  } catch (const std::exception& error) {
    return reported(ANEURALNETWORKS_OP_FAILED, function, error.what());
  } catch (...) {
    return reported(ANEURALNETWORKS_OP_FAILED, function, "an unknown exception");
  }
}

}  // namespace plait::nnapi
