// Every back end against the reference kernels, on seeded random operations and graphs.
//
//   PLAIT_TEST_BACKENDS=cpu,opencl  tests those alone. acl_neon and acl_cl are tested only if
//   named.
#include <gtest/gtest.h>

#include <set>

#include "backends/cpu/cpu.h"
#include "base/text.h"
#include "runtime/explain.h"
#include "support/listing.h"
#include "support/opencl.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/stepwise.h"

namespace plait::test {
namespace {

struct Candidate {
  std::string name;
  Options options;
  Backends opened;  // if any, they stand in for those that the options list

  bool is_acl() const { return name.starts_with("acl"); }
  // The Compute Library alone rounds in its own way.
  std::string faults_in(const Net& net) const {
    return is_acl() ? stepwise_faults(net, options, opened) : faults(net, options, opened);
  }
};

bool is_tested(std::string_view backend) {
  const char* list = std::getenv("PLAIT_TEST_BACKENDS");
  return std::ranges::count(split(list != nullptr ? list : "reference,cpu,opencl", ","), backend) >
         0;
}

// A new back end is one more line here.
std::vector<Candidate> candidates() {
  std::vector<Candidate> all = {
      {"unoptimized reference", {.backends = {"reference"}, .optimize = false}},
      {"reference", {.backends = {"reference"}}},
  };
  for (const std::string& set : cpu::instruction_sets()) {
    for (const int threads : {1, 3}) {
      all.push_back({format("cpu ({}, {} threads)", set, threads),
                     {.threads = threads, .backends = {"cpu"}, .instruction_set = set}});
    }
    if (std::getenv("PLAIT_TEST_BEST_SET") != nullptr) break;
  }
  if (has_opencl() && is_tested("opencl")) {
    all.push_back(
        {"opencl", {.threads = 1, .backends = {"opencl"}, .cache_folder = ""}, opencl_backend()});
  }
  for (const char* name : {"acl_neon", "acl_cl"}) {
    all.push_back({format("{} (NHWC)", name), {.threads = 3, .backends = {name}}});
    all.push_back({format("{} (NCHW)", name),
                   {.threads = 2, .backends = {name}, .acl_layout = Layout::nchw}});
  }
  std::erase_if(all, [](const Candidate& each) { return !is_tested(each.options.backends[0]); });
  if (all.empty()) ADD_FAILURE() << "PLAIT_TEST_BACKENDS names no back end of this build";
  return all;
}

// What would fall from `cpu` or `opencl` to another back end.
std::string refusals(const Net& net, bool on_opencl) {
  const auto program = compile(net.model(), {.threads = 1});
  Backends backends =
      on_opencl && has_opencl() && is_tested("opencl") ? opencl_backend() : Backends{};
  backends.add(cpu::make_backend());
  std::string text;
  for (const Operation& operation : program->graph().operations) {
    if (operation.as<ShapeOf>() != nullptr) continue;  // never a step
    for (const auto& backend : backends) {
      if (const auto reason = backend->refusal(program->graph(), operation)) {
        text += format("{} refuses {}: {}\n", backend->info().name, operation, *reason);
      }
    }
  }
  return text;
}

void check(const Net& net, DType dtype, uint64_t seed, const std::vector<Planner>& planners,
           bool on_opencl = true) {
  std::string report;
  for (Candidate candidate : candidates()) {
    for (const Planner planner : planners) {
      candidate.options.planner = planner;
      const std::string wrong = candidate.faults_in(net);
      if (!wrong.empty())
        report += format("{}, planner {}: {}", candidate.name, index_of(planner), wrong);
    }
  }
  if (report.empty() && (dtype == DType::f32 || is_8_bit(dtype))) report = refusals(net, on_opencl);
  EXPECT_TRUE(report.empty()) << "PLAIT_TEST_SEED=" << seed << "\n"
                              << report << listing(net.model().main());
}

class RandomOperation : public testing::TestWithParam<OperationSubject> {};

TEST_P(RandomOperation, AgreesWithReference) {
  const DType dtype = GetParam().dtype;
  for_each_seed(dtype == DType::f32 || is_8_bit(dtype) ? 100 : 20, [&](uint64_t seed) {
    check(random_operation(GetParam(), seed), dtype, seed, {Options{}.planner},
          GetParam().on_opencl);
  });
}

INSTANTIATE_TEST_SUITE_P(, RandomOperation, testing::ValuesIn(operation_subjects()),
                         [](const auto& test) { return test.param.name; });

// Whether the net is computed, with no step on any other back end.
bool runs_wholly_on(const Candidate& candidate, const Net& net) {
  const auto program = compile(net.model(), candidate.options);
  const auto& plan = program->declared_plan();
  const auto is_there = [&](const PlannedStep& step) {
    return program->backends()[step.backend]->info().name == candidate.options.backends[0];
  };
  return plan != nullptr && !plan->steps.empty() && std::ranges::all_of(plan->steps, is_there);
}

std::vector<OperationSubject> acl_subjects() {
  std::vector<OperationSubject> subjects;
  for (const char* kind : {"pointwise", "conv", "depthwise", "transpose_conv", "fully_connected",
                           "pool", "resize", "resize_nearest", "unary", "binary", "convert",
                           "reshape", "concat", "pad", "reduce", "softmax"}) {
    for (const OperationSubject& subject : operation_subjects()) {
      const bool is_taken = subject.dtype == DType::f32 || is_8_bit(subject.dtype);
      if (is_taken && subject.name == format("{}_{}", kind, subject.dtype))
        subjects.push_back(subject);
    }
  }
  return subjects;
}

class AclPlan : public testing::Test {
 protected:
  void SetUp() override {
    std::ranges::copy_if(candidates(), std::back_inserter(acl_candidates), &Candidate::is_acl);
    if (acl_candidates.empty()) GTEST_SKIP();
  }

