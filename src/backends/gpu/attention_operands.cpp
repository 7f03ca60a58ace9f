#include "backends/gpu/attention_operands.h"

#include "backends/gpu/views.h"

namespace plait::gpu {
namespace {

static_assert(kBias == index_of(Attention::Mask::Kind::bias) &&
              kKeeps == index_of(Attention::Mask::Kind::keeps) &&
              kHides == index_of(Attention::Mask::Kind::hides));
static_assert(kZeroMaskedRows == index_of(Attention::Zeroes::masked_rows) &&
              kZeroNanWeights == index_of(Attention::Zeroes::nan_weights));
static_assert(std::extent_v<decltype(AttentionTerms::masks)> == Attention::kMostMasks);

// How many heads in a row read one matrix of an operand.
int64_t heads_sharing(const HeadMatrices& matrices) {
  int64_t heads = 1;
  for (size_t axis = matrices.heads.size(); axis-- > 0;) {
    if (matrices.heads[axis] > 1 && matrices.head_strides[axis] != 0) break;
    heads *= matrices.heads[axis];
  }
  return heads;
}

}  // namespace

AttentionOperands::AttentionOperands(const Attention& op, const Job& job)
    : sizes_(op.geometry(job.node())),
      y_(job.checked_output()),
      specializes_(job.capabilities.builds_to_fit) {
  const Node node = job.node();
  int64_t heads_in_run = sizes_.heads();
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (!node.has_input(i)) continue;
    const Placed at = placed_operand(job.graph, job.group, i).value();
    operands_[i] = {{at.matrices, i == Attention::kValues ? sizes_.width : sizes_.depth,
                     job.graph.tensors[at.tensor].dtype, at.first},
                    job.tensor(at.tensor)};
    // With one key count and one position too, a run's queries see one unbroken span of keys.
    if (i != Attention::kQueries && i < Attention::kFirstMask)
      heads_in_run = std::gcd(heads_in_run, heads_sharing(at.matrices));
  }
  const Placed result = placed_result(job.graph, job.group).value();
  results_ = {result.matrices, sizes_.width, y_.tensor->dtype, result.first};
  terms_ = terms_for(op, node, heads_in_run);
}

AttentionTerms AttentionOperands::terms_for(const Attention& op, const Node& node,
                                            int64_t heads_in_run) const {
  const auto index_type = [&](size_t i) { return node.has_input(i) ? type_of(node.input(i)) : -1; };
  // A product that is about to shrink must not overflow first, nor a query that is about to grow.
  const bool shrinks = std::abs(sizes_.scale) <= 1;
  AttentionTerms terms{.rows = narrow(sizes_.rows),
                       .run = narrow(heads_in_run * sizes_.rows),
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

AttentionTerms AttentionOperands::terms_in(const LaunchList& launches) const {
  AttentionTerms terms = terms_;
  terms.queries = operands_[Attention::kQueries].layout_in(launches);
  terms.keys = operands_[Attention::kKeys].layout_in(launches);
  terms.values = operands_[Attention::kValues].layout_in(launches);
  terms.results = results_.layout_of(y_, launches);
  return terms;
}

bool AttentionOperands::has_narrow_chunks() const {
  const DType dtype = operands_[Attention::kQueries].dtype();
  return is_16_bit_float(dtype) && results_.layout().column_stride == 1 &&
         std::ranges::all_of(matrices(), [&](const MatrixOperand& operand) {
           return operand.dtype() == dtype && operand.has_runs_of(kVectorBytes / size_of(dtype));
         });
}

bool AttentionOperands::are_aligned(const LaunchList& launches) const {
  return std::ranges::all_of(matrices(), [&](const MatrixOperand& operand) {
    return launches.is_aligned(operand.input, kVectorBytes);
  });
}

StepInfo AttentionOperands::info(const Job& job, std::string kernel) const {
  StepInfo info = job.info(std::move(kernel));
  info.writes_with_pitch = false;
  info.multiply_adds = sizes_.multiply_adds();
  return info;
}

Variant AttentionOperands::variant(std::string_view file, int group) const {
  Variant variant{
      .file = file,
      .team = group,
      .shares = "matrices.cl scores.cl",
      .definitions = type_definition("X_TYPE", operands_[Attention::kQueries].dtype()) +
                     type_definition("OTHER_TYPE", operands_[Attention::kKeys].dtype()) +
                     type_definition("Y_TYPE", results_.dtype()),
      .group = group};
  if (!specializes_) return variant;
  int rank = std::max(results_.layout().batch.rank, 1);
  for (const MatrixOperand& operand : operands_) rank = std::max(rank, operand.layout().batch.rank);
  variant.definitions += format(" -DBATCH_RANK={}", rank);
  const auto& [first, second, third] = terms_.masks;
  variant.shapes = list_definition(
      "FEATURES", std::array{int{terms_.cap > 0}, int{terms_.count_type >= 0},
                             int{terms_.position_type >= 0}, first.kind, second.kind, third.kind});
  return variant;
}

}  // namespace plait::gpu
