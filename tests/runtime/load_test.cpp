// Many threads, many Programs and many runs. The tsan preset runs these too.
#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <latch>
#include <thread>

#include "support/folder.h"
#include "support/run.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

constexpr int kThreads = 8;
// More than a Program keeps Plans for, so that one thread's are dropped while another runs them.
constexpr int kShapes = 40;

// Two branches with weights to pack.
Net forked_convolutions(int64_t height, int64_t width) {
  Net net;
  const TensorId x = net.input(pattern({1, height, width, 8}));
  const TensorId wide = net.add(Conv{{.same = true}}, {x, net.constant(pattern({16, 3, 3, 8}))});
  const TensorId narrow = net.add(Conv{}, {x, net.constant(pattern({16, 1, 1, 8}))});
  net.output(net.add(Binary{}, {wide, narrow}));
  return net;
}

const std::vector<Net>& nets_of_all_shapes() {
  static const std::vector<Net> kNets = [] {
    std::vector<Net> nets;
    for (int i = 1; i < kShapes; ++i) nets.push_back(forked_convolutions(1 + i / 8, 1 + i % 8));
    nets.push_back(forked_convolutions(32, 32));  // enough for the pool to share
    return nets;
  }();
  return kNets;
}

void on_threads_at_once(FunctionRef<void(int)> work) {
  std::latch start(kThreads);
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(thread));
    });
  }
}

// Each thread goes through the shapes from a start of its own.
void run_all_shapes(const std::shared_ptr<const Program>& program, int thread) {
  Session session(program);
  for (int run = 0; run < kShapes; ++run) {
    const int shape = (5 * thread + run) % kShapes;
    EXPECT_EQ(faults(session, nets_of_all_shapes()[shape]), "") << "shape " << shape;
  }
}

class Load : public testing::TestWithParam<Executor> {
 protected:
  Load() {
    options.executor = GetParam();
    options.rules = Rules::parse("0=cpu;1=device");
  }

  const Model model = nets_of_all_shapes()[0].model();
  const Backends device = backends_of({simulated_device("device")});
  Options options{.threads = 3, .cache_folder = ""};
};

TEST_P(Load, EightThreadsShareOneProgramAtChangingShapes) {
  const auto program = compile(model, options, device);
  on_threads_at_once([&](int thread) {
    for (int round = 0; round < (PLAIT_SANITIZED ? 1 : 4); ++round) run_all_shapes(program, thread);
  });
}

// They share the model, a back end, and a cache folder that each measures into.
TEST_P(Load, EightProgramsCompileAndRunAtOnce) {
  const TemporaryFolder cache;
  options.cache_folder = cache.path();
  options.scheduler = Scheduler::heft;
  on_threads_at_once([&](int thread) { run_all_shapes(compile(model, options, device), thread); });
}

INSTANTIATE_TEST_SUITE_P(Executors, Load,
                         testing::Values(Executor::linear, Executor::dataflow, Executor::parallel),
                         [](const auto& test) { return to_string(test.param); });

struct MemoryUse {
  int64_t heap = 0;
  int64_t resident = 0;

  static MemoryUse now() {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    const struct mallinfo2 blocks = mallinfo2();
    return {static_cast<int64_t>(blocks.uordblks + blocks.hblkhd), pages * sysconf(_SC_PAGESIZE)};
  }
};

// Measures after a tenth of the runs and after all. `slack` is far less than a block for each run.
void expect_flat_memory(int runs, int64_t slack, FunctionRef<void(int)> run) {
  MemoryUse::now();  // the first call pages in its own code
  for (int i = 0; i < runs / 10; ++i) run(i);
  const MemoryUse before = MemoryUse::now();
  for (int i = runs / 10; i < runs; ++i) run(i);
  const MemoryUse after = MemoryUse::now();
  std::cout << format("  heap {} -> {} bytes, resident {} -> {} bytes\n", before.heap, after.heap,
                      before.resident, after.resident);
  EXPECT_LE(after.heap, before.heap + slack);
  EXPECT_LE(after.resident, before.resident + (256 << 10));
}

class Endurance : public testing::Test {
 protected:
  void SetUp() override {
    if (PLAIT_SANITIZED)
      GTEST_SKIP() << "a sanitizer has its own heap, and holds on to freed blocks";
  }

  void run_at(Session& session, const Shape& shape) {
    session.resize_input(0, shape);
    session.bind_input(0, pixels.data(), session.input(0).bytes());
    session.run();
  }

  const Net net = forked_convolutions(2, 2);
  const std::shared_ptr<const Program> program = compile(net.model(), {.threads = 2});
  const std::vector<float> pixels = std::vector<float>(24 * 24 * 8);
};

TEST_F(Endurance, AMillionRunsLeaveMemoryFlat) {
  Session session(program);
  expect_flat_memory(1'000'000, 0, [&](int /*run*/) { run_at(session, {1, 2, 2, 8}); });
  EXPECT_EQ(faults(session, net), "");
}

// Each shape has left both caches by the time that it comes again, so each run makes a Plan.
TEST_F(Endurance, ShapesThatKeepChangingLeaveMemoryFlat) {
  Session session(program);
  expect_flat_memory(20'000, 32 << 10, [&](int run) {
    const int shape = run * 37 % 200;
    run_at(session, {1, 1 + shape / 20, 1 + shape % 20, 8});
  });
  EXPECT_EQ(faults(session, net), "");
}

TEST_F(Endurance, ProgramsAndSessionsThatComeAndGoLeaveMemoryFlat) {
  const Model model = net.model();
  expect_flat_memory(1000, 16 << 10, [&](int /*run*/) {
    Session session(compile(model, {.threads = 2}));
    run_at(session, {1, 24, 24, 8});
  });
}

}  // namespace
}  // namespace plait::test
