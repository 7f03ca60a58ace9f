// HEFT on plain numbers. The straight and branched scenarios are those of neurun's own tests.
#include "schedule/heft.h"

#include <gtest/gtest.h>

#include "schedule/timeline.h"

namespace plait::heft {
namespace {

using Indices = std::vector<size_t>;

enum : uint8_t { cpu, gpu, npu };
constexpr double kSlow = 10'000;
constexpr double kNo = kImpossible;

// The timelines under the linear and dataflow executors, and under the parallel one.
Indices in_turn() { return {0, 0, 0}; }
Indices at_once() { return {0, 1, 2}; }

// Task i makes value i, and every transfer takes the same time.
Problem problem_of(std::vector<Task> tasks, Indices timelines, double transfer) {
  Problem problem{std::move(tasks), {}, std::move(timelines), [=](size_t, size_t, size_t to) {
                    return Transfer{transfer, to};
                  }};
  for (size_t task = 0; task < problem.tasks.size(); ++task) problem.producers.push_back(task);
  return problem;
}

Problem straight(const Indices& timelines, double transfer) {
  return problem_of({{{1, kSlow, kSlow}}, {{kSlow, 1, kSlow}, {0}}, {{kSlow, kSlow, 1}, {1}}},
                    timelines, transfer);
}

// Task 0 feeds the branches 1-2 and 3-4, which 5 joins.
Problem branched(const Indices& timelines, double on_gpu) {
  const std::vector<double> end = {kSlow, kSlow, 5000};
  const std::vector<double> branch = {kSlow, on_gpu, 5000};
  return problem_of(
      {{end}, {branch, {0}}, {branch, {1}}, {branch, {0}}, {branch, {3}}, {end, {2, 4}}}, timelines,
      1000);
}

TEST(Straight, EachTaskGoesWhereItIsFastestIfTransfersAreCheap) {
  for (const Indices& timelines : {in_turn(), at_once()}) {
    const Schedule schedule = solve(straight(timelines, 1));
    EXPECT_EQ(schedule.processors, (Indices{cpu, gpu, npu}));
    EXPECT_EQ(schedule.length, 5);
  }
}

TEST(Straight, AllStayOnTheCpuIfTransfersAreDear) {
  for (const Indices& timelines : {in_turn(), at_once()}) {
    EXPECT_EQ(solve(straight(timelines, 100'000)).processors, Indices(3, cpu));
  }
}

TEST(Branched, OneThreadKeepsToTheFastestProcessor) {
  for (const double on_gpu : {6000, 15'001}) {
    EXPECT_EQ(solve(branched(in_turn(), on_gpu)).processors, Indices(6, npu));
  }
}

TEST(Branched, InParallelOneBranchGoesToTheSecondBest) {
  const Indices chosen = solve(branched(at_once(), 6000)).processors;
  EXPECT_TRUE(chosen == (Indices{npu, npu, npu, gpu, gpu, npu}) ||
              chosen == (Indices{npu, gpu, gpu, npu, npu, npu}))
      << testing::PrintToString(chosen);
}

TEST(Branched, InParallelASlowGpuStaysIdle) {
  const Problem problem = branched(at_once(), 15'001);
  const Schedule schedule = solve(problem);
  EXPECT_EQ(schedule.processors, Indices(6, npu));
  EXPECT_EQ(schedule.length, 30'000);
  EXPECT_GT(length_of(problem, {npu, npu, npu, gpu, gpu, npu}), schedule.length);
}

TEST(Timeline, TakesTheFirstGapThatIsLongEnough) {
  Timeline timeline;
  EXPECT_EQ(timeline.book(2, 2), 4);
  EXPECT_EQ(timeline.book(7, 3), 10);
  EXPECT_EQ(timeline.book(0, 3), 7);  // an exact fit
  EXPECT_EQ(timeline.book(1, 2), 12);
  EXPECT_EQ(timeline.book(0, 2), 2);
  timeline.cancel(0, 3, 7);
  EXPECT_EQ(timeline.book(0, 1), 5);
}

TEST(Timeline, PutsWorkLastIfNoGapIsNearby) {
  Timeline timeline;
  for (int i = 0; i < 1000; ++i) timeline.book(0, 1);
  EXPECT_EQ(timeline.book(1010, 1), 1011);
  EXPECT_EQ(timeline.book(0, 1), 1012);
  EXPECT_EQ(timeline.book(990, 1), 1001);
}

TEST(Heft, InsertsALateTaskIntoAnEarlyGap) {
  // The gpu idles while task 1 waits for task 0. Task 2 has the lowest rank, and fits in there.
  EXPECT_EQ(solve(problem_of({{{10, kNo}}, {{kNo, 10}, {0}}, {{kNo, 8}}}, {0, 1}, 0)).length, 20);
}

TEST(Heft, GainsNothingFromProcessorsThatShareCores) {
  const std::vector<Task> independent = {{{10, 11}}, {{10, 11}}};
  EXPECT_EQ(solve(problem_of(independent, {0, 1}, 0)).length, 11);
  const Schedule shared = solve(problem_of(independent, {0, 0}, 0));
  EXPECT_EQ(shared.processors, Indices(2, cpu));
  EXPECT_EQ(shared.length, 20);
}

TEST(Heft, PaysForATransferOnceHoweverManyReadIt) {
  EXPECT_EQ(solve(problem_of({{{1, kNo}}, {{kNo, 1}, {0}}, {{kNo, 1}, {0}}}, {0, 0}, 50)).length,
            53);
}

// Neither the greedy pass nor any one processor finds this: task 1 is faster on the gpu, but its
// result is dear to move, whereas task 3 is worth the trip.
TEST(Heft, ForeseesACostlyExit) {
  Problem problem = problem_of(
      {{{0, kNo}}, {{10, 1}, {0}}, {{1, kNo}, {1}}, {{100, 1}, {2}}, {{0, kNo}, {3}}}, {0, 0}, 0);
  problem.transfer = [](size_t value, size_t, size_t to) {
    return Transfer{value == 1 ? 50.0 : 1.0, to};
  };
  EXPECT_EQ(solve(problem).processors, (Indices{cpu, cpu, cpu, gpu, cpu}));
}

TEST(Heft, PaysForAnEntryThatOnlyLaterTasksEarnBack) {
  const std::vector<Task> chain = {{{0, kNo}}, {{10, 1}, {0}}, {{10, 1}, {1}}, {{10, 1}, {2}}};
  EXPECT_EQ(solve(problem_of(chain, {0, 0}, 15)).processors, (Indices{cpu, gpu, gpu, gpu}));
}

}  // namespace
}  // namespace plait::heft
