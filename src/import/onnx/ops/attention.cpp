// Attention and rotary embeddings.

#include "import/onnx/ops/attention.h"

#include "import/onnx/ops/products.h"
#include "import/onnx/quantization/encodings.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

constexpr double kMaskedOut = -std::numeric_limits<double>::infinity();

// From [batch, tokens, heads * size] to [batch, heads, tokens, size].
Value split_into_heads(Value x, int64_t heads) {
  expect(heads > 0, "has {} heads", heads);
  const Value shape = joined({sliced(shape_of(x), 0, 0, 2), x.list({heads}),
                              length_of(x, 2) / static_cast<double>(heads)});
  return transposed(reshaped(x, shape), {0, 2, 1, 3});
}

// [queries, keys], or one for each of the `starts`: how far each key lies after each query.
Value key_distances(Value queries, Value keys, Value starts) {
  return counting(length_of(keys, 2)) - (unsqueezed(counting(length_of(queries, 2)), {1}) + starts);
}

Value for_each_batch(Value vector) { return reshaped(vector, Integers{-1, 1, 1, 1}); }

class StandardAttention {
 public:
  explicit StandardAttention(Context& op)
      : op_(op),
        has_merged_heads_(op.input(kQueries).known_rank() == 3),
        queries_(in_heads(kQueries, "q_num_heads")),
        keys_(after_past(in_heads(kKeys, "kv_num_heads"), kPastKeys)),
        values_(after_past(in_heads(kValues, "kv_num_heads"), kPastValues)),
        draft_(queries_, keys_, values_, op.real("scale", 0)) {
    op.ignore({"softmax_precision"});  // it is never below float32
    draft_.op.cap = op.real("softcap", 0);
    draft_.op.zeroes = Attention::Zeroes::masked_rows;
    draft_.op.groups_heads = true;
    draft_.add_mask(mask());
    add_position_limits();
  }

  void translate() {
    const Value y = draft_.emitted();
    op_.give(has_merged_heads_ ? with_heads_merged(y) : y);
    op_.give(keys_, 1);
    op_.give(values_, 2);
    const int64_t stage = op_.integer("qk_matmul_output_mode", 0);
    expect(stage >= 0 && stage <= 3, "its qk_matmul_output_mode is {}", stage);
    if (op_.wants(3)) op_.give(scores_at(stage), 3);
  }

 private:
  enum Input : uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kKeyCounts };

  Value in_heads(Input i, std::string_view heads) {
    op_.ignore({heads});
    return has_merged_heads_ ? split_into_heads(op_.input(i), op_.integer(heads)) : op_.input(i);
  }

  Value after_past(Value x, Input past) {
    return op_.optional_input(past) ? joined({op_.input(past), x}, 2) : x;
  }

  // From opset 24, the keys beyond a mask's end are masked out.
  Value mask() const {
    const Value given = op_.optional_input(kMask);
    return given && op_.opset() >= 24 ? covering_keys(given, keys_) : given;
  }

  std::optional<int32_t> window(std::string_view side) const {
    const int64_t size = op_.integer(side, -1);
    return size >= 0 ? std::optional(saturated<int32_t>(static_cast<double>(size))) : std::nullopt;
  }

  void add_position_limits() {
    draft_.op.back = window("left_window_size");
    draft_.op.ahead = window("right_window_size");
    if (op_.flag("is_causal")) draft_.op.ahead = 0;
    Value first = op_.optional_input(kPastKeys) ? length_of(op_.input(kPastKeys), 2) : Value();
    if (op_.optional_input(kKeyCounts)) {
      const Value counts = reshaped(op_.input(kKeyCounts), Integers{-1, 1});
      draft_.inputs[Attention::kKeyCounts] = counts;
      first = counts - length_of(queries_, 2);
    }
    if (draft_.op.back || draft_.op.ahead) draft_.inputs[Attention::kPositions] = first;
  }

  // The last output shows the scores on their way, so for it they have to be spelt out.
  Value scores_at(int64_t stage) const {
    const Value heads = length_of(queries_, 1);
    const Value keys = gathered(keys_, counting(heads) / (heads / length_of(keys_, 1)), 1);
    Value scores = emit(BatchMatMul{.transpose_b = true}, {queries_, keys});
    const Value depth = cast(squeezed(length_of(queries_, -1), {0}), scores.dtype());
    scores =
        draft_.op.scale ? scores * *draft_.op.scale : scores * unary(Unary::Kind::rsqrt, depth);
    const float cap = draft_.op.cap;
    if (stage >= 1 && cap > 0) scores = unary(Unary::Kind::tanh, scores / cap) * cap;
    if (stage >= 2) scores = masked(scores);
    if (stage < 3) return scores;
    const Value is_blind = equal(reduced(Reduce::Kind::max, scores, {-1}), scores.like(kMaskedOut));
    return where(is_blind, scores.like(0), emit(Softmax{}, {scores}));
  }

  Value masked(Value scores) const {
    const auto allow = [&](Value keys) { scores = where(keys, scores, scores.like(kMaskedOut)); };
    const auto& [op, inputs] = draft_;
    if (!op.masks.empty()) {
      const Value mask = inputs.back();
      if (mask.dtype() == DType::boolean) allow(mask);
      if (mask.dtype() != DType::boolean) scores = scores + cast(mask, scores.dtype());
    }
    if (const Value counts = inputs[Attention::kKeyCounts]) {
      allow(less(counting(length_of(keys_, 2)), for_each_batch(counts)));
    }
    const Value first = inputs[Attention::kPositions];
    const Value distances =
        key_distances(queries_, keys_, first ? for_each_batch(first) : scores.index(0));
    if (op.ahead) allow(less_equal(distances, distances.index(*op.ahead)));
    if (op.back) allow(less_equal(distances.index(-*op.back), distances));
    return scores;
  }

  Context& op_;
  bool has_merged_heads_;
  Value queries_;
  Value keys_;
  Value values_;
  AttentionDraft draft_;
};

