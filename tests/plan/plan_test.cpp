#include <gtest/gtest.h>

#include <sstream>

#include "plan/sweep.h"
#include "support/random.h"
#include "support/run.h"

namespace plait::test {
namespace {

using Offsets = std::vector<size_t>;

// "+20" claims the next block, of 20 bytes; "-3" releases block 3.
std::vector<Block> blocks_of(const std::string& events) {
  std::vector<Block> blocks;
  std::vector<uint32_t> alive;
  std::istringstream stream(events);
  char sign = 0;
  for (uint32_t number = 0; stream >> sign >> number;) {
    if (sign == '-') {
      std::erase(alive, number);
      continue;
    }
    for (const uint32_t other : alive) blocks[other].conflicts.push_back(blocks.size());
    blocks.push_back({number, alive});
    alive.push_back(blocks.size() - 1);
  }
  return blocks;
}

TEST(Planners, BumpReusesNothing) {
  EXPECT_EQ(lay_out(blocks_of("+10 +20 +30"), Planner::bump, 1).offsets, (Offsets{0, 10, 30}));
  EXPECT_EQ(lay_out(blocks_of("+10 -0 +10"), Planner::bump, 16).offsets, (Offsets{0, 16}));
}

TEST(Planners, FirstFitTakesTheLowestGap) {
  const auto blocks = blocks_of("+10 +20 +30 -0 +20 +5 +10 +5 -2 +35 +10 -4 +10 +10");
  EXPECT_EQ(lay_out(blocks, Planner::first_fit, 1).offsets,
            (Offsets{0, 10, 30, 60, 0, 80, 5, 90, 30, 40, 50}));
}

TEST(Planners, LargestFirstBreaksTiesInOrder) {
  const auto blocks = blocks_of("+20 +5 -0 +10 -1 +10 -2 +10 -3 +20 -4 +20 -5");
  const ArenaLayout layout = lay_out(blocks, Planner::largest_first, 1);
  EXPECT_EQ(layout.offsets, (Offsets{0, 20, 0, 10, 20, 0, 20}));
  EXPECT_EQ(layout.size, 40);
}

// Conflicts of any pattern, not only those that lifetimes on a line can make.
std::vector<Block> random_blocks(Random& random) {
  std::vector<Block> blocks(random.between(0, 40));
  const int density = random.pick({5, 20, 70});
  for (uint32_t i = 0; i < blocks.size(); ++i) {
    blocks[i].size = random.between(0, random.pick({3, 100, 5000}));
    for (uint32_t other = 0; other < i; ++other) {
      if (!random.percent(density)) continue;
      blocks[i].conflicts.push_back(other);
      blocks[other].conflicts.push_back(i);
    }
  }
  return blocks;
}

void expect_valid(const std::vector<Block>& blocks, const ArenaLayout& layout, size_t alignment) {
  ASSERT_EQ(layout.offsets.size(), blocks.size());
  const auto end = [&](size_t i) { return layout.offsets[i] + blocks[i].size; };
  for (size_t i = 0; i < blocks.size(); ++i) {
    EXPECT_EQ(layout.offsets[i] % alignment, 0);
    EXPECT_LE(end(i), layout.size);
    for (const uint32_t other : blocks[i].conflicts) {
      EXPECT_GE(std::max(layout.offsets[i], layout.offsets[other]), std::min(end(i), end(other)));
    }
  }
}

TEST(Planners, ConflictingBlocksNeverOverlap) {
  for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const std::vector<Block> blocks = random_blocks(random);
    const size_t alignment = random.pick({1, 16, 64});
    for (const Planner planner : {Planner::bump, Planner::first_fit, Planner::largest_first}) {
      expect_valid(blocks, lay_out(blocks, planner, alignment), alignment);
    }
  }
}

TEST(Sweep, JoinsGapsAndTakesTheTightest) {
  const ArenaLayout layout = lay_out_by_sweep(
      {{10, 0, 0}, {10, 0, 0}, {1, 0, 9}, {5, 0, 0}, {1, 0, 9}, {5, 1, 1}, {20, 1, 1}}, 1);
  EXPECT_EQ(layout.offsets, (Offsets{0, 10, 20, 21, 26, 21, 0}));
  EXPECT_EQ(layout.size, 27);
}

TEST(Sweep, BlocksAliveTogetherNeverOverlap) {
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    Random random(seed);
    std::vector<TimedBlock> timed;
    std::vector<Block> blocks;
    for (size_t time = 0; time < 40; time += random.between(0, 1)) {
      blocks.push_back({static_cast<size_t>(random.between(0, 300))});
      for (uint32_t other = 0; other < timed.size(); ++other) {
        if (timed[other].last >= time) blocks.back().conflicts.push_back(other);
      }
      timed.push_back({blocks.back().size, time, time + random.between(0, 9)});
    }
    expect_valid(blocks, lay_out_by_sweep(timed, 16), 16);
  }
}

