// Under a memory limit, what a fresh Program can run must run after anything else.
#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "backends/cpu/cpu.h"
#include "support/errors.h"
#include "support/puppet.h"
#include "support/run.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

// Into outputs of the Session's own, which count against the limit.
std::string faults_in_own_outputs(Session& session, const Net& net) {
  for (size_t i = 0; i < net.inputs().size(); ++i) {
    const Tensor& x = net[net.inputs()[i]];
    session.resize_input(i, x.shape);
    session.bind_input(i, x.constant.data(), x.bytes());
  }
  session.run();
  std::string text;
  for (size_t i = 0; i < net.outputs().size(); ++i) {
    Tensor y = session.output(i);
    y.constant = SharedBytes::copy_of(session.output_bytes(i).data(), y.bytes());
    text += difference(y, net[net.outputs()[i]], net.tolerance(net.outputs()[i]));
  }
  return text;
}

// The most that any of them takes in a Program of its own.
size_t limit_for_each(const std::vector<Net>& nets, int threads) {
  size_t most = 0;
  for (const Net& net : nets) {
    const auto program = compile(net.model(), {.threads = threads});
    Session session(program);
    EXPECT_EQ(faults_in_own_outputs(session, net), "");
    most = std::max(most, program->context().memory.used());
  }
  return most;
}

void expect_all_to_run_in_turn(const std::vector<Net>& nets) {
  for (const int threads : {1, 3}) {
    const size_t limit = limit_for_each(nets, threads);
    Session session(compile(nets[0].model(), {.threads = threads, .memory_limit = limit}));
    for (int round = 0; round < 2; ++round) {
      for (const Net& net : nets) EXPECT_EQ(faults_in_own_outputs(session, net), "");
    }
  }
}

// By the picture's size, the weights are packed for the direct product or for a Winograd form.
Net picture_of(int64_t side) {
  Net net;
  const TensorId x = net.input(pattern({1, side, side, 64}));
  net.output(net.add(Conv{{.same = true}}, {x, net.constant(pattern({64, 3, 3, 64}))}));
  return net;
}

TEST(Eviction, DropsOldPlansWithTheirWeights) {
  expect_all_to_run_in_turn({picture_of(1), picture_of(4), picture_of(8), picture_of(24)});
}

// The first input sizes an output, and the second the arena.
Net output_and_arena(int64_t output_rows, int64_t arena_rows) {
  Net net;
  net.output(net.add(Unary{Unary::Kind::negate}, {net.input(pattern({output_rows, 64}))}));
  const TensorId wide = net.add(
      FullyConnected{}, {net.input(pattern({arena_rows, 4})), net.constant(pattern({64, 4}))});
  net.output(net.add(Reduce{Reduce::Kind::max}, {wide, net.integers({0})}));
  return net;
}

TEST(Eviction, ShrinksAnArenaOrAnOutputThatAnEarlierShapeLeftLarge) {
  expect_all_to_run_in_turn({output_and_arena(2, 2), output_and_arena(500, 2),
                             output_and_arena(2, 500), output_and_arena(501, 2)});
}

class CrowdedProgram : public testing::Test {
 protected:
  // Room for one arena, and for everyone's small outputs.
  const Net net = output_and_arena(1, 2000);
  const Options options{.threads = 2, .memory_limit = limit_for_each({net}, 2) + (16 << 10)};
};

TEST_F(CrowdedProgram, TakesAnIdleSessionsArenaButNotItsOutputs) {
  const auto program = compile(net.model(), options);
  Session first(program);
  Session second(program);
  EXPECT_EQ(faults_in_own_outputs(first, net), "");
  const std::span output = first.output_bytes(1);
  const std::vector<std::byte> before(output.begin(), output.end());
  EXPECT_EQ(faults_in_own_outputs(second, net), "");
  EXPECT_ERROR(faults_in_own_outputs(second, output_and_arena(1, 4000)), "memory limit");
  EXPECT_EQ(first.output_bytes(1).data(), output.data());
  EXPECT_TRUE(std::ranges::equal(output, before));
  EXPECT_EQ(faults_in_own_outputs(first, net), "");
}

TEST_F(CrowdedProgram, LetsSessionsOnSeveralThreadsTakeTurns) {
  constexpr int kThreads = 4;
  const auto program = compile(net.model(), options);
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&] {
      start.arrive_and_wait();
      for (int round = 0; round < 10; ++round) {
        Session session(program);
        for (int run = 0; run < 5; ++run) {
          EXPECT_NO_THROW(EXPECT_EQ(faults_in_own_outputs(session, net), ""));
        }
      }
    });
  }
}

TEST_F(CrowdedProgram, CancelsASessionThatWaitsForAnothersMemory) {
  const auto puppet = puppet_of(cpu::make_backend());
  const auto program = compile(net.model(), options, backends_of({puppet}));
  Session working(program);
  Session waiting(program);
  puppet->on_step = [&](int) {
    waiting.set_time_limits({.deadline = Clock::now() + std::chrono::milliseconds(20)});
    std::jthread([&] { EXPECT_ERROR(faults_in_own_outputs(waiting, net), "its deadline"); }).join();
  };
  EXPECT_EQ(faults_in_own_outputs(working, net), "");
  puppet->on_step = [](int) {};
  waiting.set_time_limits({});
  EXPECT_EQ(faults_in_own_outputs(waiting, net), "");
}

}  // namespace
}  // namespace plait::test
