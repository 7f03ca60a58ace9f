// This executable replaces the global allocation functions, in order to count calls on all threads.
// Every form is replaced, because a sanitizer's own would not forward to the basic one.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "support/random_nets.h"
#include "support/run.h"
#include "support/simulated.h"

namespace {

std::atomic<int64_t> allocations = 0;

void* try_allocate(size_t size, std::align_val_t alignment = std::align_val_t{16}) {
  ++allocations;
  void* block = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), sizeof(void*));
  return posix_memalign(&block, boundary, size) == 0 ? block : nullptr;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

}  // namespace

#define REPLACE(New, Delete)                                                                     \
  void* operator New(size_t size) { return or_throw(try_allocate(size)); }                       \
  void* operator New(size_t size, std::align_val_t to) {                                         \
    return or_throw(try_allocate(size, to));                                                     \
  }                                                                                              \
  void* operator New(size_t size, const std::nothrow_t&) noexcept { return try_allocate(size); } \
  void* operator New(size_t size, std::align_val_t to, const std::nothrow_t&) noexcept {         \
    return try_allocate(size, to);                                                               \
  }                                                                                              \
  void operator Delete(void* block) noexcept { std::free(block); }                               \
  void operator Delete(void* block, size_t) noexcept { std::free(block); }                       \
  void operator Delete(void* block, std::align_val_t) noexcept { std::free(block); }             \
  void operator Delete(void* block, size_t, std::align_val_t) noexcept { std::free(block); }

REPLACE(new, delete)
REPLACE(new[], delete[])

namespace plait::test {
namespace {

// While binding the net's inputs and running once.
int64_t allocations_in_run(Session& session, const Net& net) {
  const int64_t before = allocations;
  for (size_t i = 0; i < net.inputs().size(); ++i) {
    const Tensor& input = net[net.inputs()[i]];
    session.resize_input(i, input.shape);
    session.bind_input(i, input.constant.data(), input.bytes());
  }
  session.run();
  return allocations - before;
}

class WarmRun : public testing::TestWithParam<std::string> {
 protected:
  static Session open(const Net& net) {
    return Session(compile(net.model(), {.threads = 3, .backends = {GetParam()}}));
  }

  static int64_t allocations_when_warm(const Net& net) {
    Session session = open(net);
    EXPECT_GT(allocations_in_run(session, net), 0) << "the counter sees nothing";
    return allocations_in_run(session, net);
  }
};

TEST_P(WarmRun, OfAnyOperationAllocatesNothing) {
  for (const OperationSubject& subject : operation_subjects()) {
    for (int seed = 0; seed < 8; ++seed) {
      ASSERT_EQ(allocations_when_warm(random_operation(subject, seed)), 0)
          << subject.name << ", seed " << seed;
    }
  }
}

TEST_P(WarmRun, OfAnyGraphAllocatesNothing) {
  for (const DType dtype : {DType::f32, DType::i8, DType::u8}) {
    for (int seed = 0; seed < 15; ++seed) {
      ASSERT_EQ(allocations_when_warm(random_graph(dtype, seed)), 0)
          << to_string(dtype) << ", seed " << seed;
    }
  }
}

// At the larger sides it is shared between threads. One filter arrives as an input.
Net two_convolutions(int64_t side) {
  Net net;
  const TensorId x = net.input(pattern({1, side, side, 16}));
  const TensorId hidden = net.add(Conv{}, {x, net.constant(pattern({32, 3, 3, 16}))});
  net.output(net.add(Conv{}, {hidden, net.input(pattern({24, 1, 1, 32}))}));
  return net;
}

TEST_P(WarmRun, AtAnEarlierShapeAllocatesNothing) {
  const std::vector<Net> nets = {two_convolutions(5), two_convolutions(48), two_convolutions(20)};
  Session session = open(nets[0]);
  for (const Net& net : nets) allocations_in_run(session, net);
  for (const int index : {0, 1, 1, 2, 0}) EXPECT_EQ(allocations_in_run(session, nets[index]), 0);
}

INSTANTIATE_TEST_SUITE_P(, WarmRun, testing::Values("cpu", "reference"),
                         [](const auto& test) { return test.param; });

TEST(WarmMixedRun, AllocatesNothingUnderAnyExecutor) {
  // No simulated device: its own queue grows as far as the lanes' timing takes it.
  const Backends backends =
      backends_of({simulate({"nchw", Layout::nchw}), simulate({"padded", Layout::own})});
  for (int seed = 0; seed < 10; ++seed) {
    const Net net = random_graph(DType::f32, seed);
    std::string rules;
    for (size_t i = 0; i < net.operation_count(); ++i) {
      rules += format("{}={};", i, std::array{"cpu", "nchw", "padded"}[i % 3]);
    }
    for (const Executor executor : {Executor::linear, Executor::dataflow, Executor::parallel}) {
      const Options options{.threads = 1, .rules = Rules::parse(rules), .executor = executor};
      Session session(compile(net.model(), options, backends));
      allocations_in_run(session, net);
      for (int run = 0; run < 3; ++run) {
        ASSERT_EQ(allocations_in_run(session, net), 0) << to_string(executor) << ", seed " << seed;
      }
    }
  }
}

}  // namespace
}  // namespace plait::test
