#include "backends/opencl/launches.h"

#include "base/arithmetic.h"

namespace plait::opencl {
namespace {

class KernelStep final : public Step {
 public:
  KernelStep(StepInfo description, std::function<void(Launches&)> record)
      : record_(std::move(record)) {
    info = std::move(description);
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const override {
    auto launches = std::make_unique<Launches>(frame, static_cast<DeviceQueue&>(queue));
    record_(*launches);
    return launches;
  }

 private:
  std::function<void(Launches&)> record_;
};

}  // namespace

Address Launches::address_of(const Input& input) const {
  if (input.held) return {input.held->handle()};
  return input.tensor == kAbsent ? Address{} : Address::of(frame_.buffer(input.tensor));
}

Address Launches::scratch() const {
  const Address start = Address::of(frame_.scratch());
  return {start.buffer, round_up(start.offset, kVectorBytes)};
}

void Launches::run(Crew& /*crew*/) {
  if (may_fail_) queue_.watch_alarm();
  for (const Launch& each : launches_) {
    queue_.launch(each.kernel.get(), each.name, each.items, each.group);
  }
}

void Launches::start(const Kernel& kernel, int64_t results) {
  launches_.push_back(
      {create<KernelHandle>("clCreateKernel", clCreateKernel, kernel.program.get(), kernel.name),
       kernel.name, static_cast<size_t>(results * kernel.team), static_cast<size_t>(kernel.group)});
}

void Launches::push_bytes(const void* data, size_t size) {
  Launch& launch = launches_.back();
  check(clSetKernelArg(launch.kernel.get(), launch.arguments++, size, data), "clSetKernelArg",
        launch.name);
}

void Launches::push(const Address& address) {
  const cl_ulong offset = address.offset;
  push_bytes(&address.buffer, sizeof(cl_mem));
  push_bytes(&offset, sizeof offset);
}

void Launches::push(const Output& output) {
  const Buffer& buffer = frame_.buffer(output.id);
  const Tensor& tensor = *output.tensor;
  const auto length = static_cast<int>(tensor.shape.empty() ? 1 : tensor.shape.back());
  const auto pitch = static_cast<int>(buffer.pitch / size_of(tensor.dtype));
  push(Address::of(buffer));
  push(Rows{length, pitch != 0 ? pitch : length});
}

void Launches::push(const Fault& fault) {
  push(queue_.alarm());
  push(queue_.number_fault(fault.message));
  may_fail_ = true;
}

std::unique_ptr<Step> make_step(StepInfo info, std::function<void(Launches&)> record) {
  return std::make_unique<KernelStep>(std::move(info), std::move(record));
}

}  // namespace plait::opencl
