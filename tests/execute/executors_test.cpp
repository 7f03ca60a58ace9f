// How the executors wait, overlap their lanes, fail, and keep their threads.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <set>
#include <thread>

#include "backends/cpu/cpu.h"
#include "support/errors.h"
#include "support/puppet.h"
#include "support/run.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

// Operator 0 feeds the branches 1-2-3 and 4-5, which 6 joins.
class Diamond : public testing::TestWithParam<Executor> {
 protected:
  Diamond() {
    const auto squash = [&](TensorId id) { return net.add(Unary{Unary::Kind::tanh}, {id}); };
    const TensorId stem = squash(net.input(pattern({1, 4, 4, 3})));
    const TensorId longer = squash(squash(squash(stem)));
    net.output(net.add(Binary{}, {longer, squash(squash(stem))}));
  }

  std::shared_ptr<const Program> program(const std::string& rules, Executor executor) const {
    return compile(net.model(), {.threads = 1, .rules = Rules::parse(rules), .executor = executor},
                   backends_of({host, one, two}));
  }

  static constexpr const char* kOnAllThree = "*=cpu;1=one;2=one;4=two;5=two";

  Net net;
  std::shared_ptr<Puppet> host = puppet_of(cpu::make_backend());
  std::shared_ptr<Puppet> one = puppet_of(simulated_device("one"));
  std::shared_ptr<Puppet> two = puppet_of(simulated_device("two"));
};

TEST_P(Diamond, AFailingStepEndsTheRunAndLeavesTheSessionUsable) {
  Session session(program(kOnAllThree, GetParam()));
  for (int failing = 0; failing < net.operation_count(); ++failing) {
    std::atomic<bool> joined = false;
    host->on_step = one->on_step = two->on_step = [&](int index) {
      if (index == failing) fail(ErrorCode::run_failed, "step {} broke", index);
      if (index == 6) joined = true;
    };
    EXPECT_ERROR(run(session, net), format("step {} broke", failing));
    EXPECT_FALSE(joined);
    EXPECT_FALSE(session.has_outputs());
    host->on_step = one->on_step = two->on_step = [](int) {};
    EXPECT_EQ(faults(session, net), "");
  }
}

TEST_P(Diamond, AFailureThatOnlyTheWaitRevealsDoesSoToo) {
  for (const char* rules : {kOnAllThree, "*=one", "*=one;4=two;5=two"}) {
    Session session(program(rules, GetParam()));
    one->on_wait = two->on_wait = [] { fail(ErrorCode::run_failed, "the device is lost"); };
    EXPECT_ERROR(run(session, net), "the device is lost");
    one->on_wait = two->on_wait = [] {};
    EXPECT_EQ(faults(session, net), "");
  }
}

TEST_P(Diamond, OneDeviceIsWaitedForOnce) {
  Session session(program("*=one", GetParam()));
  EXPECT_EQ(faults(session, net), "");
  EXPECT_EQ(one->waits, 1);
}

TEST_P(Diamond, AnObserverHearsOfEachStepOnce) {
  struct Listener : Observer {
    void step_ran(const Plan& /*plan*/, const PlannedStep& step, Clock::time_point /*start*/,
                  Clock::time_point /*end*/) override {
      heard.insert(&step);
    }
    std::multiset<const PlannedStep*> heard;
  } listener;
  const auto compiled = program(kOnAllThree, GetParam());
  Session session(compiled);
  const Tensor& input = net[net.inputs()[0]];
  session.bind_input(0, input.constant.data(), input.bytes());
  session.run(&listener);
  for (const auto& step : compiled->declared_plan()->steps)
    EXPECT_EQ(listener.heard.count(&step), 1);
}

TEST_P(Diamond, SessionsOfOneProgramRunSideBySide) {
  const auto compiled = program(kOnAllThree, GetParam());
  EXPECT_EQ(faults_on_threads(compiled, net, /*threads=*/3, /*runs=*/50), "");
}

std::set<std::filesystem::path> living_threads() {
  const std::filesystem::directory_iterator tasks("/proc/self/task");
  return {begin(tasks), end(tasks)};
}

TEST_P(Diamond, AWarmRunStartsNoThread) {
  Session session(program(kOnAllThree, GetParam()));
  EXPECT_EQ(faults(session, net), "");
  const auto before = living_threads();
  host->on_step = one->on_step =
      two->on_step = [&](int) { EXPECT_TRUE(std::ranges::includes(before, living_threads())); };
  for (int run = 0; run < 5; ++run) EXPECT_EQ(faults(session, net), "");
}

INSTANTIATE_TEST_SUITE_P(, Diamond,
                         testing::Values(Executor::linear, Executor::dataflow, Executor::parallel),
                         [](const auto& test) { return to_string(test.param); });

using Linear = Diamond;

TEST_F(Linear, WaitsOnceForEachPartitionOnADevice) {
  Session session(program("*=one;2=two;5=two", Executor::linear));
  EXPECT_EQ(faults(session, net), "");
  EXPECT_EQ(one->waits, 2);  // 0, 1 and 4; then 3 and 6
  EXPECT_EQ(two->waits, 1);
}

TEST_F(Linear, StartsBothDevicesBeforeItWaitsForEither) {
  for (const Executor executor : {Executor::linear, Executor::dataflow}) {
    Session session(program("*=cpu;1=one;2=one;3=one;4=two;5=two", executor));
    one->waits = two->waits = 0;
    one->on_step =
        two->on_step = [&](int index) { EXPECT_EQ(one->waits + two->waits, 0) << index; };
    EXPECT_EQ(faults(session, net), "");
    EXPECT_GT(one->waits, 0);
    EXPECT_GT(two->waits, 0);
  }
}

// Two threads meet here. One that is left waiting gives up, so that a fault is no hang.
class Meeting {
 public:
  void attend() {
    std::unique_lock lock(mutex_);
    ++present_;
    arrival_.notify_all();
    EXPECT_TRUE(arrival_.wait_for(lock, std::chrono::seconds(20), [&] { return present_ >= 2; }));
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrival_;
  int present_ = 0;
};

using Parallel = Diamond;

// A device works only while its queue finishes. So the fork's download must not queue behind the
// longer branch, and that branch must not be held back until the join is ready.
TEST_F(Parallel, TwoDevicesWorkOnTheirBranchesAtOnce) {
  Session session(program("*=one;4=two;5=two", Executor::parallel));
  Meeting meeting;
  one->on_wait = [&] {
    if (one->steps_run > 1) meeting.attend();
  };
  two->on_wait = [&] { meeting.attend(); };
  EXPECT_EQ(faults(session, net), "");
}

TEST_F(Parallel, RestartsItsLanesAfterFork) {
  std::optional<Session> session(program(kOnAllThree, Executor::parallel));
  EXPECT_EQ(faults(*session, net), "");
  for (const bool child_runs : {true, false}) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      alarm(60);  // turns a hang into a failure
      const bool is_right = !child_runs || faults(*session, net).empty();
      session.reset();
      _exit(is_right ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(faults(*session, net), "");
  }
}

}  // namespace
}  // namespace plait::test
