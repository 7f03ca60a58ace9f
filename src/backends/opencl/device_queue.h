// A Session's in-order command queue. Only `finish` waits for the device, unless the transfers
// since the last one overflow the staging memory.
#pragma once

#include <optional>

#include "backends/opencl/staging.h"

namespace plait::opencl {

class DeviceQueue final : public Queue {
 public:
  // Unless it `stages` them, transfers go straight between the host's arrays and the arena.
  DeviceQueue(std::shared_ptr<const Device> device, bool stages);
  ~DeviceQueue() override;

  std::unique_ptr<Memory> allocate(size_t bytes) override;
  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override;
  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override;
  void finish() override;

  // Enqueues at least `items` work-items, in whole work-groups. `name` is for errors.
  void launch(cl_kernel kernel, const char* name, size_t items, size_t group);

  // A kernel cannot throw. It raises the alarm, an int, to the number of its fault, and `finish`
  // then throws that fault's message.
  Address alarm();
  int number_fault(const std::string& message);
  // Says that a kernel which may do so is about to be enqueued.
  void watch_alarm();

 private:
  // Some drivers start nothing until they are flushed, so the device would idle while the host
  // enqueues a long partition, and would then get it as one job that a watchdog may kill.
  static constexpr size_t kLaunchesPerFlush = 16;

  void write(Address to, size_t bytes, const std::byte* from, const char* name);
  void read(Address from, size_t bytes, std::byte* to, const char* name);
  Staging& staging_for(size_t bytes);
  void wait();
  void drain();

  std::shared_ptr<const Device> device_;
  QueueHandle queue_;
  bool stages_;
  size_t launches_ = 0;  // since the last wait
  std::optional<Staging> staging_;
  // Results leave the device through downloads, so the latest one tells whether a command failed.
  EventHandle last_download_;
  std::optional<DeviceMemory> alarm_;
  std::vector<std::string> faults_;
  bool watches_alarm_ = false;
  bool alarm_is_clear_ = false;  // not known to be after any failure
  cl_int fault_ = 0;
};

}  // namespace plait::opencl
