// The drivers for attention, rotary embedding and appending to a cache.
//
// No program depends on the number of keys, which a decoder changes at every token.

#include <numeric>

#include "backends/gpu/drivers/drivers.h"
#include "backends/gpu/matrix_operand.h"

namespace plait::gpu {
namespace {

static_assert(kBias == index_of(Attention::Mask::Kind::bias) &&
              kKeeps == index_of(Attention::Mask::Kind::keeps) &&
              kHides == index_of(Attention::Mask::Kind::hides));
static_assert(kZeroMaskedRows == index_of(Attention::Zeroes::masked_rows) &&
              kZeroNanWeights == index_of(Attention::Zeroes::nan_weights));
static_assert(std::extent_v<decltype(AttentionTerms::masks)> == Attention::kMostMasks);

// See kernels/attention.cl.
struct AttentionTiling {
  int lines;
  int columns;
  int queries;
  int blocks = 1;
  bool reads_float16 = false;

  constexpr int group() const { return lines * columns; }
  constexpr int64_t tile_queries() const { return int64_t{lines} * queries; }
  constexpr int64_t tile_keys() const { return int64_t{4} * columns; }
  constexpr int64_t tile_width() const { return int64_t{4} * columns * blocks; }

  size_t local_bytes() const {
    constexpr size_t kQueryBytes = 24;
    return (2 * tile_queries() + tile_keys()) * (columns + 1) * kVectorBytes +
           tile_queries() * (columns * sizeof(float) + kQueryBytes);
  }

  Variant variant() const {
    return {
        .file = "attention.cl",
        .team = group(),
        .shares = "matrices.cl scores.cl",
        .definitions = format(" -DLINES={} -DCOLUMNS={} -DQUERIES={} -DBLOCKS={} -DHALF_CACHE={:d}",
                              lines, columns, queries, blocks, reads_float16),
        .group = group()};
  }
};

// From the most queries to the fewest. The last two are for devices that allow none of the others.
constexpr std::array kAttentionTilings{AttentionTiling{8, 16, 4}, AttentionTiling{8, 16, 2},
                                       AttentionTiling{4, 16, 1}, AttentionTiling{4, 4, 1},
                                       AttentionTiling{1, 1, 1}};
constexpr int64_t kFewQueries = 4;
constexpr int kMostBlocks = 2;

// The kernel's sums end up where its keys were.
static_assert(std::ranges::all_of(kAttentionTilings, [](const AttentionTiling& tiling) {
  return tiling.tile_queries() * kMostBlocks <= tiling.tile_keys();
}));

// How many heads in a row read one matrix of an operand.
int64_t heads_sharing(const HeadMatrices& matrices) {
  int64_t heads = 1;
  for (size_t axis = matrices.heads.size(); axis-- > 0;) {
    if (matrices.heads[axis] > 1 && matrices.head_strides[axis] != 0) break;
    heads *= matrices.heads[axis];
  }
  return heads;
}

class AttentionLaunches {
 public:
  AttentionLaunches(const Attention& op, const Job& job)
      : sizes_(op.geometry(job.node())), y_(job.output()) {
    const Node node = job.node();
    int64_t heads_in_run = sizes_.heads();
    for (size_t i = 0; i < node.input_count(); ++i) {
      if (!node.has_input(i)) continue;
      const HeadMatrices matrices = op.matrices(node, sizes_.batch, i);
      operands_[i] = {job.input(i), matrices,
                      i == Attention::kValues ? sizes_.width : sizes_.depth};
      // With one key count and one position too, a run's queries see one unbroken span of keys.
      if (i != Attention::kQueries && i < Attention::kFirstMask)
        heads_in_run = std::gcd(heads_in_run, heads_sharing(matrices));
    }
    run_ = heads_in_run * sizes_.rows;
    terms_ = terms_for(op, node);
    tiling_ = choose_tiling(job);
    parts_ = choose_parts(job.capabilities);
    kernel_ = job.kernel(tiling_.variant(), "attention");
  }

