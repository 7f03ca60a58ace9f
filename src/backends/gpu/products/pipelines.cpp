#include "backends/gpu/products/pipelines.h"

#include <cmath>

#include "base/arithmetic.h"

namespace plait::gpu {
namespace {

constexpr int64_t kRoundBytes = 128;  // of each row

constexpr std::array kPipelines{
    Pipeline{1, 1, 1, 1}, Pipeline{1, 2, 1, 1}, Pipeline{1, 1, 2, 1}, Pipeline{2, 2, 1, 1},
    Pipeline{1, 2, 2, 1}, Pipeline{1, 1, 2, 2}, Pipeline{1, 1, 4, 1}, Pipeline{2, 2, 2, 1},
    Pipeline{1, 2, 4, 1}, Pipeline{2, 2, 1, 2}, Pipeline{1, 2, 2, 2}, Pipeline{1, 3, 2, 1},
    Pipeline{3, 1, 1, 2}, Pipeline{3, 2, 1, 2}, Pipeline{1, 3, 4, 1}, Pipeline{2, 3, 2, 1},
    Pipeline{2, 2, 2, 2}, Pipeline{1, 2, 4, 2}, Pipeline{2, 3, 2, 2}, Pipeline{1, 3, 4, 2},
    Pipeline{2, 2, 2, 4}, Pipeline{2, 4, 2, 2}, Pipeline{2, 2, 4, 2}, Pipeline{4, 2, 2, 2},
    Pipeline{2, 2, 4, 1}, Pipeline{4, 2, 2, 4},
};

// Every item brings as many chunks as every other.
static_assert(std::ranges::all_of(kPipelines, [](const Pipeline& it) {
  return 4 * it.down % it.columns == 0 && 4 * it.across % it.lines == 0;
}));

int64_t rounds_in(const Problem& problem) {
  const ConvGeometry& conv = problem.conv;
  return divide_up<int64_t>(conv.taps() * conv.input_channels * size_of(problem.dtype), kRoundBytes);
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

double estimate_pipelined(const Method& method, const Problem& problem, const Capabilities& device) {
  const Pipeline& it = method.pipeline.value();
  const bool is_plain = problem.family == Family::pipelined;
  const double rounds = pipelined_rounds(method, problem);
  const double all = pipelined_tiles(method, problem) * method.parts;
  const double groups = std::ceil(all / device.compute_units);
  const double area = it.tile_pixels() * it.tile_channels();
  const double bytes = (it.tile_pixels() + it.tile_channels()) * 128.0 * it.slices * rounds;
  const double warps = it.group() / 32;
  const double fragments = it.down * it.across;
  const double load = std::max(groups * bytes / 60, all / device.compute_units * bytes / 36);
  const double per_warp = is_plain ? 170 * fragments + 50 * (it.down + it.across) : 18 * fragments + 20 * (it.down + it.across);
  const double math = rounds * per_warp * std::max(1.3, groups * warps / 4);
  const double latency = rounds * 150 * std::ceil(groups * it.pool_bytes(rounds) / device.pooled_local_bytes);
  const double finish = groups * area * (0.05 * it.slices + 0.05 / method.parts) + 40 * area / 4 / it.group() / method.parts;
  return std::sqrt(load * load + math * math + latency * latency) + finish + (method.parts > 1 ? 700 : 0);
}

std::vector<Method> pipelined_methods(const Problem& problem, const Capabilities& device) {
  const size_t kMostMethods = getenv("X_MOST") ? atoi(getenv("X_MOST")) : 16;  // EXPERIMENT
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
