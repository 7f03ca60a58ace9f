// Values between stages, and those that a loop carries, stay on their device and in their place.
#include <set>

#include "graph/value.h"
#include "graph/verify.h"
#include "support/opencl.h"
#include "support/random.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

constexpr int64_t kLength = 100;
constexpr size_t kValueBytes = kLength * sizeof(float);

// Each makes a value from the earlier values `a` and `b`.
enum class Move : uint8_t {
  subtract,
  update,  // writes the turn's number at that position
  slice,   // all of it, at a place that arrives as data, which is done eagerly on the host
  branch,  // a - b in the first turn, and otherwise a as it is
};

struct Action {
  Move move;
  size_t a;
  size_t b;
};

// A loop of some turns over some vectors. The body's values begin with those that it carries.
struct Loop {
  size_t carried;
  std::vector<Action> actions;
  std::vector<size_t> next;

  static Loop random(Random& random) {
    Loop loop{static_cast<size_t>(random.between(1, 3))};
    const auto any = [&]() -> size_t {
      return random.between(0, loop.carried + loop.actions.size() - 1);
    };
    for (int64_t left = random.between(1, 5); left > 0; --left) {
      loop.actions.push_back({static_cast<Move>(random.between(0, 3)), any(), any()});
    }
    while (loop.next.size() < loop.carried) loop.next.push_back(any());
    return loop;
  }

  std::vector<Values> results(std::vector<Values> values, int turns) const {
    for (int turn = 0; turn < turns; ++turn) {
      for (const auto& [move, a, b] : actions) {
        Values made = values[a];
        if (move == Move::update) made[turn] = turn;
        const bool subtracts = move == Move::subtract || (move == Move::branch && turn == 0);
        for (size_t i = 0; subtracts && i < made.size(); ++i) made[i] -= values[b][i];
        values.push_back(made);
      }
      const std::vector<Values> all = std::exchange(values, {});
      for (const size_t i : next) values.push_back(all[i]);
    }
    return values;
  }
};

// Its inputs are the number of turns and the vectors. Its outputs are the last vectors, negated.
class LoopModel {
 public:
  explicit LoopModel(const Loop& loop) : loop_(loop) {
    const GraphId condition = add_graph(2, loop.carried, [](const Operands& inputs) {
      return Operands{less(inputs[0], inputs[1])};
    });
    const GraphId body = add_graph(2, loop.carried, [&](const Operands& in) { return turn(in); });
    Graph main = graph_of(1, loop.carried, [&](Operands values) {
      values.insert(values.begin(), values[0] - values[0]);
      std::vector types(values.size(), DType::f32);
      types[0] = types[1] = DType::i32;
      Operands outputs;
      for (const Value& last : emit_all(While{condition, body}, values, types)) {
        if (last.dtype() == DType::f32) outputs.push_back(-last);
      }
      return outputs;
    });
    model_.main() = std::move(main);
  }

  Model model() const { return verified(model_); }

 private:
  using Operands = plait::Values;

  Graph graph_of(size_t counters, size_t vectors, FunctionRef<Operands(const Operands&)> write) {
    Graph graph;
    GraphBuilder builder(graph);
    for (size_t i = 0; i < counters + vectors; ++i) {
      graph.inputs.push_back(graph.tensors.add(i < counters ? Tensor{"n", DType::i32, {1}}
                                                            : Tensor{"v", DType::f32, {kLength}}));
    }
    for (const Value& output : write(plait::values_of(builder, graph.inputs))) {
      graph.outputs.push_back(output.id());
    }
    for (Operation& operation : graph.operations) {
      operation.origins = {{static_cast<int>(model_.operators.size()), "ANY"}};
      model_.operators.push_back(operation.origins[0]);
    }
    return graph;
  }

  GraphId add_graph(size_t counters, size_t vectors, FunctionRef<Operands(const Operands&)> write) {
    Graph graph = graph_of(counters, vectors, write);
    return model_.graphs.add(std::move(graph));
  }

  Value made_by(Move move, Value a, Value b, Value number) {
    switch (move) {
      case Move::subtract: return a - b;
      case Move::update: return emit(UpdateSlice{}, {a, cast(number, DType::f32), number});
      case Move::slice: return emit(Slice{}, {a, number - number, a.list({-1})});
      case Move::branch: break;
    }
    const If branches{add_graph(0, 2, [](const Operands& in) { return Operands{in[0] - in[1]}; }),
                      add_graph(0, 2, [](const Operands& in) { return Operands{in[0]}; })};
    return emit_as(DType::f32, branches, {equal(number, number.like(0)), a, b});
  }