  std::vector<Candidate> acl_candidates;
};

TEST_F(AclPlan, DivertsWhatTheLibraryTurnsDownAndSaysSo) {
  Net net;
  const TensorId two_groups = net.constant(pattern({4, 1, 1, 2}));
  net.output(net.add(Conv{}, {net.input(pattern({1, 3, 3, 4})), two_groups}));
  const Model model = net.model();
  for (const Candidate& candidate : acl_candidates) {
    const OperatorFate fate = explain(model, *compile(model, candidate.options)).at(0);
    EXPECT_EQ(fate.backend, "cpu");
    EXPECT_TRUE(fate.reason.ends_with("refused its shapes: the channels form groups"))
        << fate.reason;
    EXPECT_EQ(candidate.faults_in(net), "") << candidate.name;
  }
}

TEST_F(AclPlan, ComputesIntoSubTensorsOfAConcatenation) {
  Net net;
  const TensorId x = net.input(pattern({1, 8, 8, 4}));
  const TensorId largest = net.add(Pool{Pool::Kind::max, 2, 2, {.same = true}, {-1, 1}}, {x});
  const TensorId mixed = net.add(Conv{}, {x, net.constant(pattern({8, 1, 1, 4}))});
  net.output(net.add(Concat{3}, {largest, mixed}));
  const auto computes = [](const PlannedStep& step) { return !step.is_transfer(); };
  for (const Candidate& candidate : acl_candidates) {
    const auto program = compile(net.model(), candidate.options);
    // Interleaved channels are no sub-buffer of OpenCL's.
    EXPECT_EQ(std::ranges::count_if(program->declared_plan()->steps, computes),
              candidate.name == "acl_cl (NHWC)" ? 3 : 2)
        << candidate.name;
    EXPECT_TRUE(runs_wholly_on(candidate, net)) << candidate.name;
    EXPECT_EQ(candidate.faults_in(net), "") << candidate.name;
  }
}

TEST_F(AclPlan, TakesAChannelWhoseWeightsAreNextToNothing) {
  Net net;
  const Encoding weights{DType::i8, {{0.01F, 0x1.8p-33F, 1e-12F, 1e-20F}, {0, 0, 0, 0}}};
  const TensorId x = net.input(pattern({1, 3, 3, 4}, int8(1)));
  const TensorId bias = net.constant(array({4}, {5, 1 << 30, -(1 << 30), 1000}, {DType::i32}));
  for (const int64_t depth : {4, 1}) {
    net.output(net.add(Conv{}, {x, net.constant(pattern({4, 2, 2, depth}, weights)), bias}));
  }
  for (const Candidate& candidate : acl_candidates) {
    EXPECT_TRUE(runs_wholly_on(candidate, net)) << candidate.name;
    EXPECT_EQ(candidate.faults_in(net), "") << candidate.name;
  }
}

TEST_F(AclPlan, QuantizesHugeNumbersToTheEndsOfTheRange) {
  Net net;
  const TensorId x = net.input(array({6}, {-1e9, -2.9e8, 0.5, 2.9e8, 1e30, -3e38}));
  net.output(net.add(Convert{}, {x}, int8(0.1F, -128)));
  for (const Candidate& candidate : acl_candidates) {
    EXPECT_TRUE(runs_wholly_on(candidate, net)) << candidate.name;
    EXPECT_EQ(candidate.faults_in(net), "") << candidate.name;
  }
}

// What the library turns down runs elsewhere, and would agree with the reference all the same.
class AclOperation : public AclPlan, public testing::WithParamInterface<OperationSubject> {};

TEST_P(AclOperation, RunsThereAndAgreesWithReference) {
  constexpr uint64_t kTries = 200;
  for (const Candidate& candidate : acl_candidates) {
    uint64_t seed = 0;
    for_each_seed(3, [&](uint64_t /*count*/) {
      for (const uint64_t end = seed + kTries; seed < end;) {
        const Net net = random_operation(GetParam(), seed++);
        if (!runs_wholly_on(candidate, net)) continue;
        EXPECT_EQ(candidate.faults_in(net), "") << candidate.name << ", seed " << seed - 1 << "\n"
                                                << listing(net.model().main());
        return;
      }
      ADD_FAILURE() << candidate.name << " takes none of " << kTries << " cases";
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, AclOperation, testing::ValuesIn(acl_subjects()),
                         [](const auto& test) { return test.param.name; });

class RandomGraph : public testing::TestWithParam<DType> {};

TEST_P(RandomGraph, AgreesWithReferenceUnderEveryPlanner) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_graph(GetParam(), seed), GetParam(), seed,
          {Planner::bump, Planner::first_fit, Planner::largest_first});
  });
}

TEST_P(RandomGraph, OfMobileBlocksAgreesWithReference) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_blocks(GetParam(), seed), GetParam(), seed, {Options{}.planner});
  });
}

