// What HEFT and the parallel executor gain on a graph of two branches and two simulated devices.
//
// The devices sleep for a known time over each operation, so the figures show the scheduler and the
// executor, not the machine. HEFT is told nothing: it measures the devices by itself.
#include <cstdio>

#include "runtime/backends.h"
#include "runtime/tuning/meter.h"
#include "support/run.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

constexpr std::chrono::microseconds kOperationTime{2000};
constexpr int kBranchLength = 16;
constexpr int kRuns = 15;

// One operation feeds both branches, and another joins them.
Net two_branches() {
  Net net;
  const TensorId stem = net.add(Unary{Unary::Kind::hard_swish}, {net.input(pattern({1, 8, 8, 4}))});
  const auto branch = [&](Unary::Kind kind) {
    TensorId x = stem;
    for (int i = 0; i < kBranchLength; ++i) x = net.add(Unary{kind}, {x});
    return x;
  };
  net.output(net.add(Binary{}, {branch(Unary::Kind::tanh), branch(Unary::Kind::logistic)}));
  return net;
}

double median_ms(const Net& net, std::shared_ptr<const Program> program) {
  Session session(std::move(program));
  std::vector<double> times;
  for (int run = 0; run < kRuns; ++run) {
    const auto start = Clock::now();
    const std::string wrong = faults(session, net);
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    if (!wrong.empty()) fail(ErrorCode::run_failed, "{}", wrong);
  }
  std::ranges::sort(times);
  return times[kRuns / 2];
}

void compare() {
  const Net net = two_branches();
  const Model model = net.model();
  const Options options{.threads = 1};
  const auto device = [](const char* name) {
    return simulate({.name = name, .is_device = true, .operation_time = kOperationTime});
  };
  const Backends devices = backends_of({device("one"), device("two")});
  std::puts(format("{} operations, {} us each on either device; medians of {} runs",
                   net.operation_count(), kOperationTime.count(), kRuns)
                .c_str());

  double best_alone = heft::kImpossible;
  for (const auto& alone : devices) {
    const double time = median_ms(net, compile(model, options, backends_of({alone})));
    std::printf("%s alone       %6.2f ms\n", alone->info().name.c_str(), time);
    best_alone = std::min(best_alone, time);
  }

  const std::shared_ptr<Resources> resources(
      new Resources{open_lineup(options, devices), ThreadPool(1), DiskCache()});
  const Compilation job{model, options, model, resources};
  const Schedule schedule = Appraisal(job).schedule(Executor::parallel);
  const double mixed = median_ms(net, job.program(schedule));
  std::printf("HEFT, parallel  %6.2f ms (predicted: %.2f ms), %.2f times as fast\n", mixed,
              schedule.predicted_us.value() / 1000, best_alone / mixed);
}

}  // namespace
}  // namespace plait::test

int main() try { plait::test::compare(); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
