// acl_neon: tensors in host memory, and the library's loops on plait's own threads.

#include <arm_compute/core/CPP/ICPPKernel.h>
#include <arm_compute/core/ITensorPack.h>
#include <arm_compute/runtime/Allocator.h>
#include <arm_compute/runtime/Scheduler.h>

#include "backends/acl/device.h"
#include "backends/nchw.h"

namespace plait::acl {
namespace {

// Those of the LibraryScope that this thread opened last.
thread_local unsigned scope_threads = 1;
thread_local Crew* scope_crew = nullptr;

class CrewScheduler final : public arm::IScheduler {
 public:
  void set_num_threads(unsigned /*count*/) override {}
  unsigned num_threads() const override { return scope_threads; }

  void schedule(arm::ICPPKernel* kernel, const Hints& hints) override {
    arm::ITensorPack none;
    schedule_common(kernel, hints, kernel->window(), none);
  }

  void schedule_op(arm::ICPPKernel* kernel, const Hints& hints, const arm::Window& window,
                   arm::ITensorPack& tensors) override {
    schedule_common(kernel, hints, window, tensors);
  }

 protected:
  // Some kernels take their share of the work from the thread's number, so a lane gives that
  // number, whichever thread runs it.
  void run_workloads(std::vector<Workload>& workloads) override {
    const size_t lanes = std::min<size_t>(workloads.size(), scope_threads);
    std::mutex mutex;
    std::exception_ptr failure;
    const auto run_lane = [&](size_t lane, int /*thread*/) {
      const arm::ThreadInfo thread{static_cast<int>(lane), static_cast<int>(lanes), &cpu_info()};
      try {
        for (size_t i = lane; i < workloads.size(); i += lanes) workloads[i](thread);
      } catch (...) {
        const std::lock_guard lock(mutex);
        failure = std::current_exception();
      }
    };
    Crew alone;
    // A function that was cut short might later take its half-packed weights for ready.
    (scope_crew != nullptr ? *scope_crew : alone).for_each(lanes, run_lane, kNeverCancelled);
    if (failure) std::rethrow_exception(failure);
  }
};

class NchwLibraryQueue final : public LibraryQueue {
 public:
  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override {
    to_nchw(tensor, from, to.host);
  }
  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override {
    from_nchw(tensor, from.host, to);
  }
};

}  // namespace

BackendInfo start_device() {
  static std::once_flag once;
  std::call_once(once, [] { arm::Scheduler::set(std::make_shared<CrewScheduler>()); });
  const arm::CPUInfo& cpu = arm::CPUInfo::get();
  return {.name = "acl_neon",
          .device = format("NEON{}{}", cpu.has_dotprod() ? " dotprod" : "",
                           cpu.has_i8mm() ? " i8mm" : "")};
}

size_t device_alignment() { return 1; }

arm::IAllocator& device_allocator() {
  static arm::Allocator allocator;
  return allocator;
}

LibraryScope::LibraryScope(int threads, Crew* crew) {
  scope_threads = threads;
  scope_crew = crew;
}

std::unique_ptr<LibraryQueue> open_device_queue(Layout layout) {
  if (layout == Layout::nchw) return std::make_unique<NchwLibraryQueue>();
  return std::make_unique<LibraryQueue>();
}

void DeviceTensor::borrow(const Buffer& planned) { planned_ = &planned; }

void DeviceTensor::fill(const std::byte* dense) {
  const Rows rows = Rows::of(*info());
  copy_host_rows(dense, rows.dense(), buffer(), rows);
}

void copy_rows(const DeviceTensor& from, const Rows& source, DeviceTensor& to, const Rows& target) {
  copy_host_rows(from.buffer(), source, to.buffer(), target);
}

}  // namespace plait::acl
