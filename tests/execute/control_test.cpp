// Loops, variables, signatures and changing shapes, in what only the C++ side can see: threads,
// stages and memory. tests/differential compares their results with LiteRT's.
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "graph/builder.h"
#include "graph/verify.h"
#include "support/errors.h"
#include "support/run.h"

namespace plait::test {
namespace {

TensorId vector_in(Graph& graph, DType dtype = DType::f32) {
  return graph.tensors.add({.name = "v", .dtype = dtype, .shape = {1}});
}

TensorId computed(Graph& graph, const Attributes& attributes, std::vector<TensorId> inputs,
                  DType dtype = DType::f32) {
  const TensorId output = vector_in(graph, dtype);
  GraphBuilder(graph).add(attributes, std::move(inputs), {output});
  return output;
}

// Takes a flag and loops for as long as it is set, which the body never changes.
Model endless_loop() {
  Model model;
  Graph flag;
  flag.inputs = flag.outputs = {vector_in(flag, DType::boolean)};
  const GraphId same = model.graphs.add(flag);
  Graph& main = model.main();
  main.inputs = {vector_in(main, DType::boolean)};
  main.outputs = {computed(main, While{same, same}, main.inputs, DType::boolean)};
  return verified(std::move(model));
}

std::optional<ErrorCode> failure_of(Session& session) {
  try {
    session.run();
    return std::nullopt;
  } catch (const Error& error) {
    return error.code();
  }
}

TEST(Loop, ObeysItsLimitAndLeavesTheSessionUsable) {
  Session session(compile(endless_loop(), {.loop_limit = 100}));
  Bool8 flag(true);
  session.bind_input(0, &flag, 1);
  EXPECT_EQ(failure_of(session), ErrorCode::run_failed);
  flag = Bool8(false);
  EXPECT_EQ(failure_of(session), std::nullopt);
}

TEST(Loop, IsCancelledFromAnotherThread) {
  Session session(compile(endless_loop(), {.loop_limit = INT64_MAX}));
  Bool8 flag(true);
  session.bind_input(0, &flag, 1);
  std::atomic<bool> ended = false;
  std::thread other([&] {
    for (; !ended; std::this_thread::yield()) session.cancel();
  });
  EXPECT_EQ(failure_of(session), ErrorCode::cancelled);
  ended = true;
  other.join();

  flag = Bool8(false);
  EXPECT_EQ(failure_of(session), std::nullopt) << "a cancellation must not outlast its run";
}

TEST(Subgraphs, MayNotCallThemselves) {
  Model model = endless_loop();
  model.main().operations.begin()->attributes = While{GraphId::main, GraphId::main};
  EXPECT_THROW(verified(model), Error);
}

// The main graph adds its input to a variable that starts at 10. The signature "peek" reads it.
Model accumulator() {
  Model model;
  model.variables.push_back({.name = "total"});
  const auto handle = [](Graph& graph) { return GraphBuilder(graph).integers(std::array{0}); };

  Graph start;
  GraphBuilder(start).add(AssignVariable{}, {handle(start), start.tensors.add(array({1}, {10}))},
                          {});
  Graph peek;
  peek.initializers = {model.graphs.add(start)};
  peek.outputs = {computed(peek, ReadVariable{}, {handle(peek)})};
  model.signatures.push_back({"peek", model.graphs.add(peek), {}, {{"total", 0}}});

  Graph& main = model.main();
  main.initializers = peek.initializers;
  main.inputs = {vector_in(main)};
  const TensorId before = computed(main, ReadVariable{}, {handle(main)});
  const TensorId sum = computed(main, Binary{}, {before, main.inputs[0]});
  GraphBuilder(main).add(AssignVariable{}, {handle(main), sum}, {});
  main.outputs = {before, computed(main, ReadVariable{}, {handle(main)})};
  return verified(std::move(model));
}

Values run_for_scalars(Session& session) {
  session.run();
  Values values;
  for (size_t i = 0; i < session.output_count(); ++i) {
    values.push_back(element_as<double>(DType::f32, session.output_bytes(i).data(), 0));
  }
  return values;
}

TEST(Variables, LastAcrossRunsAndSignaturesUntilAReset) {
  const auto program = compile(accumulator());
  const float step = 2;
  Session session(program);
  session.bind_input(0, &step, sizeof step);
  EXPECT_EQ(run_for_scalars(session), (Values{10, 12}));
  EXPECT_EQ(run_for_scalars(session), (Values{12, 14}));

  session.select_signature("peek");
  EXPECT_EQ(session.find_output("total"), 0);
  EXPECT_EQ(run_for_scalars(session), Values{14});
  Session other(program);
  other.select_signature("peek");
  EXPECT_EQ(run_for_scalars(other), Values{10});

  session.reset_variables();
  session.select_signature("");
  EXPECT_EQ(run_for_scalars(session), (Values{10, 12})) << "its input is still bound";
  EXPECT_THROW(session.select_signature("poke"), Error);
}

// The first output is read before the assignment, and the second after it.
void fail_at_output(Session& session, size_t output) {
  float too_small = 0;
  session.bind_output(output, &too_small, 1);
  EXPECT_ERROR(session.run(), "but its buffer has 1");
  session.bind_output(output, nullptr, 0);
}

TEST(Variables, NeedAResetAfterARunThatChangedThemAndFailed) {
  const float step = 2;
  Session session(compile(accumulator()));
  session.bind_input(0, &step, sizeof step);
  fail_at_output(session, 0);
  EXPECT_EQ(run_for_scalars(session), (Values{10, 12})) << "only the initializer had run";
  fail_at_output(session, 0);
  EXPECT_EQ(run_for_scalars(session), (Values{12, 14}));

  fail_at_output(session, 1);
  for (const char* key : {"peek", ""}) {
    session.select_signature(key);
    EXPECT_ERROR(session.run(), "reset the variables");
  }
  session.reset_variables();
  EXPECT_EQ(run_for_scalars(session), (Values{10, 12}));
}

TEST(Variables, OutlastAnEviction) {
  const auto program = compile(accumulator(), {.memory_limit = 1 << 20});
  const float step = 2;
  Session session(program);
  session.bind_input(0, &step, sizeof step);
  EXPECT_EQ(run_for_scalars(session), (Values{10, 12}));
  {
    Session greedy(program);
    const std::vector<float> steps(1 << 20);
    greedy.resize_input(0, {std::ssize(steps)});
    greedy.bind_input(0, steps.data(), steps.size() * sizeof(float));
    EXPECT_EQ(failure_of(greedy), ErrorCode::out_of_memory);
  }
  EXPECT_EQ(run_for_scalars(session), (Values{12, 14}));
}

Net convolutions(int64_t height, int64_t width) {
  Net net;
  const TensorId x = net.input(pattern({1, height, width, 8}));
  const TensorId hidden =
      net.add(Conv{.window = {.same = true}}, {x, net.constant(pattern({16, 3, 3, 8}))});
  net.output(net.add(Conv{}, {hidden, net.constant(pattern({8, 1, 1, 16}))}));
  return net;
}

TEST(ChangingShapes, ShareThePackedWeightsAndRecentPlans) {
  const auto program = compile(convolutions(4, 4).model());
  const size_t packed = program->packed_weight_bytes();
  Session session(program);
  for (const int side : {9, 2, 9}) EXPECT_EQ(faults(session, convolutions(side, side)), "");
  EXPECT_EQ(program->packed_weight_bytes(), packed);
  const Argument declared{{1, 4, 4, 8}};
  EXPECT_EQ(program->plan(program->stages(GraphId::main)[0].stretch, {&declared, 1}),
            program->declared_plan());
}

#if !PLAIT_SANITIZED  // a sanitizer holds on to freed memory
TEST(ChangingShapes, LeaveResidentMemoryFlat) {
  const auto resident_bytes = [] {
    int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  };
  Session session(compile(convolutions(4, 4).model()));
  const std::vector<float> pixels(40 * 40 * 8);
  int64_t settled = 0;
  for (int run = 0; run < 10'000; ++run) {
    if (run == 1000) settled = resident_bytes();
    const int shape = run * 37 % 100;
    session.resize_input(0, {1, 4 + shape / 10 * 4, 4 + shape % 10 * 4, 8});
    session.bind_input(0, pixels.data(), session.input(0).bytes());
    session.run();
  }
  // One leaked Plan for each run would be tens of megabytes.
  EXPECT_LE(resident_bytes(), settled + (256 << 10));
}
#endif

}  // namespace
}  // namespace plait::test
