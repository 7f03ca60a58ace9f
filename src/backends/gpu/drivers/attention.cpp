// The driver for attention.
//
// No program depends on the number of keys, which a decoder changes at every token.

#include "backends/gpu/attention_operands.h"
#include "backends/gpu/drivers/drivers.h"

namespace plait::gpu {
namespace {

constexpr size_t kQueryBytes = 28;  // of a Query in kernels/scores.cl

// See kernels/attention.cl.
struct AttentionTiling {
  int lines;
  int columns;
  int queries;
  int blocks = 1;

  constexpr int group() const { return lines * columns; }
  constexpr int64_t tile_queries() const { return int64_t{lines} * queries; }
  constexpr int64_t tile_keys() const { return int64_t{4} * columns; }
  constexpr int64_t tile_width() const { return int64_t{4} * columns * blocks; }

  size_t local_bytes() const {
    return (2 * tile_queries() + tile_keys()) * (columns + 1) * kVectorBytes +
           tile_queries() * (columns * sizeof(float) + kQueryBytes);
  }
};

// From the most queries to the fewest. The last two are for devices that allow none of the others.
constexpr std::array kAttentionTilings{AttentionTiling{8, 16, 4}, AttentionTiling{8, 16, 2},
                                       AttentionTiling{4, 16, 1}, AttentionTiling{4, 4, 1},
                                       AttentionTiling{1, 1, 1}};
constexpr int64_t kFewQueries = 4;
constexpr int kMostBlocks = 2;
constexpr int kJoiners = 16;

// The kernel's sums end up where its keys were.
static_assert(std::ranges::all_of(kAttentionTilings, [](const AttentionTiling& tiling) {
  return tiling.tile_queries() * kMostBlocks <= tiling.tile_keys();
}));

// On any device, in float32.
class TiledAttention {
 public:
  TiledAttention(const AttentionOperands& operands, const Job& job)
      : operands_(operands),
        tiling_(choose_tiling(job)),
        parts_(choose_parts(job.capabilities)),
        kernel_(job.kernel(variant_of(tiling_), "attention")) {}

  StepInfo info(const Job& job) const {
    StepInfo info = operands_.info(
        job, format("attention in tiles of {}x{}{}", tiling_.tile_queries(), tiling_.tile_keys(),
                    parts_ > 1 ? format(", {} parts", parts_) : ""));
    info.scratch_bytes = parts_ > 1 ? partial_bytes() + kVectorBytes : 0;
    return info;
  }

  void operator()(LaunchList& launches) const {
    const Region partial = launches.scratch(0, parts_ > 1 ? partial_bytes() : 0);
    operands_.launch(launches, kernel_, tiles(tiling_) * parts_, narrow(parts_), writing(partial));
    if (parts_ == 1) return;
    const int64_t results = operands_.queries() * sizes().width;
    operands_.launch(
        launches,
        {kernel_.build, "join_attention", std::min(kernel_.group, kJoiners), kernel_.group},
        results, narrow(results), narrow(parts_), reading(partial));
  }

 private:
  const Attention::Geometry& sizes() const { return operands_.sizes(); }
  size_t partial_bytes() const {
    return operands_.queries() * parts_ * (sizes().width + 2) * sizeof(float);
  }

  Variant variant_of(const AttentionTiling& tiling) const {
    Variant variant = operands_.variant("attention.cl", tiling.group());
    variant.definitions +=
        format(" -DLINES={} -DCOLUMNS={} -DQUERIES={} -DBLOCKS={} -DREGISTERS=168", tiling.lines,
               tiling.columns, tiling.queries, tiling.blocks);
    return variant;
  }

  // The work-groups of one part.
  int64_t tiles(const AttentionTiling& tiling) const {
    return operands_.tiles_of(tiling.tile_queries()) *
           divide_up(sizes().width, tiling.tile_width());
  }

  // Larger tiles read the keys fewer times, but must be well filled and leave no compute unit idle.
  bool suits(const AttentionTiling& tiling, const Capabilities& device) const {
    if (tiling.tile_queries() <= kFewQueries) return true;
    if (operands_.run() <= kFewQueries) return false;
    return tiling.queries <= 2 ||
           (operands_.run() >= tiling.tile_queries() && tiles(tiling) >= device.compute_units);
  }