  Operands turn(const Operands& inputs) {
    Operands values(inputs.begin() + 2, inputs.end());
    for (const auto& [move, a, b] : loop_.actions) {
      values.push_back(made_by(move, values[a], values[b], inputs[0]));
    }
    Operands outputs{inputs[0] + 1, inputs[1]};
    for (const size_t i : loop_.next) outputs.push_back(values[i]);
    return outputs;
  }

  const Loop& loop_;
  Model model_{"test"};
};

// What is wrong with the outputs after so many turns, or "".
std::string faults_after(int32_t turns, Session& session, const Loop& loop,
                         Observer* observer = nullptr) {
  std::vector<Tensor> inputs;
  std::vector<Values> first;
  session.bind_input(0, &turns, sizeof turns);
  for (size_t i = 0; i < loop.carried; ++i) {
    inputs.push_back(generate({kLength}, {}, [&](int64_t at) { return (at + turns) % (i + 5); }));
    first.push_back(test::values_of(inputs[i]));
    session.bind_input(1 + i, inputs[i].constant.data(), kValueBytes);
  }
  session.run(observer);
  const std::vector<Values> last = loop.results(first, turns);
  for (size_t i = 0; i < loop.carried; ++i) {
    const auto* got = reinterpret_cast<const float*>(session.output_bytes(i).data());
    if (!std::equal(got, got + kLength, last[i].begin(),
                    [](float a, double b) { return a == -b; })) {
      return format("output {} is wrong after {} turns", i, turns);
    }
  }
  return "";
}

Rules random_rules(const Model& model, Random& random, const Backends& backends) {
  std::string rules;
  for (const Graph& graph : model.graphs) {
    for (const Operation& operation : graph.operations) {
      if (operation.is_in_core() || operation.is_one_of<Slice>()) continue;
      const auto id = BackendId(random.percent(70) ? 0 : random.between(0, backends.size() - 1));
      if (backends[id]->refusal(graph, operation)) continue;
      rules += format("{}={};", operation.origins[0].index, backends[id]->info().name);
    }
  }
  return Rules::parse(rules);
}

void check_random_loops(const Backends& backends, int cases) {
  for_each_seed(cases, [&](uint64_t seed) {
    Random random(seed);
    const Loop loop = Loop::random(random);
    const Model model = LoopModel(loop).model();
    Options options{.threads = 1, .cache_folder = ""};
    options.rules = random_rules(model, random, backends);
    options.executor = random.pick({Executor::linear, Executor::dataflow, Executor::parallel});
    Session session(compile(model, options, backends));
    for (const int turns : {4, 0, 1, 3}) {
      ASSERT_EQ(faults_after(turns, session, loop), "") << "PLAIT_TEST_SEED=" << seed;
    }
  });
}

TEST(Residency, ChangesNoResultWhereverTheOperationsRun) {
  check_random_loops(
      backends_of({simulate({.name = "padded", .layout = Layout::own, .is_device = true}),
                   simulated_device("other"), simulate({.name = "host"})}),
      300);
}

TEST(Residency, ChangesNoResultOnOpenCl) {
  if (!has_opencl()) GTEST_SKIP() << "this build has no opencl back end";
  check_random_loops(opencl_backend(), 20);
}

TEST(Residency, KeepsWhatALoopCarriesOffTheBus) {
  size_t crossed = 0;
  const Loop loop{2, {{Move::subtract, 0, 1}, {Move::update, 1, 1}}, {2, 3}};
  const auto device = simulate({.name = "device", .is_device = true, .bus_bytes = &crossed});
  Session session(compile(LoopModel(loop).model(), {}, backends_of({device})));
  constexpr int kTurns = 20;
  ASSERT_EQ(faults_after(kTurns, session, loop), "");
  constexpr size_t kCounterBytes = 32;  // with the condition, in each turn
  EXPECT_LE(crossed, 2 * loop.carried * kValueBytes + (kTurns + 1) * kCounterBytes);
}

TEST(ACarriedValue, IsUpdatedInPlace) {
  struct Watch final : Observer {
    std::set<const std::byte*> places;
    void plan_starts(const Stretch& /*stretch*/, BoundPlan& bound) override {
      for (const Operation& operation : bound.plan().graph->operations) {
        if (operation.is_one_of<UpdateSlice>())
          places.insert(bound.buffer(operation.outputs[0]).host);
      }
    }
    void step_ran(const Plan& /*plan*/, const PlannedStep& /*step*/, Clock::time_point /*start*/,
                  Clock::time_point /*end*/) override {}
  } watch;
  const Loop loop{1, {{Move::update, 0, 0}}, {1}};
  Session session(compile(LoopModel(loop).model()));
  ASSERT_EQ(faults_after(5, session, loop, &watch), "");
  EXPECT_EQ(watch.places.size(), 1);
}

}  // namespace
}  // namespace plait::test
