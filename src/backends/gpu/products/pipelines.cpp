#include "backends/gpu/products/pipelines.h"

#include <cmath>

#include "base/arithmetic.h"

namespace plait::gpu {
namespace {

constexpr int64_t kRoundBytes = 128;  // of each row

constexpr std::array kPipelines{
    Pipeline{1, 1, 1, 1}, Pipeline{1, 2, 1, 1}, Pipeline{2, 2, 1, 1}, Pipeline{1, 2, 2, 1},
    Pipeline{1, 1, 2, 2}, Pipeline{1, 1, 4, 1}, Pipeline{2, 2, 2, 1}, Pipeline{1, 2, 4, 1},
    Pipeline{2, 2, 1, 2}, Pipeline{1, 2, 2, 2}, Pipeline{1, 3, 2, 1}, Pipeline{3, 1, 1, 2},
    Pipeline{3, 2, 1, 2}, Pipeline{2, 3, 2, 1}, Pipeline{2, 2, 2, 2}, Pipeline{2, 3, 1, 2},
    Pipeline{3, 3, 1, 2}, Pipeline{2, 3, 2, 2}, Pipeline{3, 2, 1, 4}, Pipeline{2, 4, 2, 2},
    Pipeline{2, 2, 4, 1}, Pipeline{4, 2, 1, 2}, Pipeline{4, 2, 2, 2}, Pipeline{4, 2, 2, 4},
};

// Every item brings as many chunks as every other.
static_assert(std::ranges::all_of(kPipelines, [](const Pipeline& it) {
  return 4 * it.down % it.columns == 0 && 4 * it.across % it.lines == 0;
}));

int64_t rounds_in(const Problem& problem) {
  const ConvGeometry& conv = problem.conv;
  return divide_up<int64_t>(conv.taps() * conv.input_channels * size_of(problem.dtype),
                            kRoundBytes);
}

// As many as leave room for the next layer's work-group beside it, or for a second of its own.
int stages_for(const Method& method, const Problem& problem, const Capabilities& device) {
  Pipeline deep = method.pipeline.value();
  const bool is_alone = pipelined_tiles(method, problem) * method.parts <= device.compute_units;
  for (const int stages : {6, 4}) {
    deep.stages = stages;
    if (deep.pool_bytes(stages) <= device.pooled_local_bytes / (is_alone ? 2 : 4)) return stages;
  }
  return 3;
}

bool is_worth_trying(const Method& method, const Problem& problem, const Capabilities& device) {
  constexpr int kLargestGroup = 256;
  constexpr int kMostShares = 16;
  const Pipeline& it = method.pipeline.value();
  const int shares = it.slices * method.parts;
  const int64_t groups = pipelined_tiles(method, problem) * method.parts;
  const int most_items = registers_for(it, problem) <= 128 ? 2 * kLargestGroup : kLargestGroup;
  return it.group() <= most_items && shares <= std::min<int64_t>(kMostShares, rounds_in(problem)) &&
         it.pool_bytes(pipelined_rounds(method, problem)) <= device.pooled_local_bytes &&
         (method.parts == 1 || groups <= int64_t{3} * device.compute_units);
}

// In nanoseconds, from timings of the layers of seven networks on an H100. On another card only the
// proportions count.
struct Costs {
  double row;      // of 128 bytes, through the cache
  double round;    // of one warp. The next three are for each of its products of fragments, its
  double product;  // fragments, and its loads from a window.
  double fragment;
  double window;
  double alone;  // how much longer a warp takes that has a scheduler to itself
  double share;  // of a sum, through local memory
  double result;
  double wave;
  double cluster;
  double remote;  // more for a share, if it is another work-group's
};

constexpr Costs kMatrixCosts{0.95, 80, 8.3, 4.8, 30, 1.1, 0.052, 0.42, 376, 1205, 0.074};
constexpr Costs kPlainCosts{0.95, 80, 200, 70, 30, 1.3, 0.052, 0.42, 376, 1205, 0.074};

// How many work-groups a compute unit gets, and in how many turns it can hold the most.
struct Residency {
  double mean;
  double most;
  double waves;
};

Residency residency_of(const Method& method, const Problem& problem, const Capabilities& device) {
  constexpr int64_t kRegisters = 65536;
  const Pipeline& it = method.pipeline.value();
  const int64_t groups = pipelined_tiles(method, problem) * method.parts;
  // A cluster lies within one part of the chip, and so large ones leave some units over.
  const int64_t units = device.compute_units - (method.parts > 2 ? device.compute_units / 11 : 0);
  const int64_t room = std::min<int64_t>(
      device.pooled_local_bytes / it.pool_bytes(pipelined_rounds(method, problem)),
      kRegisters / (int64_t{registers_for(it, problem)} * it.group()));
  const int64_t most = divide_up(groups, units);
  return {static_cast<double>(groups) / device.compute_units, static_cast<double>(most),
          static_cast<double>(divide_up(most, std::max<int64_t>(room, 1)))};
}

}  // namespace

size_t Pipeline::pool_bytes(int64_t rounds) const {
  const int64_t operands =
      std::min<int64_t>(stages, rounds) * (tile_pixels() + tile_channels()) * kRoundBytes;
  return slices * std::max<size_t>(operands, tile_pixels() * (tile_channels() + 8) * sizeof(float));
}

std::string Pipeline::definitions() const {
  return format(" -DDOWN={} -DACROSS={} -DLINES={} -DCOLUMNS={} -DSLICES={} -DSTAGES={}", down,
                across, lines, columns, slices, stages);
}

int registers_for(const Pipeline& pipeline, const Problem& problem) {
  const bool has_more = problem.family == Family::pipelined || problem.dtype == DType::i8;
  const int fragments = pipeline.down * pipeline.across + (has_more ? 2 : 0);
  return fragments <= 4 ? 128 : fragments <= 8 ? 168 : 255;
}

int64_t pipelined_tiles(const Method& method, const Problem& problem) {
  return divide_up(problem.conv.output_pixels(), method.pipeline.value().tile_pixels()) *
         divide_up(problem.conv.output_channels, method.pipeline.value().tile_channels());
}

int64_t pipelined_rounds(const Method& method, const Problem& problem) {
  return divide_up(rounds_in(problem), int64_t{method.pipeline.value().slices} * method.parts);
}

double estimate_pipelined(const Method& method, const Problem& problem,
                          const Capabilities& device) {
  const Costs& cost = problem.family == Family::pipelined ? kPlainCosts : kMatrixCosts;
  const Pipeline& it = method.pipeline.value();
  const Residency residency = residency_of(method, problem, device);
  const auto rounds = static_cast<double>(pipelined_rounds(method, problem));
  const auto edges = static_cast<double>(it.tile_pixels() + it.tile_channels());
  const auto area = static_cast<double>(it.tile_pixels() * it.tile_channels());
  const double warps = static_cast<double>(it.group()) / kWarp;

  const double loads = edges / (16.0 * it.lines * it.columns);
  const double warp = rounds * (cost.round + cost.product * it.down * it.across +
                                cost.fragment * (it.down + it.across) +
                                (problem.conv.taps() > 1 ? cost.window : 0) * loads);
  // Whichever is the tightest: the cache, a compute unit's four schedulers, or one warp's own pace.
  const double sums =
      std::hypot(cost.row * edges * it.slices * rounds * residency.mean,
                 warp * residency.most * warps / 4, cost.alone * warp * residency.waves);
  const double shares = area * it.slices * residency.most;
  const double meeting =
      method.parts > 1 ? cost.cluster * residency.waves + cost.remote * shares : 0;
  return sums + cost.share * shares + meeting +
         residency.waves * (cost.wave + cost.result * area / method.parts / warps);
}

std::vector<Method> pipelined_methods(const Problem& problem, const Capabilities& device) {
  constexpr size_t kMostMethods = 16;
  std::vector<std::pair<double, Method>> priced;
  for (Pipeline pipeline : kPipelines) {
    for (pipeline.slices = 1; pipeline.slices <= 8; pipeline.slices *= 2) {
      for (int parts = 1; parts <= device.largest_cluster; parts *= 2) {
        Method method{.parts = parts, .pipeline = pipeline};
        method.pipeline->stages = stages_for(method, problem, device);
        if (is_worth_trying(method, problem, device))
          priced.emplace_back(estimate_pipelined(method, problem, device), method);
      }
    }
  }
  std::ranges::stable_sort(priced, {}, &std::pair<double, Method>::first);
  std::vector<Method> methods;
  for (size_t i = 0; i < std::min(priced.size(), kMostMethods); ++i)
    methods.push_back(priced[i].second);
  return methods;
}

}  // namespace plait::gpu