// On the reference back end, which fuses nothing and needs no scratch, sizes can be foretold.
class Arena : public testing::Test {
 protected:
  static constexpr size_t kBytes = size_t{16} * 16 * sizeof(float);

  const Plan& plan_for(TensorId output, Planner planner = Planner::largest_first) {
    if (net.outputs().empty()) net.output(output);
    EXPECT_EQ(faults(net, {.planner = planner}), "");
    program = compile(net.model(), {.backends = {"reference"}, .planner = planner});
    Session session(program);
    EXPECT_EQ(faults(session, net), "");
    return *program->declared_plan();
  }

  // One can work in place, the other cannot.
  TensorId squash(TensorId id) { return net.add(Unary{Unary::Kind::tanh}, {id}); }
  TensorId mix(TensorId id) { return net.add(FullyConnected{}, {id, weights}); }
  TensorId reshape(TensorId id) { return net.add(Reshape{}, {id, net.integers({-1, 2, 16})}); }

  Net net;
  TensorId x = net.input(pattern({16, 16}));
  TensorId weights = net.constant(generate({16, 16}, {}, [](int64_t i) { return i % 7 / 32.0; }));
  std::shared_ptr<const Program> program;
};

TEST_F(Arena, AChainNeedsTwoBlocks) {
  const TensorId y = mix(mix(mix(mix(mix(x)))));
  EXPECT_EQ(plan_for(y).arena_lower_bound, 2 * kBytes);
  EXPECT_EQ(plan_for(y).arena_bytes, 2 * kBytes);
  EXPECT_EQ(plan_for(y, Planner::bump).arena_bytes, 4 * kBytes);
}

TEST_F(Arena, ElementwiseOperationsWorkInPlace) {
  EXPECT_EQ(plan_for(mix(squash(net.add(Binary{}, {x, squash(squash(x))})))).arena_bytes, kBytes);
}

TEST_F(Arena, AReshapeIsNeitherAStepNorABlock) {
  const Plan& plan = plan_for(reshape(mix(reshape(mix(reshape(x))))));
  EXPECT_EQ(plan.steps.size(), 2);
  EXPECT_EQ(plan.arena_bytes, kBytes);
}

TEST_F(Arena, ProducersWriteStraightIntoNestedConcatenations) {
  const TensorId inner = net.add(Concat{0}, {mix(x), squash(x)});
  const Plan& plan = plan_for(net.add(Concat{0}, {mix(x), inner}));
  EXPECT_EQ(plan.steps.size(), 3);
  EXPECT_EQ(plan.arena_bytes, 0);
}

TEST_F(Arena, AViewKeepsItsParentFromBeingOverwritten) {
  const TensorId parent = mix(x);
  const TensorId view = reshape(parent);
  const TensorId later = reshape(mix(squash(parent)));
  EXPECT_EQ(plan_for(net.add(Binary{}, {view, later})).arena_bytes, 3 * kBytes);
}

TEST_F(Arena, AnInputIsNotOverwrittenThroughAView) {
  EXPECT_EQ(plan_for(mix(squash(reshape(x)))).arena_bytes, kBytes);
}

TEST_F(Arena, APieceIsNotOverwrittenWhileItIsBroadcast) {
  const TensorId row = squash(net.input(pattern({1, 16})));
  const TensorId whole = net.add(Concat{0}, {row, mix(x)});
  EXPECT_GT(plan_for(mix(net.add(Binary{}, {whole, row}))).arena_bytes, 2 * kBytes);
}

}  // namespace
}  // namespace plait::test
