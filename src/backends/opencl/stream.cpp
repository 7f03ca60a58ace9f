#include "backends/opencl/stream.h"

#include <array>

#include "backends/opencl/program.h"

namespace plait::opencl {
namespace {

class CommandQueue final : public gpu::Stream {
 public:
  explicit CommandQueue(QueueHandle queue) : queue_(std::move(queue)) {}
  // Releasing a queue does not wait, and a transfer may still be using the host's memory.
  ~CommandQueue() override { loader().clFinish(queue_.get()); }

  std::shared_ptr<std::byte> map(const gpu::DeviceMemory& memory) override {
    auto* buffer = static_cast<cl_mem>(memory.handle());
    cl_int status = CL_SUCCESS;
    void* mapped =
        loader().clEnqueueMapBuffer(queue_.get(), buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                    memory.size(), 0, nullptr, nullptr, &status);
    check(status, "clEnqueueMapBuffer");
    const auto unmap = [queue = queue_.get(), buffer](std::byte* bytes) {
      loader().clEnqueueUnmapMemObject(queue, buffer, bytes, 0, nullptr, nullptr);
      loader().clFinish(queue);
    };
    return {static_cast<std::byte*>(mapped), unmap};
  }

  void write(gpu::Address to, std::span<const std::byte> from, const char* name) override {
    check(loader().clEnqueueWriteBuffer(queue_.get(), static_cast<cl_mem>(to.buffer), CL_FALSE,
                                        to.offset, from.size(), from.data(), 0, nullptr, nullptr),
          "clEnqueueWriteBuffer", name);
  }

  void read(gpu::Address from, std::span<std::byte> to, const char* name) override {
    cl_event event = nullptr;
    check(loader().clEnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(from.buffer), CL_FALSE,
                                       from.offset, to.size(), to.data(), 0, nullptr, &event),
          "clEnqueueReadBuffer", name);
    last_read_.reset(event);
  }

  void copy(gpu::Address from, gpu::Address to, size_t bytes, const char* name) override {
    check(loader().clEnqueueCopyBuffer(queue_.get(), static_cast<cl_mem>(from.buffer),
                                       static_cast<cl_mem>(to.buffer), from.offset, to.offset,
                                       bytes, 0, nullptr, nullptr),
          "clEnqueueCopyBuffer", name);
  }

  std::unique_ptr<gpu::Command> prepare(const gpu::Launch& launch) override;

  void launch(cl_kernel kernel, const char* name, size_t items, size_t group) {
    check(loader().clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &items, &group, 0,
                                          nullptr, nullptr),
          "clEnqueueNDRangeKernel", name);
    if (++launches_ % kLaunchesPerFlush == 0) flush();
  }

  void signal(Event event) override {
    cl_event marker = nullptr;
    check(loader().clEnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, &marker),
          "clEnqueueMarkerWithWaitList");
    marker_for(event).reset(marker);
  }

  void wait(Event event) override {
    cl_event marker = marker_for(event).get();
    check(loader().clWaitForEvents(1, &marker), "clWaitForEvents");
    expect_no_failure(last_read_);
  }

  void flush() override { check(loader().clFlush(queue_.get()), "clFlush"); }

  void finish() override {
    const EventHandle read = std::move(last_read_);
    markers_ = {};
    launches_ = 0;
    const cl_int status = loader().clFinish(queue_.get());
    // Commands may still be using the caller's arrays after a wait that failed.
    if (status != CL_SUCCESS) loader().clFinish(queue_.get());
    check(status, "clFinish");
    expect_no_failure(read);
  }

 private:
  // Some drivers start nothing until they are flushed, so the device would idle while the host
  // enqueues a long partition, and would then get it as one job that a watchdog may kill.
  static constexpr size_t kLaunchesPerFlush = 16;

  static void expect_no_failure(const EventHandle& command) {
    if (!command) return;
    const auto status = query<cl_int>("clGetEventInfo", loader().clGetEventInfo, command.get(),
                                      CL_EVENT_COMMAND_EXECUTION_STATUS);
    check(std::min(status, CL_COMPLETE), "an enqueued command");
  }

  // An old event's place is taken by a later one, which does as well to wait for.
  EventHandle& marker_for(Event event) {
    return markers_[static_cast<uint64_t>(event) % markers_.size()];
  }

  QueueHandle queue_;
  size_t launches_ = 0;  // since the last `finish`
  std::array<EventHandle, 8> markers_;
  // Results leave the device through reads, so the latest one tells whether a command failed.
  EventHandle last_read_;
};

// A kernel object of its own keeps the arguments, so a run sets none.
class PreparedLaunch final : public gpu::Command {
 public:
  PreparedLaunch(const gpu::Launch& launch, CommandQueue& queue)
      : queue_(queue),
        kernel_(create_kernel(launch.kernel.build->program(), launch.kernel.name)),
        name_(launch.kernel.name),
        group_(launch.kernel.group),
        items_(launch.groups * group_) {
    for (const auto& argument : launch.arguments) {
      std::visit([&](const auto& each) { add(each); }, argument);
    }
  }

  void enqueue() override { queue_.launch(kernel_.get(), name_, items_, group_); }

 private:
  void add(const void* data, size_t size) {
    check(loader().clSetKernelArg(kernel_.get(), arguments_++, size, data), "clSetKernelArg",
          name_);
  }
  void add(const gpu::Value& value) { add(value.data(), value.size()); }
  // As INPUT and OUTPUT in the prelude.
  void add(const gpu::Operand& operand) {
    const cl_ulong offset = operand.region.start.offset;
    add(&operand.region.start.buffer, sizeof(cl_mem));
    add(&offset, sizeof offset);
  }

  CommandQueue& queue_;
  KernelHandle kernel_;
  const char* name_;
  size_t group_;
  size_t items_;
  cl_uint arguments_ = 0;
};

std::unique_ptr<gpu::Command> CommandQueue::prepare(const gpu::Launch& launch) {
  return std::make_unique<PreparedLaunch>(launch, *this);
}

}  // namespace

std::unique_ptr<gpu::Stream> make_stream(cl_context context, cl_device_id device) {
  return std::make_unique<CommandQueue>(
      create<QueueHandle>("clCreateCommandQueue", loader().clCreateCommandQueue, context, device,
                          cl_command_queue_properties{0}));
}

}  // namespace plait::opencl
