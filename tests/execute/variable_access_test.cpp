// Variables are read, assigned and updated without copies, where that changes no result.
#include <set>

#include "graph/value.h"
#include "graph/verify.h"
#include "support/cached_model.h"
#include "support/opencl.h"
#include "support/random.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

constexpr int64_t kCapacity = 1 << 16;
constexpr size_t kCacheBytes = kCapacity * kCacheDepth * sizeof(float);

// Notes where each tensor of the cache's size lies, and the largest that is transferred.
struct CacheWatch final : Observer {
  std::set<std::tuple<const void*, const void*, size_t>> places;
  size_t most_transferred = 0;

  void plan_starts(const Stretch& /*stretch*/, BoundPlan& bound) override {
    const Plan& plan = bound.plan();
    for (const TensorId id : plan.locations.ids()) {
      const Buffer& buffer = bound.buffer(id);
      if (plan.graph->tensors[id].bytes() == kCacheBytes && buffer != Buffer{}) {
        places.emplace(buffer.host, buffer.memory, buffer.offset);
      }
    }
  }
  void step_ran(const Plan& plan, const PlannedStep& step, Clock::time_point /*start*/,
                Clock::time_point /*end*/) override {
    if (!step.is_transfer()) return;
    most_transferred =
        std::max(most_transferred, plan.graph->tensors[step.info().inputs[0]].bytes());
  }
};

class ACache : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    Backends backends;
    if (GetParam() == "opencl" && !has_opencl())
      GTEST_SKIP() << "this build has no opencl back end";
    if (GetParam() == "opencl") backends = opencl_backend();
    if (GetParam() == "device") backends = backends_of({simulated_device("device")});
    program = compile(cached_model(kCapacity),
                      {.threads = 1, .backends = {GetParam()}, .cache_folder = ""}, backends);
  }

  static std::string difference_in_cache(Session& session, int64_t positions) {
    session.select_signature("peek");
    session.run();
    Tensor cache = session.output(0);
    cache.constant = SharedBytes::copy_of(session.output_bytes(0).data(), cache.bytes());
    return difference(cache, cache_after(positions, kCapacity));
  }

  std::shared_ptr<const Program> program;
};

// tests/faults/opencl_test.cpp counts the bytes that the driver is asked to move.
TEST_P(ACache, StaysInOnePlace) {
  Session session(program);
  CacheWatch watch;
  for (int32_t position = 0; position < 5; ++position) {
    ASSERT_EQ(faults_at_position(session, position, &watch), "");
  }
  EXPECT_EQ(watch.places.size(), 1);
  EXPECT_LT(watch.most_transferred, 1000);
  const size_t copies = GetParam() == "cpu" ? 1 : 2;  // a device's variable has a home on the host
  EXPECT_LT(program->context().memory.used(), copies * kCacheBytes + kCacheBytes / 2);
}

TEST_P(ACache, CanBeReadAndResetBetweenRuns) {
  Session session(program);
  for (const int32_t position : {0, 1, 2}) {
    ASSERT_EQ(faults_at_position(session, position), "");
    ASSERT_EQ(difference_in_cache(session, position + 1), "");
  }
  session.reset_variables();
  ASSERT_EQ(faults_at_position(session, 0), "");
  EXPECT_EQ(difference_in_cache(session, 1), "");
}

INSTANTIATE_TEST_SUITE_P(, ACache, testing::Values("cpu", "device", "opencl"),
                         [](const auto& test) { return test.param; });

// Reads, assignments and updates in any order, beside what they should give.
class RandomState {
 public:
  explicit RandomState(uint64_t seed) {
    Random random(seed);
    const auto any_value = [&] { return random.between(0, std::ssize(tensors_) - 1); };
    for (int64_t i = 0; i < kVariables; ++i) model.variables.push_back(array({kLength}, state_[i]));
    main_.inputs = tensors_ = {main_.tensors.add({.name = "x", .shape = {kLength}})};
    for (int64_t left = random.between(3, 14); left > 0; --left) {
      const auto kind = static_cast<Kind>(random.between(0, 4));
      const int64_t latest = std::ssize(tensors_) - 1;
      add({kind, random.between(0, kVariables - 1), random.percent(60) ? latest : any_value(),
           any_value()});
    }
    for (int64_t left = random.between(1, 2); left > 0; --left) {
      main_.outputs.push_back(tensors_[outputs_.emplace_back(any_value())]);
    }
    model = verified(std::move(model));
  }

