// What is particular to acl_neon and acl_cl.
#include <gtest/gtest.h>

#include "candidates.h"
#include "runtime/explain.h"
#include "support/listing.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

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
    if (acl_candidates.empty()) GTEST_SKIP() << "PLAIT_TEST_BACKENDS names no acl back end";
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
    EXPECT_TRUE(candidate.runs_all_of(net)) << candidate.name;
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
    EXPECT_TRUE(candidate.runs_all_of(net)) << candidate.name;
    EXPECT_EQ(candidate.faults_in(net), "") << candidate.name;
  }
}

TEST_F(AclPlan, QuantizesHugeNumbersToTheEndsOfTheRange) {
  Net net;
  const TensorId x = net.input(array({6}, {-1e9, -2.9e8, 0.5, 2.9e8, 1e30, -3e38}));
  net.output(net.add(Convert{}, {x}, int8(0.1F, -128)));
  for (const Candidate& candidate : acl_candidates) {
    EXPECT_TRUE(candidate.runs_all_of(net)) << candidate.name;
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
        if (!candidate.runs_all_of(net)) continue;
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

}  // namespace
}  // namespace plait::test
