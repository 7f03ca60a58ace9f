// This executable replaces the global allocation functions, in order to count calls on all threads.
// Every form is replaced, because a sanitizer's own would not forward to the basic one.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "graph/builder.h"
#include "graph/verify.h"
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

// Counts up to its input and collects the counts, which a Scan then negates one by one.
Model collecting_loops() {
  const auto number = [](Graph& graph) { return graph.tensors.add({"n", DType::i32, {1}}); };
  Graph test;
  test.inputs = {number(test), number(test)};
  test.outputs = {test.tensors.add({"more", DType::boolean})};
  GraphBuilder(test).add(Compare{Compare::Kind::less}, test.inputs, test.outputs);
  Graph count;
  count.inputs = {number(count), number(count)};
  count.outputs = {number(count), count.inputs[1], count.inputs[0]};
  GraphBuilder counter(count);
  counter.add(Binary{}, {count.inputs[0], counter.integers({1})}, {count.outputs[0]});
  Graph negate;
  negate.inputs = {number(negate)};
  negate.outputs = {number(negate)};
  GraphBuilder(negate).add(Unary{Unary::Kind::negate}, negate.inputs, negate.outputs);

  Model model;
  const While loop{model.graphs.add(test), model.graphs.add(count), /*stacks=*/1};
  const Scan scan{.body = model.graphs.add(negate), .stacks = 1};
  Graph& main = model.main();
  GraphBuilder builder(main);
  main.inputs = {number(main)};
  main.outputs = {number(main)};
  const TensorId empty = builder.integers(std::span<const int32_t>());
  const std::vector results{number(main), number(main), number(main)};
  builder.add(loop, {builder.integers({0}), main.inputs[0], empty}, results);
  builder.add(scan, {results[2], empty}, main.outputs);
  return verified(std::move(model));
}

TEST_P(WarmRun, OfLoopsThatCollectAllocatesNothing) {
  Session session(compile(collecting_loops(), {.backends = {GetParam()}}));
  int32_t turns = 100;
  session.bind_input(0, &turns, sizeof turns);
  session.run();
  const int64_t before = allocations;
  for (const int32_t each : {100, 1, 37, 100}) {
    turns = each;
    session.run();
  }
  EXPECT_EQ(allocations, before);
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
