// The OpenCL 1.2 API, with handles that release themselves and statuses that become Errors.
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "backends/opencl/loader.h"

namespace plait::opencl {

template <auto release>
struct Releaser {
  void operator()(auto* object) const { (loader().*release)(object); }
};

template <class Object, auto release>
using Handle = std::unique_ptr<std::remove_pointer_t<Object>, Releaser<release>>;

using ContextHandle = Handle<cl_context, &Loader::clReleaseContext>;
using QueueHandle = Handle<cl_command_queue, &Loader::clReleaseCommandQueue>;
using MemoryHandle = Handle<cl_mem, &Loader::clReleaseMemObject>;
using ProgramHandle = Handle<cl_program, &Loader::clReleaseProgram>;
using KernelHandle = Handle<cl_kernel, &Loader::clReleaseKernel>;
using EventHandle = Handle<cl_event, &Loader::clReleaseEvent>;

// Unless `status` is success, throws an Error that names it, the call, and what that was for.
void check(cl_int status, const char* call, const char* subject = nullptr);

// For the calls that return an object and take the status's address last.
template <class Owner, class Function, class... Args>
Owner create(const char* call, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  Owner object(function(args..., &status));
  check(status, call);
  return object;
}

// For the clGet...Info calls. `args` end with the name of what is asked for.
template <class T, class Function, class... Args>
T query(const char* call, Function function, Args... args) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    check(function(args..., 0, nullptr, &size), call);
    value.resize(size);
    check(function(args..., size, value.data(), nullptr), call);
    value.resize(std::min(size, value.find('\0')));
  } else {
    check(function(args..., sizeof(T), &value, nullptr), call);
  }
  return value;
}

}  // namespace plait::opencl
