#include "backends/opencl/api.h"

#include "base/error.h"

namespace plait::opencl {
namespace {

std::string name_of(cl_int status) {
#define PLAIT_NAME(constant) \
  case constant: return #constant
  switch (status) {
    PLAIT_NAME(CL_DEVICE_NOT_AVAILABLE);
    PLAIT_NAME(CL_COMPILER_NOT_AVAILABLE);
    PLAIT_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    PLAIT_NAME(CL_OUT_OF_RESOURCES);
    PLAIT_NAME(CL_OUT_OF_HOST_MEMORY);
    PLAIT_NAME(CL_BUILD_PROGRAM_FAILURE);
    PLAIT_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    PLAIT_NAME(CL_INVALID_VALUE);
    PLAIT_NAME(CL_INVALID_COMMAND_QUEUE);
    PLAIT_NAME(CL_INVALID_MEM_OBJECT);
    PLAIT_NAME(CL_INVALID_KERNEL_NAME);
    PLAIT_NAME(CL_INVALID_ARG_INDEX);
    PLAIT_NAME(CL_INVALID_ARG_SIZE);
    PLAIT_NAME(CL_INVALID_KERNEL_ARGS);
    PLAIT_NAME(CL_INVALID_WORK_GROUP_SIZE);
    PLAIT_NAME(CL_INVALID_BUFFER_SIZE);
    default: return format("status {}", status);
  }
#undef PLAIT_NAME
}

}  // namespace

void check(cl_int status, const char* call, const char* subject) {
  if (status == CL_SUCCESS) return;
  const bool memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  fail(memory ? ErrorCode::out_of_memory : ErrorCode::run_failed, "OpenCL: {}{} failed with {}",
       call, subject != nullptr ? format(" ({})", subject) : "", name_of(status));
}

}  // namespace plait::opencl
