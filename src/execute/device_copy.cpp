#include "execute/device_copy.h"

namespace plait {

DeviceCopy::DeviceCopy(Workspace& workspace, SpaceId space, size_t capacity, const char* purpose)
    : queue_(workspace.queue(owner_of(space))),
      space_(space),
      capacity_(capacity),
      charge_(workspace.memory().charge(capacity, purpose)),
      memory_(queue_.allocate(capacity)) {}

std::unique_ptr<DeviceCopy> DeviceCopy::borrow(Workspace& workspace, void* address,
                                               size_t capacity) {
  for (const BackendId id : workspace.backends().ids()) {
    const SpaceId space = space_of(workspace.backends(), id);
    if (space == SpaceId::host) continue;
    Queue& queue = workspace.queue(id);
    if (std::unique_ptr<Memory> memory = queue.borrow(address, capacity))
      return std::unique_ptr<DeviceCopy>(new DeviceCopy(queue, space, capacity, std::move(memory)));
  }
  fail(ErrorCode::invalid_argument,
       "it is not in the memory of a GPU that this program uses; list cuda among its back ends, "
       "with that GPU as the cuda-device");
}

void DeviceCopy::upload(const Tensor& tensor, const std::byte* host) {
  queue_.upload(tensor, host, {memory_->host(), memory_.get()});
  queue_.finish();
  is_newer_ = false;
}

void DeviceCopy::note_written(const Tensor& tensor) {
  tensor_ = tensor;
  is_newer_ = true;
}

void DeviceCopy::bring_home(std::byte* host) {
  if (!is_newer_) return;
  queue_.download(tensor_, {memory_->host(), memory_.get()}, host);
  queue_.finish();
  is_newer_ = false;
}

}  // namespace plait
