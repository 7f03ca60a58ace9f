// How a driver says what its step launches, once it is known where the step's operands are.
#pragma once

#include <functional>

#include "backends/gpu/device_queue.h"
#include "backends/gpu/kernels/arguments.h"

namespace plait::gpu {

// The largest that a kernel takes. A step with scratch asks for one more, for alignment.
inline constexpr size_t kVectorBytes = 16;

// What a kernel reads: a tensor in the arena, memory that the step holds, or nothing.
struct Input {
  TensorId tensor = kAbsent;
  size_t bytes = 0;  // of that tensor
  std::shared_ptr<const DeviceMemory> held;
};

// A tensor that a kernel writes, perhaps with a pitch. It arrives as an OUTPUT and its Rows.
struct Output {
  TensorId id;
  const Tensor* tensor;
};

// What to throw if the kernel sets the error flag. It arrives as an OUTPUT and a number.
struct Failure {
  std::string message;  // empty if it cannot
};

// An output whose type may be too narrow for its values. It arrives as the RESULT_PARAMETERS.
struct CheckedOutput : Output {
  Failure overflow;
};

class LaunchList {
 public:
  LaunchList(const Frame& frame, DeviceQueue& queue) : frame_(frame), queue_(queue) {}

  const Frame& frame() const { return frame_; }
  Region region_of(const Input& input) const;
  Region region_of(const Output& output) const;
  // Whether all of its rows start on a multiple of so many bytes, if they are whole ones.
  bool is_aligned(const Input& input, size_t bytes) const;
  bool is_aligned(const Output& output, size_t bytes) const;
  // Part of the step's scratch. Offsets count from its first multiple of a vector's size.
  Region scratch(size_t offset, size_t bytes) const;

  // Each argument is one of the kinds above, an Operand, or a value that the kernel takes
  // as it is.
  template <class... Args>
  void add(const Kernel& kernel, int64_t results, const Args&... args) {
    if (results == 0) return;
    start(kernel, results);
    (push(args), ...);
  }

  std::unique_ptr<Task> make_task() const { return queue_.make_task(launches_, kind_); }

 private:
  void start(const Kernel& kernel, int64_t results);
  void push(const Operand& operand);
  void push(const Input& input) { push(reading(region_of(input))); }
  void push(const Output& output);
  void push(const Failure& failure);
  void push(const CheckedOutput& output);
  template <class T>
  void push(const T& value) {
    launches_.back().arguments.emplace_back(by_value(value));
  }

  Frame frame_;
  DeviceQueue& queue_;
  std::vector<Launch> launches_;
  LaunchTask::Kind kind_ = LaunchTask::Kind::step;
};

// `list` is called each time that the step is bound. It holds all that the kernels need.
std::unique_ptr<Step> make_step(StepInfo info, std::function<void(LaunchList&)> list);

inline Steps steps_of(std::unique_ptr<Step> step) {
  Steps steps;
  steps.push_back(std::move(step));
  return steps;
}

// A step of one launch, of a kernel whose first parameter is the number of results.
template <class... Args>
std::unique_ptr<Step> kernel_step(StepInfo info, const Kernel& kernel, int64_t results,
                                  const Args&... args) {
  return make_step(std::move(info), [=](LaunchList& launches) {
    launches.add(kernel, results, static_cast<uint32_t>(results), args...);
  });
}

}  // namespace plait::gpu
