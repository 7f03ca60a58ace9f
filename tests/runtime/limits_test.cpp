// The memory limit's books, and the limits that are quicker to reach without a file.
// tests/import/test_limits.py has the rest.
#include "graph/limits.h"

#include <gtest/gtest.h>

#include "graph/value.h"
#include "graph/verify.h"
#include "support/errors.h"
#include "support/run.h"

namespace plait::test {
namespace {

TEST(MemoryBudget, AllowsItsLimitExactlyAndTakesChargesBack) {
  const MemoryBudget memory(100);
  const Charge first = memory.charge(60, "one");
  EXPECT_ERROR((void)memory.charge(41, "two"), "41 bytes for two, with 60 in use");
  EXPECT_ERROR((void)memory.charge(SIZE_MAX, "all"), "memory limit of 100");
  SharedBytes rest = memory.allocate(40, "two").share();
  EXPECT_EQ(memory.used(), 100);
  rest = {};
  EXPECT_EQ(memory.used(), 60);
}

TEST(MemoryBudget, IsTheMachinesUnlessChosen) {
  const MemoryBudget memory(std::nullopt);
  const Charge all = memory.charge(machine_memory(""), "all");
  EXPECT_ERROR((void)memory.charge(1, "more"), "--memory-limit");
}

TEST(MemoryLimit, IsReadWithAUnitOrWithout) {
  Options options;
  for (const auto& [text, bytes] : {std::pair("1", 1L), {"3k", 3L << 10}, {"8G", 8L << 30}}) {
    set_option(options, "memory-limit", text);
    EXPECT_EQ(options.memory_limit, bytes);
  }
  for (const char* text : {"", "M", "0", "-1M", "1.5G", "1X", "9999999999T"}) {
    EXPECT_ERROR(set_option(options, "memory-limit", text), "such as 65536, 512M or 2G");
  }
}

Net two_products(int64_t rows) {
  Net net;
  const TensorId weights = net.constant(pattern({64, 64}));
  const TensorId hidden = net.add(FullyConnected{}, {net.input(pattern({rows, 64})), weights});
  net.output(net.add(FullyConnected{}, {hidden, weights}));
  return net;
}

TEST(MemoryLimit, IsSharedBySessionsWhichReturnTheirPart) {
  const Net net = two_products(256);
  const auto program = compile(net.model(), {.threads = 1, .memory_limit = 100 << 10});
  const MemoryBudget& memory = program->context().memory;
  EXPECT_EQ(memory.used(), program->packed_weight_bytes());
  Session second(program);
  {
    Session first(program);
    EXPECT_EQ(faults(first, net), "");
    EXPECT_GT(memory.used(), program->packed_weight_bytes());
  }
  EXPECT_EQ(memory.used(), program->packed_weight_bytes());
  EXPECT_EQ(faults(second, net), "");
}

TEST(MemoryLimit, LeavesASessionUsableAtASmallerShape) {
  Session session(compile(two_products(1).model(), {.threads = 1, .memory_limit = 64 << 10}));
  EXPECT_EQ(faults(session, two_products(4)), "");
  EXPECT_ERROR(run(session, two_products(512)), "memory limit of 65536");
  EXPECT_EQ(faults(session, two_products(4)), "");
}

TEST(MemoryLimit, LetsAnArenaGrowUpToIt) {
  const auto program = compile(two_products(1).model(), {.threads = 1, .memory_limit = 280 << 10});
  {
    Session growing(program);
    for (const int64_t rows : {500, 501, 512}) EXPECT_EQ(faults(growing, two_products(rows)), "");
  }
  EXPECT_EQ(program->context().memory.used(), program->packed_weight_bytes());
}

TEST(OperationLimit, HoldsForAllGraphsTogether) {
  EXPECT_NO_THROW(check_operation_count(kMaxOperations));
  Model model;
  model.main().operations = IdVector<OperationId, Operation>(kMaxOperations);
  EXPECT_ERROR(GraphBuilder(model.main()).add(Unary{}, {}, {}), "limit of 1000000 operations");
  model.graphs.add({.operations = IdVector<OperationId, Operation>(1)});
  EXPECT_ERROR(verified(std::move(model)), "limit of 1000000 operations");
}

// Each graph but the last hands its flag to the next.
Model nested_branches(int depth) {
  Model model;
  model.graphs = IdVector<GraphId, Graph>(depth + 1);
  for (const GraphId id : model.graphs.ids()) {
    Graph& graph = model.graphs[id];
    const TensorId flag = graph.tensors.add({.dtype = DType::boolean});
    graph.inputs = graph.outputs = {flag};
    if (index_of(id) == depth) break;
    const auto next = GraphId(index_of(id) + 1);
    GraphBuilder builder(graph);
    graph.outputs = {emit(If{next, next}, {{builder, flag}, {builder, flag}}).id()};
  }
  return verified(std::move(model));
}

TEST(NestingLimit, HoldsExactly) {
  Session session(compile(nested_branches(64)));
  const Bool8 flag(true);
  session.bind_input(0, &flag, 1);
  session.run();
  EXPECT_EQ(session.output_bytes(0)[0], std::byte{1});
  EXPECT_ERROR(nested_branches(65), "nest over 64 deep");
}

}  // namespace
}  // namespace plait::test