  StepInfo info(const Job& job) const {
    StepInfo info =
        job.info(format("attention in tiles of {}x{}{}", tiling_.tile_queries(),
                        tiling_.tile_keys(), parts_ > 1 ? format(", {} parts", parts_) : ""));
    info.multiply_adds = sizes_.multiply_adds();
    info.scratch_bytes = parts_ > 1 ? partial_bytes() + kVectorBytes : 0;
    return info;
  }

  void operator()(LaunchList& launches) const {
    AttentionTerms terms = terms_;
    terms.queries = operands_[Attention::kQueries].layout_in(launches);
    terms.keys = operands_[Attention::kKeys].layout_in(launches);
    terms.values = operands_[Attention::kValues].layout_in(launches);
    const auto launch = [&](const Kernel& kernel, int64_t results, const auto&... first) {
      const auto add = [&](const auto&... operand) {
        launches.add(kernel, results, first..., terms, operand.input()..., y_);
      };
      std::apply(add, operands_);
    };
    const Region partial = launches.scratch(0, parts_ > 1 ? partial_bytes() : 0);
    launch(kernel_, tiles(tiling_) * parts_, narrow(parts_), writing(partial));
    if (parts_ == 1) return;
    const int64_t results = y_.tensor->elements();
    launch({kernel_.program, "join_attention", 1, kernel_.group}, results, narrow(results),
           narrow(parts_), reading(partial));
  }

 private:
  int64_t queries() const { return sizes_.heads() * sizes_.rows; }
  size_t partial_bytes() const { return queries() * parts_ * (sizes_.width + 2) * sizeof(float); }

  // The work-groups of one part.
  int64_t tiles(const AttentionTiling& tiling) const {
    return queries() / run_ * divide_up(run_, tiling.tile_queries()) *
           divide_up(sizes_.width, tiling.tile_width());
  }

  AttentionTerms terms_for(const Attention& op, const Node& node) const {
    const auto index_type = [&](size_t i) {
      return node.has_input(i) ? type_of(node.input(i)) : -1;
    };
    // A product that is about to shrink must not overflow first, nor a query that is about to grow.
    const bool shrinks = std::abs(sizes_.scale) <= 1;
    AttentionTerms terms{.rows = narrow(sizes_.rows),
                         .run = narrow(run_),
                         .depth = narrow(sizes_.depth),
                         .length = narrow(sizes_.length),
                         .width = narrow(sizes_.width),
                         .scale_before = shrinks ? sizes_.scale : 1,
                         .scale_after = shrinks ? 1 : sizes_.scale,
                         .cap = op.cap,
                         .back = op.back.value_or(-1),
                         .ahead = op.ahead.value_or(-1),
                         .zeroes = narrow(index_of(op.zeroes)),
                         .count_type = index_type(Attention::kKeyCounts),
                         .position_type = index_type(Attention::kPositions),
                         .counts = operands_[Attention::kKeyCounts].layout(),
                         .positions = operands_[Attention::kPositions].layout()};
    for (MaskTerms& mask : terms.masks) mask.kind = kNoMask;
    for (size_t i = 0; i < op.masks.size(); ++i) {
      terms.masks[i] = {narrow(index_of(op.masks[i].kind)), op.masks[i].fill,
                        operands_[Attention::kFirstMask + i].layout()};
    }
    return terms;
  }

  // Larger tiles read the keys fewer times, but must be well filled and leave no compute unit idle.
  bool suits(const AttentionTiling& tiling, const Capabilities& device) const {
    if (tiling.tile_queries() <= kFewQueries) return true;
    if (run_ <= kFewQueries) return false;
    return tiling.queries <= 2 ||
           (run_ >= tiling.tile_queries() && tiles(tiling) >= device.compute_units);
  }

