#include "backends/gpu/launch_list.h"

#include "base/arithmetic.h"

namespace plait::gpu {
namespace {

class KernelStep final : public Step {
 public:
  KernelStep(StepInfo description, std::function<void(LaunchList&)> list) : list_(std::move(list)) {
    info = std::move(description);
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const override {
    LaunchList launches(frame, static_cast<DeviceQueue&>(queue));
    list_(launches);
    return launches.make_task();
  }

 private:
  std::function<void(LaunchList&)> list_;
};

Rows rows_of(const Tensor& tensor, const Buffer& buffer) {
  const auto length = static_cast<int>(tensor.shape.empty() ? 1 : tensor.shape.back());
  const auto pitch = static_cast<int>(buffer.pitch / size_of(tensor.dtype));
  return {length, pitch != 0 ? pitch : length};
}

}  // namespace

Region LaunchList::region_of(const Input& input) const {
  if (input.held) return Region::of(*input.held);
  if (input.tensor == kAbsent) return {};
  return {Address::of(frame_.buffer(input.tensor)), input.bytes};
}

Region LaunchList::region_of(const Output& output) const {
  const Buffer& buffer = frame_.buffer(output.id);
  const Tensor& tensor = *output.tensor;
  if (tensor.elements() == 0) return {Address::of(buffer)};
  const Rows rows = rows_of(tensor, buffer);
  const int64_t elements = (tensor.elements() / rows.length - 1) * rows.pitch + rows.length;
  const size_t size = size_of(tensor.dtype);
  return {Address::of(buffer), elements * size, buffer.pitch, rows.length * size};
}

bool LaunchList::is_aligned(const Input& input, size_t bytes) const {
  return region_of(input).start.offset % bytes == 0;
}

bool LaunchList::is_aligned(const Output& output, size_t bytes) const {
  const Buffer& buffer = frame_.buffer(output.id);
  return buffer.offset % bytes == 0 && buffer.pitch % bytes == 0;
}

Region LaunchList::scratch(size_t offset, size_t bytes) const {
  if (bytes == 0) return {};
  const Address start = Address::of(frame_.scratch());
  return {{start.buffer, round_up(start.offset, kVectorBytes) + offset}, bytes};
}

void LaunchList::start(const Kernel& kernel, int64_t results) {
  launches_.push_back({kernel, divide_up<size_t>(results * kernel.team, kernel.group)});
}

void LaunchList::push(const Operand& operand) { launches_.back().arguments.emplace_back(operand); }

void LaunchList::push(const Output& output) {
  push(writing(region_of(output)));
  push(rows_of(*output.tensor, frame_.buffer(output.id)));
}

void LaunchList::push(const Failure& failure) {
  const bool may_fail = !failure.message.empty();
  ErrorFlag& flag = queue_.error_flag();
  push(Operand{may_fail ? flag.region() : Region{}, /*is_written=*/true, /*is_atomic=*/true});
  push(may_fail ? flag.number_of(failure.message) : 0);
  if (may_fail) kind_ = LaunchTask::Kind::fallible_step;
}

void LaunchList::push(const CheckedOutput& output) {
  push(static_cast<const Output&>(output));
  push(output.overflow);
}

std::unique_ptr<Step> make_step(StepInfo info, std::function<void(LaunchList&)> list) {
  return std::make_unique<KernelStep>(std::move(info), std::move(list));
}

}  // namespace plait::gpu
