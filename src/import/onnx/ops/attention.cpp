// Attention and rotary embeddings, as the products and the softmax that they are made of.

#include "import/onnx/ops/products.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

constexpr double kMaskedOut = -std::numeric_limits<double>::infinity();

// From [batch, tokens, heads * size] to [batch, heads, tokens, size], and back.
Value split_into_heads(Value x, int64_t heads) {
  expect(heads > 0, "has {} heads", heads);
  const Value shape = joined({sliced(shape_of(x), 0, 0, 2), x.list({heads}),
                              length_of(x, 2) / static_cast<double>(heads)});
  return transposed(reshaped(x, shape), {0, 2, 1, 3});
}
Value with_heads_merged(Value x) {
  return reshaped(transposed(x, {0, 2, 1, 3}), Integers{0, 0, -1});
}

// A scale of zero stands for the usual one.
Value attention_scores(Value queries, Value keys, float scale) {
  const Value products = emit(BatchMatMul{.transpose_b = true}, {queries, keys});
  if (scale != 0) return products * scale;
  return products *
         unary(Unary::Kind::rsqrt, cast(squeezed(length_of(queries, -1), {0}), products.dtype()));
}

// [queries, keys], or one for each of the `starts`: how far each key lies after each query.
Value key_distances(Value queries, Value keys, Value starts) {
  return counting(length_of(keys, 2)) - (unsqueezed(counting(length_of(queries, 2)), {1}) + starts);
}

Value for_each_batch(Value vector) { return reshaped(vector, Integers{-1, 1, 1, 1}); }

// What is added to the scores before the softmax. It is left out until something is added to it.
class ScoreBias {
 public:
  explicit ScoreBias(Value model) : model_(model) {}

  void add(Value term) { sum_ = sum_ && term ? sum_ + term : term ? term : sum_; }
  void allow(Value is_allowed, double otherwise = kMaskedOut) {
    add(where(is_allowed, model_.like(0), model_.like(otherwise)));
  }
  Value sum() const { return sum_; }
  Value added_to(Value scores) const { return sum_ ? scores + sum_ : scores; }

 private:
  Value model_;
  Value sum_;
};

class StandardAttention {
 public:
  explicit StandardAttention(Context& op)
      : op_(op),
        has_merged_heads_(op.input(kQueries).known_rank() == 3),
        queries_(in_heads(kQueries, "q_num_heads")),
        keys_(after_past(in_heads(kKeys, "kv_num_heads"), kPastKeys)),
        values_(after_past(in_heads(kValues, "kv_num_heads"), kPastValues)),
        bias_(queries_) {
    op.ignore({"softmax_precision"});  // it is never below float32
    add_mask();
    add_position_limits();
  }