  AttentionTiling choose_tiling(const Job& job) const {
    for (AttentionTiling tiling : kAttentionTilings) {
      if (sizes().width > tiling.tile_width()) tiling.blocks = kMostBlocks;
      if (suits(tiling, job.capabilities) &&
          job.capabilities.takes_group(tiling.group(), tiling.local_bytes()) &&
          job.compile_queue.fits(variant_of(tiling), job.context.disk)) {
        return tiling;
      }
    }
    fail(ErrorCode::unsupported, "the GPU has too little local memory for attention");
  }

  // Parts cost a second launch, which is worth about as much as a few tiles of keys. There are
  // never more of them for fewer keys, so scratch that was planned for a length does for any
  // shorter one.
  int64_t choose_parts(const Capabilities& device) const {
    constexpr int64_t kKeyTilesPerLaunch = 4;
    constexpr int64_t kGroupsToFillUnit = 4;
    constexpr int64_t kMostParts = 64;
    const int64_t key_tiles = divide_up(sizes().length, tiling_.tile_keys());
    if (key_tiles <= kKeyTilesPerLaunch) return 1;
    const int64_t to_fill = kGroupsToFillUnit * device.compute_units / tiles(tiling_);
    return std::clamp<int64_t>(to_fill, 1, std::min(key_tiles, kMostParts));
  }

  AttentionOperands operands_;
  AttentionTiling tiling_;
  int64_t parts_;
  Kernel kernel_;
};

// See kernels/matrix_attention.cl.
constexpr int64_t kFragment = 16;
constexpr int64_t kWarpKeys = 32;

// A run of very few queries would leave most of the device idle, as it is not cut into parts.
bool suits_matrix_units(const AttentionOperands& operands, const Capabilities& device) {
  constexpr int64_t kLongestRow = 128;
  const Attention::Geometry& sizes = operands.sizes();
  return device.has_warps && operands.has_narrow_chunks() && operands.run() > kFewQueries &&
         std::max(sizes.depth, sizes.width) <= kLongestRow;
}

std::unique_ptr<Step> matrix_attention(const AttentionOperands& operands, const Job& job) {
  const int64_t depth = round_up(operands.sizes().depth, kFragment);
  const int64_t width = round_up(operands.sizes().width, kFragment);
  const int64_t tiles = operands.tiles_of(kFragment);
  const auto pitch_of = [](int64_t row) { return row * sizeof(uint16_t) + kVectorBytes; };
  const auto pool_bytes = [&](int warps) {
    return warps * kWarpKeys * (pitch_of(depth) + pitch_of(width)) + kFragment * pitch_of(depth);
  };
  const bool has_room = tiles <= int64_t{2} * job.capabilities.compute_units &&
                        2 * pool_bytes(8) < job.capabilities.pooled_local_bytes;
  int warps = has_room && operands.sizes().length > 4 * kWarpKeys ? 8 : 4;
  if (pool_bytes(warps) + kFragment * kQueryBytes > job.capabilities.pooled_local_bytes) warps = 2;

  Variant variant = operands.variant("matrix_attention.cl", kWarp * warps);
  variant.shares = "matrices.cl scores.cl fragments.cl";
  variant.definitions +=
      format(" -DDEPTH={} -DWIDTH={}{}", depth, width, width > 64 ? " -DREGISTERS=255" : "");
  const AligningKernel kernels(job, variant, "matrix_attention", {true, false});
  return make_step(operands.info(job, format("attention on matrix units, {} warps", warps)),
                   [=, bytes = pool_bytes(warps)](LaunchList& launches) {
                     Kernel kernel = kernels({operands.are_aligned(launches)});
                     kernel.pool_bytes = bytes;
                     operands.launch(launches, kernel, tiles);
                   });
}

}  // namespace

Refusal refuse(const Attention& /*op*/, const Node& node) {
  const bool match = node.input(Attention::kKeys).dtype == node.input(Attention::kValues).dtype;
  return match ? Refusal{} : "needs keys and values of one type";
}

std::unique_ptr<Step> drive(const Attention& op, const Job& job) {
  const AttentionOperands operands(op, job);
  if (suits_matrix_units(operands, job.capabilities)) return matrix_attention(operands, job);
  const TiledAttention tiled(operands, job);
  return make_step(tiled.info(job), tiled);
}

}  // namespace plait::gpu
