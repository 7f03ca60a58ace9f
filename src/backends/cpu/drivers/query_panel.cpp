#include "backends/cpu/drivers/query_panel.h"

#include <cmath>
#include <cstring>

#include "backends/cpu/drivers/planes.h"
#include "backends/cpu/job.h"

namespace plait::cpu {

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
  const Room room = room_in(scratch);
  fetch_rows(rows, Attention::kQueries, {rows.first, rows.first + std::ssize(rows.visible)},
             it_.sizes.depth);
  take_up_keys(rows, room, open(rows, room));
  return close(rows, room);
}

const float* QueryPanel::first_of(const Rows& rows, size_t input, int64_t row) const {
  const StoredMatrices& operand = it_.inputs[input];
  return rows.frame.data<float>(operand.tensor) + operand.row_at(rows.head, row);
}

// A head's rows lie far apart, so the processor does not fetch them ahead by itself.
void QueryPanel::fetch_rows(const Rows& rows, size_t input, Span which, int64_t length) const {
  constexpr int64_t kLineFloats = 16;
  const HeadMatrices& stored = it_.inputs[input].stored;
  if (stored.column_stride != 1) return;
  const float* const first = first_of(rows, input);
  for (int64_t row = which.begin; row < which.end; ++row) {
    for (int64_t i = 0; i < length; i += kLineFloats) {
      __builtin_prefetch(first + row * stored.row_stride + i);
    }
  }
}

// Each column of the operand becomes a row of the panel. Lanes beyond the queries get zeros.
void QueryPanel::take_columns(const Rows& rows, size_t input, const float* from, int64_t columns,
                              float* to) const {
  const HeadMatrices& stored = it_.inputs[input].stored;
  const int64_t count = std::ssize(rows.visible);
  if (count < lanes_) std::memset(to, 0, columns * lanes_ * sizeof(float));
  copy_floats({columns, stored.column_stride, lanes_}, {count, stored.row_stride, 1}, to, from);
}

// Returns the keys that every row sees.
QueryPanel::Span QueryPanel::open(const Rows& rows, const Room& room) const {
  const int64_t depth = it_.sizes.depth;
  take_columns(rows, Attention::kQueries, first_of(rows, Attention::kQueries, rows.first), depth,
               room.queries);
  kernels_.scale_row(room.queries, it_.early_scale(), room.queries, depth * lanes_);
  std::memset(room.softmax, 0, (room.scores - room.softmax) * sizeof(float));
  std::fill_n(room.softmax, lanes_, kMaskedOut);
  Span seen_by_all = rows.seen;
  for (int64_t lane = 0; const auto [begin, end] : rows.visible) {
    room.spans[lane] = static_cast<int32_t>(begin);
    room.spans[lanes_ + lane++] = static_cast<int32_t>(end);
    seen_by_all = {std::max(seen_by_all.begin, begin), std::min(seen_by_all.end, end)};
  }
  return seen_by_all;
}

void QueryPanel::take_up_keys(const Rows& rows, const Room& room, Span seen_by_all) const {
  std::array<KeyBias, Attention::kMostMasks> biases;
  QueryPanelArgs args{
      .queries = room.queries,
      .depth = it_.sizes.depth,
      .key_stride = it_.inputs[Attention::kKeys].stored.row_stride,
      .value_stride = it_.inputs[Attention::kValues].stored.row_stride,
      .width = it_.sizes.width,
      .scale = it_.late_scale(),
      .cap = op_.cap,
      .scores = room.scores,
      .softmax = room.softmax,
      .results = room.results,
      .vectors = static_cast<int>(divide_up<int64_t>(std::ssize(rows.visible), kernels_.lanes)),
      .biases = biases.data(),
      .bias_count = std::ssize(op_.masks)};
  const float* const keys = first_of(rows, Attention::kKeys);
  const float* const values = first_of(rows, Attention::kValues);
  for (int64_t key = rows.seen.begin; key < rows.seen.end; key += kTileKeys) {
    const int64_t count = std::min<int64_t>(kTileKeys, rows.seen.end - key);
    if (rows.first == 0) {
      fetch_rows(rows, Attention::kKeys, {key, key + count}, args.depth);
      fetch_rows(rows, Attention::kValues, {key, key + count}, args.width);
    }
    for (size_t i = 0; i < op_.masks.size(); ++i) {
      const size_t input = Attention::kFirstMask + i;
      const HeadMatrices& mask = it_.inputs[input].stored;
      biases[i] = {first_of(rows, input, rows.first) + key * mask.column_stride, mask.column_stride,
                   true};
      if (mask.row_stride == 0) continue;
      float* const tile = room.biases + i * kTileKeys * lanes_;
      take_columns(rows, input, biases[i].data, count, tile);
      biases[i] = {tile, lanes_, false};
    }
    args.keys = keys + key * args.key_stride;
    args.values = values + key * args.value_stride;
    args.first = static_cast<int32_t>(key);
    args.count = static_cast<int32_t>(count);
    args.spans = key < seen_by_all.begin || key + count > seen_by_all.end ? room.spans : nullptr;
    kernels_.cache->attend_panel(args);
  }
}

bool QueryPanel::close(const Rows& rows, const Room& room) const {
  const int64_t count = std::ssize(rows.visible);
  const int64_t width = it_.sizes.width;
  float* const factors = room.softmax + lanes_;
  for (int64_t lane = 0; lane < lanes_; ++lane)
    factors[lane] = lane < count ? 1 / factors[lane] : 0;
  kernels_.f32.binary({BinaryKind::multiply,
                       {room.results, lanes_},
                       {factors},
                       0,
                       limits_for({}),
                       width,
                       lanes_,
                       room.results});
  if (!std::isfinite(kernels_.largest_size(room.results, 1, 0, width * lanes_))) return false;
  const StoredMatrices& output = it_.output;
  copy_floats({count, 1, output.stored.row_stride}, {width, lanes_, 1},
              rows.frame.data<float>(output.tensor) + output.row_at(rows.head, rows.first),
              room.results);
  return true;
}

}  // namespace plait::cpu