TEST_P(RandomGraph, InNchwAgreesWithReference) {
  for_each_seed(100, [](uint64_t seed) {
    check(random_nchw_graph(GetParam(), seed), GetParam(), seed, {Options{}.planner}, false);
  });
}

INSTANTIATE_TEST_SUITE_P(, RandomGraph, testing::Values(DType::f32, DType::i8, DType::u8),
                         [](const auto& test) { return to_string(test.param); });

bool has_kernel(const Net& net, const Options& options, std::string_view name) {
  const auto program = compile(net.model(), options);
  return std::ranges::any_of(program->declared_plan()->steps, [&](const auto& step) {
    return step.info().kernel.starts_with(name);
  });
}

TEST(RandomAttention, AgreesWithReference) {
  for_each_seed(200, [](uint64_t seed) {
    check(random_attention(seed), DType::f32, seed, {Options{}.planner}, /*on_opencl=*/false);
  });
}

TEST(RandomAttention, IsMostlyFused) {
  int fused = 0;
  for (uint64_t seed = 1; seed < 50; ++seed) {
    fused += has_kernel(random_attention(seed), {.threads = 1}, "attention") ? 1 : 0;
  }
  EXPECT_GT(fused, 30);
}

// Otherwise the random blocks would prove little.
TEST(RandomBlocks, FormChainsOfEveryKind) {
  for (const char* kernel : {"product + depthwise + product", "convolution + depthwise + product",
                             "product + depthwise float32", "depthwise + product"}) {
    for (const int threads : {1, 3}) {
      int chains = 0;
      for (uint64_t seed = 0; seed < 500 && chains < 2; ++seed) {
        chains += has_kernel(random_blocks(DType::f32, seed), {.threads = threads}, kernel) ? 1 : 0;
      }
      EXPECT_EQ(chains, 2) << kernel << " on " << threads << " threads";
    }
  }
}

// Otherwise the subjects with small weights would prove little.
TEST(SmallWeights, AreSummedInRunsWithAvx2) {
  if (std::ranges::count(cpu::instruction_sets(), "avx2") == 0) GTEST_SKIP() << "needs AVX2";
  const auto is_in_runs = [](double weight) {
    const Tensor weights = generate({32, 128}, int8(1), [&](int64_t) { return weight; });
    Net net;
    net.output(
        net.add(FullyConnected{}, {net.input(pattern({8, 128}, int8(1))), net.constant(weights)}));
    return has_kernel(net, {.instruction_set = "avx2"}, "product in runs");
  };
  EXPECT_TRUE(is_in_runs(-3));
  EXPECT_FALSE(is_in_runs(100));
}

TEST(RandomIntegerWinograd, IsChosenAndAgreesWithReference) {
  int chosen = 0;
  for_each_seed(12, [&](uint64_t seed) {
    const Net net = random_integer_winograd(seed);
    check(net, DType::i8, seed, {Options{}.planner});
    chosen += has_kernel(net, {.instruction_set = "baseline"}, "winograd") ? 1 : 0;
  });
  EXPECT_GT(chosen, 0);
}

