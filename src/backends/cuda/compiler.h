// NVRTC, opened at run time. It needs no GPU, and any number of threads may compile at once.
#pragma once

#include "backends/gpu/device.h"

namespace plait::cuda {

class Compiler {
 public:
  // Takes the newest that makes code for a driver of this version. Throws if there is none.
  explicit Compiler(int driver_version);

  // Machine code, for the compute capability times ten.
  std::string compile(const gpu::Source& source, int architecture) const;

 private:
  template <class... Args>
  void call(const char* name, Args... args) const;
  std::string text_of(void* program, const char* size_call, const char* text_call) const;

  std::string library_;
};

// The files of dialect/, by name.
std::string_view dialect_source(std::string_view file);
// All of them, in their order.
std::string_view dialect();

}  // namespace plait::cuda
