#include <new>

#include "slots.h"

namespace plait::ort {
namespace {

// For when there is no memory for another. Its message is short enough to need none.
Status out_of_memory{Code::fail, "out of memory"};

Status* new_status(Code code, const char* message) noexcept {
  try {
    return new Status{code, message != nullptr ? message : ""};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

Code code_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return Code::invalid_argument;
    case ErrorCode::io: return Code::no_such_file;
    case ErrorCode::invalid_model: return Code::invalid_protobuf;
    case ErrorCode::unsupported: return Code::not_implemented;
    case ErrorCode::run_failed: return Code::runtime_exception;
    case ErrorCode::out_of_memory:
    case ErrorCode::cancelled: break;
  }
  return Code::fail;
}

}  // namespace

Status* guarded(FunctionRef<void()> work) noexcept {
  try {
    work();
    return nullptr;
  } catch (const Error& error) {
    return new_status(code_for(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return new_status(Code::runtime_exception, error.what());
  }
}

Slots status_slots() {
  return {
      plain("CreateStatus", new_status),
      plain("GetErrorCode",
            [](const Status* status) { return status != nullptr ? status->code : Code::ok; }),
      plain("GetErrorMessage",
            [](const Status* status) { return status != nullptr ? status->message.c_str() : ""; }),
      plain("ReleaseStatus",
            [](Status* status) {
              if (status != &out_of_memory) delete status;
            }),
  };
}

}  // namespace plait::ort
