// The temporary memory that the library's functions ask for. They state its size only once their
// weights are packed, too late for the Plan, so all those of a Session share this pool instead.
#pragma once

#include <arm_compute/runtime/BlobLifetimeManager.h>
#include <arm_compute/runtime/MemoryManagerOnDemand.h>
#include <arm_compute/runtime/PoolManager.h>

namespace plait::acl {

class Workspace {
 public:
  // For a new function, which may need more than the pool has.
  std::shared_ptr<arm_compute::IMemoryManager> enlist() {
    is_allocated_ = false;
    return manager_;
  }

  // Before a function runs.
  void allocate(arm_compute::IAllocator& allocator) {
    if (is_allocated_) return;
    manager_->clear();
    manager_->populate(allocator, 1);
    is_allocated_ = true;
  }

 private:
  std::shared_ptr<arm_compute::IMemoryManager> manager_ =
      std::make_shared<arm_compute::MemoryManagerOnDemand>(
          std::make_shared<arm_compute::BlobLifetimeManager>(),
          std::make_shared<arm_compute::PoolManager>());
  bool is_allocated_ = false;
};

}  // namespace plait::acl