  AttentionTiling choose_tiling(const Job& job) const {
    for (AttentionTiling tiling : kAttentionTilings) {
      tiling.reads_float16 = job.node().input(Attention::kKeys).dtype == DType::f16;
      if (sizes_.width > tiling.tile_width()) tiling.blocks = kMostBlocks;
      if (suits(tiling, job.capabilities) &&
          job.capabilities.takes_group(tiling.group(), tiling.local_bytes()) &&
          job.compile_queue.fits(tiling.variant(), job.context.disk)) {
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
    const int64_t key_tiles = divide_up(sizes_.length, tiling_.tile_keys());
    if (key_tiles <= kKeyTilesPerLaunch) return 1;
    const int64_t to_fill = kGroupsToFillUnit * device.compute_units / tiles(tiling_);
    return std::clamp<int64_t>(to_fill, 1, std::min(key_tiles, kMostParts));
  }

  Attention::Geometry sizes_;
  std::array<MatrixOperand, Attention::kFirstMask + Attention::kMostMasks> operands_;
  Output y_;
  int64_t run_ = 0;  // the queries of the heads that share keys and values
  AttentionTerms terms_{};
  AttentionTiling tiling_{};
  int64_t parts_ = 1;
  Kernel kernel_;
};

}  // namespace

Refusal refuse(const Attention& /*op*/, const Node& node) {
  const bool match = node.input(Attention::kKeys).dtype == node.input(Attention::kValues).dtype;
  return match ? Refusal{} : "needs keys and values of one type";
}

Refusal refuse(const Append& /*op*/, const Node& node) {
  return node.input().dtype == DType::bf16 ? "has no bfloat16 kernel" : Refusal{};
}

// Where the output has taken the input's place, only the new rows are written.
std::unique_ptr<Step> drive(const Append& /*op*/, const Job& job) {
  const Node node = job.node();
  const Shape& cache = node.output().shape;
  const Appending terms{narrow(node.input(Append::kRows).shape[1]),
                        narrow(cache[1]),
                        narrow(cache[3]),
                        narrow(cache[2]),
                        int{node.input(Append::kStarts).elements() > 1},
                        type_of(node.output())};
  const Failure failure{
      format("{}: the tokens do not fit in a cache of {}", job.operation(), cache[2])};
  StepInfo info =
      job.operation().updates_in_place() ? job.overwriting_info("append") : job.info("append");
  info.writes_with_pitch = false;
  return make_step(std::move(info),
                   [=, lengthen = job.kernel({"append.cl"}, "lengthen"),
                    append = job.kernel({"append.cl"}, "append"), x = job.input(Append::kCache),
                    rows = job.input(Append::kRows), starts = job.input(Append::kStarts),
                    y = job.output()](LaunchList& launches) {
                     const Region to = launches.region_of(y);
                     const int64_t heads = product(node.output().shape, 0, 2);
                     const auto pairs = [](const Tensor& tensor) {
                       return static_cast<int64_t>(tensor.bytes() / 2);
                     };
                     if (launches.region_of(x).start != to.start) {
                       launches.add(lengthen, pairs(node.output()), narrow(pairs(node.output())), x,
                                    narrow(pairs(node.input()) / heads),
                                    narrow(pairs(node.output()) / heads), writing(to));
                     }
                     const int count = narrow(node.input(Append::kRows).elements());
                     launches.add(append, count, count, rows, type_of(node.input(Append::kStarts)),
                                  starts, terms, failure, writing(to));
                   });
}

std::unique_ptr<Step> drive(const Attention& op, const Job& job) {
  const AttentionLaunches launches(op, job);
  return make_step(launches.info(job), launches);
}

std::unique_ptr<Step> drive(const Rotary& op, const Job& job) {
  const Node node = job.node();
  const HeadMatrices angles = Rotary::angles(node);
  const int64_t pairs = node.input(Rotary::kCosines).shape.back();
  const int64_t items = product(angles.heads) * (node.output().shape.back() - pairs);
  return kernel_step(job.overwriting_info("rotary"), job.kernel({"rotary.cl"}, "rotary"), items,
                     job.input(Rotary::kX), job.input(Rotary::kCosines), job.input(Rotary::kSines),
                     walk_of(angles.heads, angles.head_strides), narrow(pairs), int{op.interleaved},
                     job.output());
}

}  // namespace plait::gpu
