// Whether a convolution gains from Winograd's method, in which form, and in what blocks.

#include <cmath>
#include <numeric>

#include "backends/cpu/drivers/tiling.h"
#include "backends/cpu/drivers/winograd.h"
#include "backends/cpu/selection/kernel_choice.h"

namespace plait::cpu {
namespace {

// A longer filter would need too much scratch for each tile.
constexpr int64_t kMostPieces = 16;

// Rounding errors grow with the root of a sum's length, and interpolation magnifies them. This
// keeps them to a few millionths of the largest output.
bool is_accurate(const WinogradPlan& plan) {
  constexpr float kMostGrowth = 200;
  const float growth = plan.form().height.error_growth * plan.form().width.error_growth;
  return growth * std::sqrt(static_cast<float>(plan.depth())) <= kMostGrowth;
}

// What weights cost, in cycles for each run. Those beyond the cache are fetched every time. They
// are charged about four times that, for the memory and the start-up time that they take.
int64_t weight_cycles(int64_t bytes) {
  const int64_t resident = std::min(bytes, 2 * kResidentWeightBytes);
  return resident / 8 + (bytes - resident) / 2;
}

// In the units of `product_cycles`, for one thread.
int64_t winograd_cycles(const WinogradPlan& plan) {
  constexpr int64_t kPatchCycles = 100;  // to place and to judge it
  constexpr int64_t kCallCycles = 8;     // in the product kernel, for one vector and piece
  const int64_t transform_cycles = plan.form().height.points > 1 ? 3 : 2;  // a vector at one point
  const int64_t inputs = plan.pieces() * plan.padded_inputs() / plan.layout.lanes();
  const int64_t outputs = divide_up(plan.conv().output_channels, plan.layout.lanes());
  const int64_t products =
      (plan.tiles() + 2) * outputs * (plan.depth() + plan.pieces() * kCallCycles) / 2;
  return plan.points() * (products + plan.tiles() * (inputs + outputs) * transform_cycles) +
         plan.tiles() * plan.pieces() * kPatchCycles;
}

// A block's transforms should stay in the second-level cache. But every block passes over all the
// weights, so it grows with them to pay for the trip.
int64_t blocks_for_cache(const WinogradPlan& plan) {
  constexpr int64_t kLeastBytes = 256 << 10;
  constexpr int64_t kMostBytes = 1 << 20;
  constexpr int64_t kFewestTiles = 24;
  const int64_t channels =
      plan.pieces() * plan.padded_inputs() + plan.panels_together() * plan.widest_panel();
  const int64_t budget = std::clamp(plan.weight_bytes(), kLeastBytes, kMostBytes);
  return divide_up(plan.tiles(), std::max(budget / (plan.points() * channels * 4), kFewestTiles));
}

// By what a thread must fetch. By points, each transform passes to another core and is later taken
// back, nothing is computed meanwhile, and the threads meet twice more.
bool gains_by_points(const WinogradPlan& plan, int64_t workers) {
  constexpr int64_t kMeetingBytes = 32 << 10;
  const int64_t channels = plan.pieces() * plan.padded_inputs() + plan.conv().output_channels;
  const int64_t transforms = plan.points() * plan.tiles() * channels * 4;
  const int64_t fetched = (plan.weight_bytes() + 2 * transforms) / workers + 2 * kMeetingBytes;
  return workers > 2 && 7 * fetched < 4 * plan.weight_bytes() / plan.panel_groups;
}

// Each thread should see only its share of whichever is larger, the weights or the tiles.
void cut_into_tasks(WinogradPlan& plan, int threads) {
  const int64_t workers = std::min<int64_t>(task_count(winograd_cycles(plan), threads), threads);
  const auto panels = static_cast<int64_t>(plan.layout.panels().size());
  const bool weights_dominate = plan.conv().output_channels > plan.tiles();
  plan.parallel = workers > 1;
  plan.panel_groups = weights_dominate ? std::gcd(panels, workers) : 1;
  plan.by_points = gains_by_points(plan, workers);
  const int64_t blocks = round_up(blocks_for_cache(plan), workers / plan.panel_groups);
  plan.blocks = plan.by_points ? std::min(plan.tiles(), workers) : std::min(plan.strips(), blocks);
  // With few strips each, one more would keep the other threads waiting longer than a part of one.
  constexpr int64_t kFewStrips = 4;
  plan.has_whole_strips =
      !plan.by_points && (workers <= 2 || plan.strips() >= kFewStrips * plan.blocks);
}

bool is_candidate(const Job& job) {
  const Node node = job.node();
  const ConvGeometry conv = job.conv();
  return node.input().dtype == DType::f32 && node.input(1).is_constant() && conv.groups == 1 &&
         conv.taps() > 1 && conv.height.stride == 1 && conv.width.stride == 1 &&
         conv.multiply_adds() > 0 && node.input().elements() > 0;
}

// Pieces gain no more than a form that is made for the filter, and round worse.
std::vector<WinogradPlan> usable_plans(const WeightLayout& layout) {
  std::vector<WinogradPlan> plans;
  for (int index = 0; index < kWinogradFormCount; ++index) {
    for (const bool is_turned : {false, true}) {
      if (is_turned && kWinogradForms[index].height.points > 1) continue;
      const WinogradPlan plan{index, is_turned, layout};
      if (plan.pieces() <= kMostPieces && is_accurate(plan)) plans.push_back(plan);
    }
  }
  const auto misfits = [](const WinogradPlan& plan) {
    return plan.down.form.taps != plan.down.window.size ||
           plan.across.form.taps != plan.across.window.size;
  };
  if (!std::ranges::all_of(plans, misfits)) std::erase_if(plans, misfits);
  return plans;
}

}  // namespace

std::optional<WinogradPlan> plan_winograd(const Job& job) {
  if (!job.may_use_winograd || !is_candidate(job)) return std::nullopt;
  const ConvGeometry conv = job.conv();
  const WeightLayout layout = WeightLayout::dense(Blocking::none(conv), job.node().input(1),
                                                  job.products(conv.output_channels));
  const KernelChoice choice = KernelChoice::of(job, conv);
  const WeightLayout direct = WeightLayout::dense(Blocking::none(conv), job.node().input(1),
                                                  choice.kernels, choice.gathered);
  // The estimates are rough, so a near tie goes to the direct product.
  int64_t least =
      product_cycles(direct) / 8 * 7 + weight_cycles(static_cast<int64_t>(direct.bytes()));
  std::optional<WinogradPlan> best;
  for (const WinogradPlan& plan : usable_plans(layout)) {
    const int64_t cycles = winograd_cycles(plan) + weight_cycles(plan.weight_bytes());
    if (cycles >= least) continue;
    least = cycles;
    best = plan;
  }
  if (best) cut_into_tasks(*best, job.context.threads);
  return best;
}

}  // namespace plait::cpu
