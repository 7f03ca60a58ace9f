// A Session's in-order command queue. Nothing but `finish` waits for the device.
#pragma once

#include "backends/opencl/device.h"

namespace plait::opencl {

class DeviceQueue final : public Queue {
 public:
  explicit DeviceQueue(std::shared_ptr<const Device> device);
  ~DeviceQueue() override;

  std::unique_ptr<Memory> allocate(size_t bytes) override;
  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override;
  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override;
  void finish() override;

  // Enqueues at least `items` work-items, in whole work-groups. `name` is for errors.
  void launch(cl_kernel kernel, const char* name, size_t items);

 private:
  std::shared_ptr<const Device> device_;
  QueueHandle queue_;
  // Results leave the device through downloads, so the latest one tells whether a command failed.
  EventHandle last_download_;
};

}  // namespace plait::opencl
