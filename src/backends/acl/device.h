// All that differs between the two plug-ins. halves/ defines it for each.
#pragma once

#include <mutex>

#include "backends/acl/library.h"
#include "backends/acl/rows.h"
#include "backends/acl/workspace.h"
#include "backends/backend.h"

namespace plait::acl {

// Starts the library, once in a process. Throws if it cannot run here.
BackendInfo start_device();
// What the address of a planned tensor must be a multiple of.
size_t device_alignment();
arm::IAllocator& device_allocator();

// Held around every use of the library, whose schedulers are global. Its loops are split for so
// many threads, and run on the crew.
class LibraryScope {
 public:
  explicit LibraryScope(int threads = 1, Crew* crew = nullptr);
  LibraryScope(const LibraryScope&) = delete;
  LibraryScope& operator=(const LibraryScope&) = delete;

 private:
  std::unique_lock<std::mutex> lock_;
};

class LibraryQueue : public Queue {
 public:
  std::shared_ptr<Workspace> workspace;  // null until a Task needs it
};

std::unique_ptr<LibraryQueue> open_device_queue(Layout layout);

// A tensor that either allocates its own memory, or borrows what the core has planned.
class DeviceTensor final : public LibraryTensor {
 public:
  explicit DeviceTensor(const arm::TensorInfo& description) { allocator()->init(description); }

  // `planned` outlives the tensor. A host address in it may change between runs.
  void borrow(const Buffer& planned);
  // Null if it borrows nothing.
  const Buffer* planned() const { return planned_; }
  // Writes its own memory, from elements without padding.
  void fill(const std::byte* dense);

#if PLAIT_ACL_CL
  const cl::Buffer& cl_buffer() const override {
    return planned_ != nullptr ? part_ : LibraryTensor::cl_buffer();
  }
#else
  uint8_t* buffer() const override {
    return planned_ != nullptr ? reinterpret_cast<uint8_t*>(planned_->host)
                               : LibraryTensor::buffer();
  }
#endif

 private:
  const Buffer* planned_ = nullptr;
#if PLAIT_ACL_CL
  cl::Buffer part_;  // of the arena
#endif
};

// The two have rows of one number and length.
void copy_rows(const DeviceTensor& from, const Rows& source, DeviceTensor& to, const Rows& target);

}  // namespace plait::acl
