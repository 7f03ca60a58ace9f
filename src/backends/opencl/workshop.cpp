#include "backends/opencl/workshop.h"

#include <chrono>

namespace plait::opencl {

Kernel Workshop::kernel(const Variant& variant, const char* name, const DiskCache& disk) {
  return {programs_.get(variant, disk), name, variant.team, variant.group_on(*device_)};
}

void Workshop::with_launches(FunctionRef<void(Launches&)> record,
                             FunctionRef<void(Launches&)> use) {
  const std::lock_guard lock(mutex_);
  if (!queue_) queue_.emplace(device_);
  const Buffers none;
  Launches launches(Frame(none, {}), *queue_);
  record(launches);
  use(launches);
}

void Workshop::run(FunctionRef<void(Launches&)> record) {
  with_launches(record, [&](Launches& launches) {
    Crew alone;
    launches.run(alone);
    queue_->finish();
  });
}

double Workshop::time(FunctionRef<void(Launches&)> record) {
  constexpr double kBatchMicroseconds = 600;
  constexpr int kBatches = 3;  // after one run that says how many fit in a batch
  double quickest = std::numeric_limits<double>::infinity();
  with_launches(record, [&](Launches& launches) {
    Crew alone;
    for (int batch = 0, runs = 1; batch <= kBatches; ++batch) {
      const auto start = std::chrono::steady_clock::now();
      for (int run = 0; run < runs; ++run) launches.run(alone);
      queue_->finish();
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      quickest = std::min(quickest, time.count() / runs);
      runs = static_cast<int>(std::clamp(kBatchMicroseconds / quickest, 1.0, 100.0));
    }
  });
  return quickest;
}

}  // namespace plait::opencl