  void translate() {
    const Value scores =
        attention_scores(queries_, for_each_query_head(keys_), op_.real("scale", 0));
    const float cap = op_.real("softcap", 0);
    const Value capped = cap > 0 ? unary(Unary::Kind::tanh, scores / cap) * cap : scores;
    // A query that may see no key gives zeros. Its bias is mended, which keeps the scores' path
    // plain.
    const Value is_blind =
        may_blind_ ? equal(reduced(Reduce::Kind::max, bias_.sum(), {-1}), scores.like(kMaskedOut))
                   : Value();
    const auto unless_blind = [&](Value x) { return is_blind ? where(is_blind, x.like(0), x) : x; };
    const Value weights =
        emit(Softmax{}, {bias_.sum() ? capped + unless_blind(bias_.sum()) : capped});
    const Value y = unless_blind(emit(BatchMatMul{}, {weights, for_each_query_head(values_)}));
    op_.give(has_merged_heads_ ? with_heads_merged(y) : y);
    op_.give(keys_, 1);
    op_.give(values_, 2);
    const int64_t stage = op_.integer("qk_matmul_output_mode", 0);
    expect(stage >= 0 && stage <= 3, "its qk_matmul_output_mode is {}", stage);
    if (op_.wants(3))
      op_.give(std::array{scores, capped, bias_.added_to(capped), unless_blind(weights)}[stage], 3);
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

  // A hint will do: were it wrong, the product would refuse the shapes.
  bool has_heads_in_pairs() const {
    if (has_merged_heads_) return op_.integer("q_num_heads") == op_.integer("kv_num_heads");
    const Shape& queries = op_.input(kQueries).tensor().shape;
    const Shape& keys = op_.input(kKeys).tensor().shape;
    return queries.size() == 4 && keys.size() == 4 && queries[1] > 1 && queries[1] == keys[1];
  }

  Value for_each_query_head(Value x) const {
    if (has_heads_in_pairs()) return x;
    const Value heads = length_of(queries_, 1);
    return gathered(x, counting(heads) / (heads / length_of(x, 1)), 1);
  }

  void add_mask() {
    Value mask = op_.optional_input(kMask);
    if (!mask) return;
    may_blind_ = true;
    const bool is_boolean = mask.dtype() == DType::boolean;
    if (op_.opset() >= 24) mask = lengthened(mask, mask.like(is_boolean ? 0 : kMaskedOut));
    is_boolean ? bias_.allow(mask) : bias_.add(cast(mask, queries_.dtype()));
  }

  // The keys beyond a mask's end are masked out.
  Value lengthened(Value mask, Value filler) const {
    const Value zeros = filled(rank_of(mask) * 2 + -1, mask.index(0));
    return emit(Pad{}, {mask, joined({zeros, length_of(keys_, 2) - length_of(mask, -1)}), filler});
  }

  void add_position_limits() {
    const Value past = op_.optional_input(kPastKeys);
    Value starts = past ? length_of(past, 2) : queries_.index(0);
    if (op_.optional_input(kKeyCounts)) {
      const Value counts = for_each_batch(op_.input(kKeyCounts));
      bias_.allow(less(counting(length_of(keys_, 2)), counts));
      starts = counts - length_of(queries_, 2);
      may_blind_ = true;
    }
    const int64_t back = op_.integer("left_window_size", -1);
    const int64_t window_ahead = op_.integer("right_window_size", -1);
    const int64_t ahead = op_.flag("is_causal") ? 0 : window_ahead;
    if (back < 0 && ahead < 0) return;
    const Value distances = key_distances(queries_, keys_, starts);
    if (ahead >= 0) bias_.allow(less_equal(distances, distances.index(ahead)));
    if (back >= 0) bias_.allow(less_equal(distances.index(-back), distances));
    may_blind_ |= back >= 0;
  }

  Context& op_;
  bool has_merged_heads_;
  Value queries_;
  Value keys_;
  Value values_;
  ScoreBias bias_;
  bool may_blind_ = false;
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
  ScoreBias bias(queries);
  const float masked_out = op.real("mask_filter_value", -10000);
  if (mask) bias.allow(allowed_by_mask(mask, keys), masked_out);
  if (op.flag("unidirectional")) {
    bias.allow(allowed_by_causality(queries, keys, past ? length_of(past, -2) : keys.index(0)));
  }
  bias.add(extra_bias);
  const Value weights =
      emit(Softmax{}, {bias.added_to(attention_scores(queries, keys, op.real("scale", 0)))});
  return with_heads_merged(emit(BatchMatMul{}, {weights, heads[2]}));
}

// It projects x itself, and keeps the past keys and values in one tensor.
void projecting_attention(Context& op) {
  enum Input : uint8_t { kX, kWeights, kBias, kMask, kPast, kScoreBias };
  expect_supported(!op.flag("do_rotary") && !op.flag("past_present_share_buffer"),
                   "rotates, or shares its cache");
  const Integers sizes = op.integers("qkv_hidden_sizes");
  const auto thirds = [&](Value all) {
    if (!all) return Values(3);
    return emit_all(Cut{}, {all, all.list({-1}), sizes.empty() ? Value() : all.list(sizes)},
                    std::vector(3, all.dtype()));
  };
  const Values weights = thirds(op.input(kWeights));
  const Values biases = thirds(op.optional_input(kBias));
  const Value past = op.optional_input(kPast);
  Values heads;
  for (int64_t i = 0; i < 3; ++i) {
    heads.push_back(split_into_heads(matrix_product(op.input(kX), weights[i], false, biases[i]),
                                     op.integer("num_heads")));
    if (past && i > 0) heads[i] = joined({gathered(past, past.index(i - 1)), heads[i]}, 2);
  }
  op.give(attended(op, heads, past, op.optional_input(kMask), op.optional_input(kScoreBias)));
  if (op.wants(1)) op.give(joined({unsqueezed(heads[1], {0}), unsqueezed(heads[2], {0})}), 1);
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
  const bool pairs_neighbours = op.flag("interleaved");
  const int64_t turned = op.integer("rotary_embedding_dim", 0);
  const Value part = turned > 0 ? sliced(x, -1, 0, turned) : x;
  const Values pair = pairs_neighbours
                          ? equal_parts(reshaped(part, Integers{0, 0, 0, -1, 2}), -1, 2)
                          : equal_parts(part, -1, 2);
  const Integers added = pairs_neighbours ? Integers{1, 4} : Integers{1};
  const Value cos = unsqueezed(cosines, added);
  const Value sin = unsqueezed(sines, added);
  Value y = joined({pair[0] * cos - pair[1] * sin, pair[0] * sin + pair[1] * cos}, -1);
  if (pairs_neighbours) y = reshaped(y, Integers{0, 0, 0, -1});
  return turned > 0 ? joined({y, sliced(x, -1, turned)}, -1) : y;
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
};

}  // namespace

Translators attention_translators() { return kAttention; }

}  // namespace plait::onnx