void attention(Context& op) { StandardAttention(op).translate(); }

// Where each batch's keys end. With twice as many numbers, the second half is where they start.
// With 3 * batches + 2, the rest are running sums that say nothing new.
Value allowed_by_bounds(Value bounds, Value keys) {
  const Value batches = length_of(keys, 0);
  const Value count = length_of(bounds, 0);
  const Value has_starts = cast(equal(count, batches * 2), DType::i64);
  const Value used = where(equal(count, batches * 3 + 2), batches, count);
  const Value rows =
      reshaped(sliced(bounds, 0, bounds.list({0}), used), joined({has_starts + 1, batches}));
  const Value ends = gathered(rows, rows.index(0));
  const Value starts = gathered(rows, has_starts) * has_starts;
  const Value positions = counting(length_of(keys, 2));
  return minimum(less_equal(for_each_batch(starts), positions),
                 less(positions, for_each_batch(ends)));
}

// Those bounds, or a 1 for each key that counts: [batch, keys] or [batch, queries, keys].
Value allowed_by_mask(Value mask, Value keys) {
  const size_t rank = mask.known_rank();
  expect_supported(rank >= 1 && rank <= 3, "has a mask of {} dimensions", rank);
  if (rank == 1) return allowed_by_bounds(cast(mask, DType::i64), keys);
  return unsqueezed(less(mask.like(0), mask), rank == 2 ? Integers{1, 2} : Integers{1});
}

// A query sees the past, and the new keys up to its own position. As in ONNX Runtime, the last one
// sees all keys, even if they outnumber the queries.
Value allowed_by_causality(Value queries, Value keys, Value past_length) {
  const Value distances = key_distances(queries, keys, past_length);
  const Value count = length_of(queries, 2);
  const Value is_last = unsqueezed(equal(counting(count) + 1, count), {1});
  return maximum(less_equal(distances, distances.like(0)), is_last);
}

// What ONNX Runtime's two operators share, once the past has joined the keys and values.
Value attended(Context& op, const Values& heads, Value past, Value mask, Value extra_bias) {
  const Value queries = heads[0];
  const Value keys = heads[1];
  AttentionDraft draft(queries, keys, heads[2], op.real("scale", 0));
  const float masked_out = op.real("mask_filter_value", -10000);
  if (mask) {
    draft.add_mask(where(allowed_by_mask(mask, keys), queries.like(0), queries.like(masked_out)));
  }
  if (op.flag("unidirectional")) {
    draft.add_mask(allowed_by_causality(queries, keys, past ? length_of(past, -2) : keys.index(0)));
  }
  draft.add_mask(extra_bias);
  return with_heads_merged(draft.emitted());
}

// For the operators that project x themselves, and keep the past keys and values in one tensor.
void attend_to_projections(Context& op, const Values& projections, Value past, Value mask,
                           Value extra_bias = {}) {
  expect_supported(!op.flag("do_rotary") && !op.flag("past_present_share_buffer"),
                   "rotates, or shares its cache");
  Values heads;
  for (int64_t i = 0; i < 3; ++i) {
    heads.push_back(split_into_heads(projections[i], op.integer("num_heads")));
    if (past && i > 0) heads[i] = joined({gathered(past, past.index(i - 1)), heads[i]}, 2);
  }
  op.give(attended(op, heads, past, mask, extra_bias));
  if (op.wants(1)) op.give(joined({unsqueezed(heads[1], {0}), unsqueezed(heads[2], {0})}), 1);
}

void projecting_attention(Context& op) {
  enum Input : uint8_t { kX, kWeights, kBias, kMask, kPast, kScoreBias };
  const Integers sizes = op.integers("qkv_hidden_sizes");
  const auto thirds = [&](Value all) {
    if (!all) return Values(3);
    return emit_all(Cut{}, {all, all.list({-1}), sizes.empty() ? Value() : all.list(sizes)},
                    std::vector(3, all.dtype()));
  };
  const Values weights = thirds(op.input(kWeights));
  const Values biases = thirds(op.optional_input(kBias));
  Values projections;
  for (size_t i = 0; i < 3; ++i)
    projections.push_back(matrix_product(op.input(kX), weights[i], false, biases[i]));
  attend_to_projections(op, projections, op.optional_input(kPast), op.optional_input(kMask),
                        op.optional_input(kScoreBias));
}

