// The one kind of Task: a list of kernel objects whose arguments were set when it was bound.
#pragma once

#include <functional>

#include "backends/opencl/device_queue.h"
#include "backends/opencl/kernels/arguments.h"
#include "backends/opencl/programs.h"
#include "backends/step.h"

namespace plait::opencl {

// The largest that a kernel takes. A step with scratch asks for one more, for alignment.
inline constexpr size_t kVectorBytes = 16;

struct Kernel {
  SharedProgram program;
  const char* name = "";
  int team = 1;  // work-items for each result
  int group = 1;
};

// What a kernel reads: a tensor in the arena, memory that the step holds, or nothing.
struct Input {
  TensorId tensor = kAbsent;
  std::shared_ptr<const DeviceMemory> held;
};

// What a kernel writes. It arrives as an OUTPUT and its Rows.
struct Output {
  TensorId id;
  const Tensor* tensor;
};

// What to throw if the kernel raises the alarm. It arrives as an OUTPUT and a number.
struct Fault {
  std::string message;
};

class Launches final : public Task {
 public:
  Launches(const Frame& frame, DeviceQueue& queue) : frame_(frame), queue_(queue) {}

  const Frame& frame() const { return frame_; }
  Address address_of(const Input& input) const;
  // The step's scratch, from the first multiple of a vector's size on.
  Address scratch() const;

  // Each argument is an Input, an Output, an Address, a Fault, or a value that the kernel takes as
  // it is.
  template <class... Args>
  void add(const Kernel& kernel, int64_t results, const Args&... args) {
    if (results == 0) return;
    start(kernel, results);
    (push(args), ...);
  }

  void run(Crew& crew) override;

 private:
  struct Launch {
    KernelHandle kernel;
    const char* name;
    size_t items;
    size_t group;
    cl_uint arguments = 0;
  };

  void start(const Kernel& kernel, int64_t results);
  void push_bytes(const void* data, size_t size);
  void push(const Address& address);
  void push(const Input& input) { push(address_of(input)); }
  void push(const Output& output);
  void push(const Fault& fault);
  template <class T>
  void push(const T& value) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) == 4, "kernels take 32-bit fields");
    push_bytes(&value, sizeof value);
  }

  Frame frame_;
  DeviceQueue& queue_;
  std::vector<Launch> launches_;
  bool may_fail_ = false;
};

// `record` is called for each Session, and holds all that the kernels need.
std::unique_ptr<Step> make_step(StepInfo info, std::function<void(Launches&)> record);

// A step of one launch, of a kernel whose first parameter is the number of results.
template <class... Args>
std::unique_ptr<Step> kernel_step(StepInfo info, const Kernel& kernel, int64_t results,
                                  const Args&... args) {
  return make_step(std::move(info), [=](Launches& launches) {
    launches.add(kernel, results, static_cast<cl_uint>(results), args...);
  });
}

}  // namespace plait::opencl