  std::vector<Values> run(const Values& x) {
    std::vector<Values> values{x};
    for (const auto& [kind, variable, a, b] : actions_) {
      Values next = kind == Kind::read ? state_[variable] : values[a];
      if (kind == Kind::update) next[variable] = 7;
      for (size_t i = 0; kind == Kind::subtract && i < next.size(); ++i) next[i] -= values[b][i];
      if (kind == Kind::assign) state_[variable] = next;
      if (kind != Kind::assign) values.push_back(next);
    }
    std::vector<Values> results;
    for (const int64_t output : outputs_) results.push_back(values[output]);
    return results;
  }

  static constexpr int64_t kLength = 80;  // enough to stay on a device
  Model model{"test"};

 private:
  static constexpr int64_t kVariables = 2;
  // A whole slice at a place that arrives as data runs eagerly, and so ends a stretch.
  enum class Kind : uint8_t { read, assign, update, subtract, slice };
  struct Action {
    Kind kind;
    int64_t variable;
    int64_t a;
    int64_t b;
  };

  void add(const Action& action) {
    actions_.push_back(action);
    const TensorId index = builder_.integers({static_cast<int32_t>(action.variable)});
    const TensorId a = tensors_[action.a];
    switch (action.kind) {
      case Kind::assign: return builder_.add(AssignVariable{}, {index, a}, {});
      case Kind::read:
        tensors_.push_back(main_.tensors.add({.name = "read", .shape = {kLength}}));
        return builder_.add(ReadVariable{}, {index}, {tensors_.back()});
      case Kind::update:
        return tensors_.push_back(
            apply(UpdateSlice{}, {a, main_.tensors.add(array({1}, {7})), index}));
      case Kind::subtract:
        return tensors_.push_back(apply(Binary{Binary::Kind::subtract}, {a, tensors_[action.b]}));
      case Kind::slice:
        return tensors_.push_back(apply(Slice{}, {a, zero_as_data(), builder_.integers({-1})}));
    }
  }

  TensorId apply(const Attributes& op, const std::vector<TensorId>& inputs) {
    return emit(op, plait::values_of(builder_, inputs)).id();
  }

  TensorId zero_as_data() {
    const TensorId first = apply(Gather{}, {tensors_[0], builder_.integers({0})});
    return cast({builder_, first}, DType::i32).id();
  }

  Graph& main_ = model.main();
  GraphBuilder builder_{main_};
  std::vector<TensorId> tensors_;
  std::vector<Action> actions_;
  std::vector<int64_t> outputs_;
  std::array<Values, kVariables> state_{Values(kLength, 1), Values(kLength, 10)};
};

TEST(Variables, GiveTheSameResultsHoweverTheyAreAccessed) {
  std::map<Access, int> accesses;
  for_each_seed(600, [&](uint64_t seed) {
    RandomState state(seed);
    const Backends device = seed % 2 == 0 ? Backends{} : backends_of({simulated_device("device")});
    const auto program = compile(state.model, {.threads = 1}, device);
    for (const Stage& stage : program->stages(GraphId::main)) ++accesses[stage.access];
    Session session(program);
    for (const float run : {1.F, 2.F, 3.F}) {
      std::array<float, RandomState::kLength> x{0, run, -5 * run};
      x.back() = run;
      session.bind_input(0, x.data(), sizeof x);
      session.run();
      const std::vector<Values> expected = state.run({x.begin(), x.end()});
      for (size_t i = 0; i < expected.size(); ++i) {
        const auto* got = reinterpret_cast<const float*>(session.output_bytes(i).data());
        ASSERT_EQ(Values(got, got + x.size()), expected[i]) << "PLAIT_TEST_SEED=" << seed;
      }
    }
  });
  EXPECT_EQ(accesses.size(), 4) << "some kind of access was never chosen";
}

}  // namespace
}  // namespace plait::test