// Only the projection is in 8 bits.
void quantized_attention(Context& op) {
  enum Input : uint8_t {
    kX,
    kWeights,
    kBias,
    kScale,
    kWeightScales,
    kMask,
    kZeroPoint,
    kWeightZeroPoints,
    kPast
  };
  expect_supported(is_single(op.input(kScale)), "its input has more than one scale");
  const Value x = dequantized(op.input(kX), {op.input(kScale), op.optional_input(kZeroPoint)});
  const Value weights = dequantized(
      op.input(kWeights), {op.input(kWeightScales), op.optional_input(kWeightZeroPoints), 1});
  const Value all = matrix_product(x, weights, false, op.input(kBias));
  attend_to_projections(op, equal_parts(all, -1, 3), op.optional_input(kPast),
                        op.optional_input(kMask));
}

void multi_head_attention(Context& op) {
  enum Input : uint8_t { kQueries, kKeys, kValues, kBias, kMask, kScoreBias, kPastKeys };
  expect_supported(op.optional_input(kKeys) && op.optional_input(kValues),
                   "has packed queries, keys and values");
  const Value bias = op.optional_input(kBias);
  const Value width = length_of(op.input(kQueries), 2);
  Values heads;
  for (const size_t i : {kQueries, kKeys, kValues}) {
    Value x = op.input(i);
    // Keys and values that are in heads already come from a cache, and have had their bias.
    if (x.known_rank() != 4) {
      const Value begin = width * static_cast<double>(i);
      if (bias) x = x + sliced(bias, 0, begin, begin + length_of(x, 2));
      x = split_into_heads(x, op.integer("num_heads"));
    }
    const Value past = i > 0 ? op.optional_input(kPastKeys + i - 1) : Value();
    heads.push_back(past ? joined({past, x}, 2) : x);
  }
  op.give(attended(op, heads, op.optional_input(kPastKeys), op.optional_input(kMask),
                   op.optional_input(kScoreBias)));
  for (const size_t i : {kKeys, kValues}) op.give(heads[i], i);
}

// Turns pairs of the first elements of each head. The tables are [batch, tokens, pairs].
Value rotated(Context& op, Value x, Value cosines, Value sines) {
  const int64_t turned = op.integer("rotary_embedding_dim", 0);
  const Value pairs = turned > 0 ? x.list({turned / 2}) : length_of(x, -1) / 2;
  // The reshape refuses a table of any other width.
  const auto table = [&](Value given) {
    const Value shape = joined({length_of(given, 0), x.list({1}), length_of(given, 1), pairs});
    return reshaped(cast(given, DType::f32), shape);
  };
  const Rotary rotary{op.flag("interleaved")};
  return cast(emit(rotary, {cast(x, DType::f32), table(cosines), table(sines)}), x.dtype());
}

void rotary_embedding(Context& op) {
  const Value x = op.input();
  const Value positions = op.optional_input(3);
  const auto table = [&](size_t i) {
    return positions ? gathered(op.input(i), positions) : op.input(i);
  };
  const int64_t heads = op.integer("num_heads", 0);
  if (x.known_rank() != 3) return op.give(rotated(op, x, table(1), table(2)));
  op.give(with_heads_merged(rotated(op, split_into_heads(x, heads), table(1), table(2))));
}

constexpr Translator kAttention[] = {
    {"Attention", attention},
    {"RotaryEmbedding", rotary_embedding},
    {"Attention", projecting_attention, kMicrosoft},
    {"MultiHeadAttention", multi_head_attention, kMicrosoft},
    {"QAttention", quantized_attention, kMicrosoft},
};

}  // namespace

Value with_heads_merged(Value x) {
  return reshaped(transposed(x, {0, 2, 1, 3}), Integers{0, 0, -1});
}

Value covering_keys(Value mask, Value keys) {
  const Value zeros = filled(rank_of(mask) * 2 + -1, mask.index(0));
  return emit(Pad{}, {mask, joined({zeros, length_of(keys, 2) - length_of(mask, -1)}),
                      mask.like(mask.dtype() == DType::boolean ? 0 : kMaskedOut)});
}

AttentionDraft::AttentionDraft(Value queries, Value keys, Value values, float scale)
    : inputs{queries, keys, values, Value(), Value()} {
  if (scale != 0) op.scale = scale;
}

void AttentionDraft::add_mask(Value mask) {
  if (!mask) return;
  const bool is_boolean = mask.dtype() == DType::boolean;
  using Kind = Attention::Mask::Kind;
  op.masks.push_back({is_boolean ? Kind::keeps : Kind::bias, static_cast<float>(kMaskedOut)});
  inputs.push_back(is_boolean ? mask : cast(mask, DType::f32));
}

Value AttentionDraft::emitted() const {
  Values operands = inputs;
  for (Value& each : std::span(operands).first(Attention::kKeyCounts))
    each = cast(each, DType::f32);
  return cast(emit(op, operands), inputs[0].dtype());
}

Translators attention_translators() { return kAttention; }

}  // namespace plait::onnx