// Packing widens them with vectors, and apart from Half.
TEST(HalfWeights, KeepEveryValue) {
  constexpr int64_t kHalves = 1 << 16;
  const Tensor weights = generate({kHalves, 1}, {DType::f16}, [](int64_t bits) {
    const float value = std::bit_cast<Half>(static_cast<uint16_t>(bits));
    return std::isnan(value) ? 0 : value;
  });
  Net net;
  net.output(net.add(FullyConnected{}, {net.input(array({1, 1}, {1})), net.constant(weights)}));
  Session session(compile(net.model(), {.threads = 1}));
  EXPECT_TRUE(values_of(run(session, net)[0]) == values_of(weights));
}

class RandomWinograd : public testing::TestWithParam<WinogradSubject> {};

TEST_P(RandomWinograd, IsChosenAndAgreesWithReference) {
  for_each_seed(12, [](uint64_t seed) {
    const Net net = random_winograd(GetParam(), seed);
    for (const auto& [name, options, opened] : candidates()) {
      if (!name.starts_with("cpu")) continue;
      EXPECT_TRUE(has_kernel(net, options, GetParam().kernel)) << name << ", seed " << seed;
      EXPECT_EQ(faults(net, options), "") << name << ", seed " << seed << "\n"
                                          << listing(net.model().main());
    }
  });
}

TEST_P(RandomWinograd, CanBeTurnedOff) {
  Options options{.threads = 1};
  set_option(options, "winograd", "off");
  EXPECT_FALSE(has_kernel(random_winograd(GetParam(), 0), options, "winograd"));
}

INSTANTIATE_TEST_SUITE_P(, RandomWinograd, testing::ValuesIn(winograd_subjects()));

// Tolerances grow with the number of terms, so random cases would not notice a drift.
TEST(LongSums, StayAccurate) {
  for (const Shape& shape : {Shape{1, 300'001, 1}, {1, 300'001, 2}, {301, 997, 1}}) {
    const auto channel_value = [&](int64_t i) { return i % shape[2] == 0 ? 0.1 : 0.7; };
    Net net;
    net.output(
        net.add(Reduce{}, {net.input(generate(shape, {}, channel_value)), net.integers({0, 1})}));
    for (const auto& [name, options, opened] : candidates()) {
      Session session(compile(net.model(), options, opened));
      EXPECT_EQ(difference(run(session, net)[0], generate({shape[2]}, {}, channel_value), 1e-5), "")
          << name << " on " << to_string(shape);
    }
  }
}

TEST(ASerialStep, TakesScratchForOneThread) {
  const WindowAxis dilated{.dilation = 100};
  const auto same = [](WindowAxis axis) { return Conv{{axis, axis, /*same=*/true}}; };
  Net net;
  net.output(net.add(same(dilated),
                     {net.input(pattern({1, 2, 2, 8})), net.constant(pattern({8, 3, 3, 8}))}));
  net.output(net.add(same({}),
                     {net.input(pattern({1, 32, 32, 3})), net.constant(pattern({16, 3, 3, 3}))}));
  const auto arena = [&](int threads) {
    return compile(net.model(), {.threads = threads})->declared_plan()->arena_bytes;
  };
  EXPECT_LT(arena(16), 2 * arena(1));
  EXPECT_EQ(faults(net, {.threads = 16}), "");
}

TEST(AVastDilation, TakesLittleMemory) {
  const WindowAxis axis{.dilation = 20'000};
  Net net;
  net.output(net.add(Conv{{axis, axis, /*same=*/true}},
                     {net.input(pattern({1, 4, 4, 2})), net.constant(pattern({2, 3, 3, 2}))}));
  for (const auto& [name, options, opened] : candidates()) {
    ASSERT_LT(compile(net.model(), options, opened)->declared_plan()->arena_bytes, 1 << 20) << name;
    EXPECT_EQ(faults(net, options, opened), "") << name;
  }
}

// The suite would pass, and prove nothing, if results were mostly saturated or constant.
TEST(RandomOperations, GiveVariedQuantizedResults) {
  for (const OperationSubject& subject : operation_subjects()) {
    if (subject.dtype != DType::i8) continue;
    constexpr int kSeeds = 9;  // the small ones
    int varied = 0;
    for (int seed = 0; seed < kSeeds; ++seed) {
      const Net net = random_operation(subject, seed);
      const Values values = values_of(net[net.outputs()[0]]);
      varied += std::set(values.begin(), values.end()).size() > 2 ? 1 : 0;
    }
    EXPECT_GE(varied, kSeeds / 3) << subject.name;
  }
}

}  // namespace

// Keeps GoogleTest from dumping a parameter's bytes.
void PrintTo(const OperationSubject& subject, std::ostream* out) { *out << subject.name; }
void PrintTo(const WinogradSubject& subject, std::ostream* out) { *out << subject.kernel; }

}  // namespace plait::test
