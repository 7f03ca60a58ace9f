#include "backends/cpu/drivers/query_panel.h"

namespace plait::cpu {
namespace {

float* first_row_in(const StoredMatrices& operand, const QueryPanel::Rows& rows) {
  return rows.frame.data<float>(operand.tensor) + operand.row_at(rows.head, rows.first);
}

PanelRows layout_of(const StoredMatrices& operand, const QueryPanel::Rows& rows, int64_t length) {
  return {std::ssize(rows.visible), operand.stored.row_stride, length,
          operand.stored.column_stride};
}

}  // namespace

std::optional<QueryPanel> QueryPanel::of(const FusedAttention& attention, const Attention& op,
                                         const Kernels& kernels) {
  const auto is_bias = [](const Attention::Mask& mask) {
    return mask.kind == Attention::Mask::Kind::bias;
  };
  const auto has_whole_rows = [&](size_t input) {
    return attention.inputs[input].stored.column_stride == 1;
  };
  if (!std::ranges::all_of(op.masks, is_bias) || !has_whole_rows(Attention::kKeys) ||
      !has_whole_rows(Attention::kValues)) {
    return std::nullopt;
  }
  return QueryPanel(attention, op, kernels);
}

int64_t QueryPanel::scratch_floats() const {
  const int64_t rows =
      it_.sizes.depth + 4 + result_rows() + kTileKeys * (1 + std::ssize(op_.masks));
  return round_up<int64_t>(rows * lanes_, kAlignment / sizeof(float));
}

QueryPanel::Room QueryPanel::room_in(float* scratch) const {
  float* const softmax = scratch + it_.sizes.depth * lanes_;
  float* const results = softmax + 4 * lanes_;
  float* const scores = results + result_rows() * lanes_;
  return {scratch, softmax, reinterpret_cast<int32_t*>(softmax + 2 * lanes_),
          results, scores,  scores + kTileKeys * lanes_};
}

bool QueryPanel::attend(const Rows& rows, float* scratch) const {
  if (rows.seen.begin >= rows.seen.end) return false;
  const Room room = room_in(scratch);
  const StoredMatrices& queries = it_.inputs[Attention::kQueries];
  kernels_.cache->open_panel(layout_of(queries, rows, it_.sizes.depth), first_row_in(queries, rows),
                             it_.early_scale(), room.queries);
  take_up_keys(rows, room);
  return kernels_.cache->close_panel(layout_of(it_.output, rows, it_.sizes.width), room.results,
                                     room.softmax + lanes_, first_row_in(it_.output, rows));
}

// Returns the keys that every row sees. Only a window makes the rows differ.
QueryPanel::Span QueryPanel::list_spans(const Rows& rows, int32_t* spans) const {
  Span seen_by_all = rows.seen;
  for (size_t lane = 0; (op_.back || op_.ahead) && lane < lanes_; ++lane) {
    const auto [begin, end] = rows.visible[std::min(lane, rows.visible.size() - 1)];
    spans[lane] = static_cast<int32_t>(begin);
    spans[lanes_ + lane] = static_cast<int32_t>(end);
    seen_by_all = {std::max(seen_by_all.begin, begin), std::min(seen_by_all.end, end)};
  }
  return seen_by_all;
}

// For `count` keys, whose terms start at `first`.
KeyBias QueryPanel::bias_for(const Rows& rows, size_t mask, const float* first, int64_t count,
                             float* tile) const {
  const PanelRows layout = layout_of(it_.inputs[Attention::kFirstMask + mask], rows, count);
  if (layout.stride == 0) return {first, layout.step, true};
  kernels_.cache->open_panel(layout, first, 1, tile);
  return {tile, lanes_, false};
}

void QueryPanel::take_up_keys(const Rows& rows, const Room& room) const {
  const Span seen_by_all = list_spans(rows, room.spans);
  const std::span masks(it_.inputs.end() - std::ssize(op_.masks), it_.inputs.end());
  std::array<const float*, Attention::kMostMasks> terms;
  for (size_t i = 0; i < masks.size(); ++i) terms[i] = first_row_in(masks[i], rows);
  std::array<KeyBias, Attention::kMostMasks> biases;
  QueryPanelArgs args{
      .queries = room.queries,
      .depth = it_.sizes.depth,
      .key_stride = rows.keys.stride,
      .value_stride = rows.values.stride,
      .width = it_.sizes.width,
      .scale = it_.late_scale(),
      .cap = op_.cap,
      .scores = room.scores,
      .softmax = room.softmax,
      .results = room.results,
      .vectors = static_cast<int>(divide_up<int64_t>(std::ssize(rows.visible), kernels_.lanes)),
      .biases = biases.data(),
      .bias_count = std::ssize(masks)};
  for (int64_t key = rows.seen.begin; key < rows.seen.end; key += kTileKeys) {
    const int64_t count = std::min<int64_t>(kTileKeys, rows.seen.end - key);
    for (size_t i = 0; i < masks.size(); ++i) {
      biases[i] = bias_for(rows, i, terms[i] + key * masks[i].stored.column_stride, count,
                           room.biases + i * kTileKeys * lanes_);
    }
    args.keys = rows.keys.data + key * args.key_stride;
    args.values = rows.values.data + key * args.value_stride;
    args.first = static_cast<int32_t>(key);
    args.count = static_cast<int32_t>(count);
    args.spans = key < seen_by_all.begin || key + count > seen_by_all.end ? room.spans : nullptr;
    args.starts = key == rows.seen.begin;
    kernels_.cache->attend_panel(args);
  }
}

}  // namespace plait::cpu
