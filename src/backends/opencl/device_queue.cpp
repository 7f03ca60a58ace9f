#include "backends/opencl/device_queue.h"

#include "base/arithmetic.h"

namespace plait::opencl {

DeviceQueue::DeviceQueue(std::shared_ptr<const Device> device, bool stages)
    : device_(std::move(device)),
      queue_(create<QueueHandle>("clCreateCommandQueue", clCreateCommandQueue, device_->context(),
                                 device_->id(), cl_command_queue_properties{0})),
      stages_(stages) {}

// Releasing a queue does not wait, and a transfer may still be using the host's memory.
DeviceQueue::~DeviceQueue() { clFinish(queue_.get()); }

std::unique_ptr<Memory> DeviceQueue::allocate(size_t bytes) {
  return std::make_unique<DeviceMemory>(
      device_->has_unified_memory() ? device_->allocate_on_host(bytes) : device_->allocate(bytes));
}

void DeviceQueue::upload(const Tensor& tensor, const std::byte* from, const Buffer& to) {
  const char* name = tensor.name.c_str();
  if (!stages_) return write(Address::of(to), tensor.bytes(), from, name);
  if (staging_ && staging_->has_deliveries()) finish();  // one of them may be this very tensor
  for (size_t done = 0; done < tensor.bytes(); done += Staging::kPieceBytes) {
    const size_t bytes = std::min(tensor.bytes() - done, Staging::kPieceBytes);
    write(Address::of(to) + done, bytes, staging_for(bytes).copy_of(from + done, bytes), name);
  }
}

void DeviceQueue::download(const Tensor& tensor, const Buffer& from, std::byte* to) {
  const char* name = tensor.name.c_str();
  if (!stages_) return read(Address::of(from), tensor.bytes(), to, name);
  for (size_t done = 0; done < tensor.bytes(); done += Staging::kBytes) {
    const size_t bytes = std::min(tensor.bytes() - done, Staging::kBytes);
    read(Address::of(from) + done, bytes, staging_for(bytes).room_for(to + done, bytes), name);
  }
}

Staging& DeviceQueue::staging_for(size_t bytes) {
  if (!staging_) staging_.emplace(*device_, queue_.get());
  if (!staging_->has_room_for(bytes)) finish();
  return *staging_;
}

void DeviceQueue::write(Address to, size_t bytes, const std::byte* from, const char* name) {
  if (bytes == 0) return;
  check(clEnqueueWriteBuffer(queue_.get(), to.buffer, CL_FALSE, to.offset, bytes, from, 0, nullptr,
                             nullptr),
        "clEnqueueWriteBuffer", name);
}

void DeviceQueue::read(Address from, size_t bytes, std::byte* to, const char* name) {
  if (bytes == 0) return;
  cl_event event = nullptr;
  check(clEnqueueReadBuffer(queue_.get(), from.buffer, CL_FALSE, from.offset, bytes, to, 0, nullptr,
                            &event),
        "clEnqueueReadBuffer", name);
  last_download_.reset(event);
}

void DeviceQueue::launch(cl_kernel kernel, const char* name, size_t items, size_t group) {
  const size_t global = round_up(items, group);
  check(clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &global, &group, 0, nullptr,
                               nullptr),
        "clEnqueueNDRangeKernel", name);
  if (++launches_ % kLaunchesPerFlush == 0) check(clFlush(queue_.get()), "clFlush");
}

Address DeviceQueue::alarm() {
  if (!alarm_) alarm_ = device_->allocate(sizeof fault_);
  return {alarm_->handle()};
}

void DeviceQueue::watch_alarm() {
  static constexpr cl_int kNone = 0;
  if (watches_alarm_) return;
  if (!std::exchange(alarm_is_clear_, false)) {
    write(alarm(), sizeof kNone, reinterpret_cast<const std::byte*>(&kNone), "the alarm");
  }
  watches_alarm_ = true;
}

int DeviceQueue::number_fault(const std::string& message) {
  if (std::ranges::count(faults_, message) == 0) faults_.push_back(message);
  return 1 + static_cast<int>(std::ranges::find(faults_, message) - faults_.begin());
}

void DeviceQueue::finish() {
  if (!staging_) return wait();
  try {
    wait();
  } catch (...) {
    staging_->clear();
    throw;
  }
  staging_->deliver();
  staging_->clear();
}

// Commands may still be using the caller's arrays after a wait that failed, so it is tried again.
void DeviceQueue::drain() {
  launches_ = 0;
  const cl_int status = clFinish(queue_.get());
  if (status != CL_SUCCESS) clFinish(queue_.get());
  check(status, "clFinish");
}

void DeviceQueue::wait() {
  const EventHandle download = std::move(last_download_);
  if (std::exchange(watches_alarm_, false)) {
    const cl_int status = clEnqueueReadBuffer(queue_.get(), alarm_->handle(), CL_FALSE, 0,
                                              sizeof fault_, &fault_, 0, nullptr, nullptr);
    drain();
    check(status, "clEnqueueReadBuffer", "the alarm");
    if (fault_ != 0) fail(ErrorCode::run_failed, "{}", faults_.at(fault_ - 1));
    alarm_is_clear_ = true;
  } else {
    drain();
  }
  if (!download) return;
  const auto status = query<cl_int>("clGetEventInfo", clGetEventInfo, download.get(),
                                    CL_EVENT_COMMAND_EXECUTION_STATUS);
  check(std::min(status, CL_COMPLETE), "an enqueued command");
}

}  // namespace plait::opencl
