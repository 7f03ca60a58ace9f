#include "backends/cuda/driver.h"

#include "base/error.h"
#include "base/shared_library.h"

namespace plait::cuda {
namespace {

constexpr Status kOutOfMemory = 2;

const char* remedy_for(Status status) {
  constexpr Status kStubLibrary = 34;
  constexpr Status kNoDevice = 100;
  constexpr Status kDriverMismatch = 803;
  constexpr Status kFirstKernelFault = 700;
  constexpr Status kLastKernelFault = 719;
  if (status == kOutOfMemory) return "; free some of the GPU's memory, or use the cpu back end";
  if (status == kStubLibrary) return "; the toolkit's stub was loaded, so install NVIDIA's driver";
  if (status == kNoDevice) return "; no GPU is visible, so see nvidia-smi and CUDA_VISIBLE_DEVICES";
  if (status == kDriverMismatch) return "; the driver was updated, so restart the machine";
  if (status >= kFirstKernelFault && status <= kLastKernelFault)
    return "; a launch has failed, so start the process again, or use the cpu back end";
  return "";
}

}  // namespace

void* driver_symbol(const char* name) {
  try {
    return load_symbol("libcuda.so.1", name);
  } catch (const Error& error) {
    fail(ErrorCode::unsupported, "{}; install NVIDIA's driver, of version 525 or later",
         error.what());
  }
}

void check(Status status, const char* call, const char* subject) {
  if (status == 0) return;
  const char* name = nullptr;
  driver().error_name.attempt(status, &name);
  fail(status == kOutOfMemory ? ErrorCode::out_of_memory : ErrorCode::run_failed,
       "CUDA: {}{} failed with {}{}", call, subject != nullptr ? format(" ({})", subject) : "",
       name != nullptr ? name : format("status {}", status), remedy_for(status));
}

const Driver& driver() {
  static const Driver kDriver;
  return kDriver;
}

void add_edge(Handle graph, Handle from, Handle to, EdgeKind kind) {
  static const Call<Handle, const Handle*, const Handle*, const EdgeKind*, size_t> kAdd(
      "cuGraphAddDependencies_v2");
  kAdd(graph, &from, &to, &kind, 1);
}

}  // namespace plait::cuda
