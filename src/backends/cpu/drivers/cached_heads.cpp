#include "backends/cpu/drivers/cached_heads.h"

#include <numeric>

namespace plait::cpu {

CachedHeads::CachedHeads(const FusedAttention& attention, const Graph& graph,
                         const Kernels& kernels)
    : it_(attention),
      graph_(graph),
      op_(*graph.operations[it_.operations[0]].as<Attention>()),
      kernels_(kernels),
      queries_(graph, it_.inputs[Attention::kQueries].tensor, it_.rotary, kernels),
      heads_(it_.sizes.heads()) {
  for (const StoredMatrices& input : std::span(it_.inputs).subspan(Attention::kKeys)) {
    if (input.tensor != kAbsent) heads_ = std::gcd(heads_, input.heads_sharing());
  }
}

CachedRows CachedHeads::rows_of(const Frame& frame, size_t input, int64_t head) const {
  const StoredMatrices& all = it_.inputs[input];
  const DType dtype = graph_.tensors[all.tensor].dtype;
  return {frame.data(all.tensor) + all.row_at(head) * size_of(dtype), all.stored.row_stride,
          dtype == DType::f16};
}

CachedHeads::Run CachedHeads::run_at(const Frame& frame, int64_t index) const {
  const int64_t head = index * heads_;
  return {frame,
          head,
          it_.index_or(graph_, frame, Attention::kPositions, head, 0),
          it_.index_or(graph_, frame, Attention::kKeyCounts, head, it_.sizes.length),
          rows_of(frame, Attention::kKeys, head),
          rows_of(frame, Attention::kValues, head)};
}

void CachedHeads::take_query(const Run& run, int64_t line, float* to) const {
  const int64_t start =
      it_.inputs[Attention::kQueries].row_at(run.first_head + line % heads_, line / heads_);
  kernels_.scale_row(queries_.at(run.frame, start, to), it_.early_scale(), to, it_.sizes.depth);
}

float* CachedHeads::result(const Run& run, int64_t line) const {
  return run.frame.data<float>(it_.output.tensor) +
         it_.output.row_at(run.first_head + line % heads_, line / heads_);
}

// Weighted values overflow sooner than their mean does, and a tile multiplies by zero what only its
// other lines see. So a result that is not finite may be wrong, and is computed again.
void CachedHeads::finish(const Run& run, int64_t line, float sum, float* room) const {
  float* const values = result(run, line);
  kernels_.scale_row(values, 1 / sum, values, it_.sizes.width);
  if (!std::isfinite(kernels_.largest_size(values, 1, 0, it_.sizes.width)))
    attend_plainly(run, line, room);
}

void CachedHeads::attend_plainly(const Run& run, int64_t line, float* query) const {
  take_query(run, line, query);
  const auto score = [&](int64_t key) {
    double product = 0;
    for (int64_t i = 0; i < it_.sizes.depth; ++i) product += double{query[i]} * run.keys.at(key, i);
    product *= it_.late_scale();
    return static_cast<float>(op_.cap > 0 ? op_.cap * std::tanh(product / op_.cap) : product);
  };
  const auto [begin, end] = visible(run, line);
  float top = kMaskedOut;
  bool is_masked_out = true;
  for (int64_t key = begin; key < end; ++key) {
    const float own = score(key);
    top = std::max(top, own);
    is_masked_out &= own == kMaskedOut;
  }
  const std::span values(result(run, line), it_.sizes.width);
  std::ranges::fill(values, 0.0F);
  if (is_masked_out && op_.zeroes == Attention::Zeroes::masked_rows) return;
  double sum = 0;
  for (int64_t key = begin; key < end; ++key) sum += std::exp(double{score(key)} - top);
  const bool vanish = std::isnan(sum) && op_.zeroes == Attention::Zeroes::nan_weights;
  for (int64_t key = begin; key < end; ++key) {
    const auto weight = static_cast<float>(vanish ? 0 : std::exp(double{score(key)} - top) / sum);
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] += weight * run.values.at(key, i);
  }
}

}  // namespace plait::cpu
