// ONNX Runtime's operators for the layers of a decoder: attention over a cache, and rotation.

#include "import/onnx/ops/attention.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// [batch, tokens], for tokens that follow each other from each of the `starts`.
Value positions_from(Value starts, Value tokens) {
  return reshaped(cast(starts, DType::i64), Integers{-1, 1}) + counting(squeezed(tokens, {0}));
}

// Each position's row of a table, with an axis for the heads.
Value rows_at(Value table, Value positions, int64_t head_axis) {
  return unsqueezed(emit(Gather{}, {table, positions}), {head_axis});
}

class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(Context& op)
      : op_(op),
        tokens_(length_of(op.input(kQueries), 1)),
        counts_(reshaped(op.input(kLastPositions), Integers{-1, 1}) + 1),
        // A first prompt that is padded has more tokens than count.
        starts_(maximum(counts_ - cast(tokens_, counts_.dtype()), counts_.like(0))) {
    expect_supported(op.integer("smooth_softmax", 0) != 1 && !op.flag("qk_output") &&
                         !op.flag("sliding_window_cache"),
                     "smooths its softmax, gives its scores, or evicts from its cache");
    expect_supported(
        op.text("k_quant_type", "NONE") == "NONE" && op.text("v_quant_type", "NONE") == "NONE",
        "quantizes its cache");
    op.ignore({"kv_cache_bit_width", "rotary_interleaved", "qk_norm_epsilon", "q_norm_epsilon",
               "k_norm_epsilon"});
  }

  void translate() {
    Values heads = in_heads();
    heads[kQueries] = normalized(heads[kQueries], kQueryNorm, "q_norm_epsilon");
    heads[kKeys] = normalized(heads[kKeys], kKeyNorm, "k_norm_epsilon");
    rotate(heads);
    const Value keys = appended(kPastKeys, heads[kKeys]);
    const Value values = appended(kPastValues, heads[kValues]);
    op_.give(with_heads_merged(attended(transposed(heads[kQueries], {0, 2, 1, 3}), keys, values)));
    op_.give(keys, kKeys);
    op_.give(values, kValues);
  }

 private:
  enum Input : uint8_t {
    kQueries,
    kKeys,
    kValues,
    kPastKeys,
    kPastValues,
    kLastPositions,
    kTotalLength,
    kCosines,
    kSines,
    kPositions,
    kScoreBias,
    kQueryNorm = 14,
    kKeyNorm
  };

  // Each is [batch, tokens, heads, size]. Without keys, the queries hold all three.
  Values in_heads() const {
    const int64_t cached = narrow(op_.integer("kv_num_heads"));
    const Integers counts{narrow(op_.integer("num_heads")), cached, cached};
    expect(counts[0] > 0 && cached > 0, "has {} and {} heads", counts[0], cached);
    const auto split = [&](size_t i, int64_t heads) {
      return reshaped(op_.input(i), Integers{0, 0, heads, -1});
    };
    if (op_.optional_input(kKeys))
      return {split(kQueries, counts[0]), split(kKeys, cached), split(kValues, cached)};
    const Value all = split(kQueries, counts[0] + 2 * cached);
    return emit_all(Cut{}, {all, all.list({2}), all.list(counts)}, std::vector(3, all.dtype()));
  }

  Value normalized(Value x, Input weights, std::string_view epsilon) const {
    if (!op_.optional_input(weights)) return x;
    return emit(LayerNorm{op_.real(epsilon, op_.real("qk_norm_epsilon", 1e-6F)), false},
                {x, op_.input(weights)});
  }

  // A first prompt heeds only the first of the positions that it is given.
  Value positions() const {
    const Value given = op_.optional_input(kPositions);
    if (!given) return positions_from(starts_, tokens_);
    const Value first = positions_from(sliced(reshaped(given, Integers{-1}), 0, 0, 1), tokens_);
    return where(equal(cast(op_.input(kTotalLength), DType::i64), tokens_), first, given);
  }

  void rotate(Values& heads) const {
    for (const Input i : {kCosines, kSines, kPositions}) op_.optional_input(i);
    if (!op_.flag("do_rotary")) return;
    const Value at = positions();
    const Value cosines = rows_at(op_.input(kCosines), at, 2);
    const Value sines = rows_at(op_.input(kSines), at, 2);
    for (const Input i : {kQueries, kKeys})
      heads[i] = emit(Rotary{op_.flag("rotary_interleaved")}, {heads[i], cosines, sines});
  }

  // The past is as long as the tokens so far, or else has room for all that will come.
  Value appended(Input past, Value rows) const {
    Value cache = op_.optional_input(past);
    if (!cache)
      cache =
          filled(joined({length_of(rows, 0), length_of(rows, 2), rows.list({0, 0})}), rows.like(0));
    return emit(Append{}, {cache, rows, starts_, op_.input(kTotalLength)});
  }

  Value attended(Value queries, Value keys, Value values) const {
    AttentionDraft draft(queries, keys, values, op_.real("scale", 0));
    draft.inputs[Attention::kKeyCounts] = counts_;
    draft.inputs[Attention::kPositions] = starts_;
    draft.op.groups_heads = true;
    draft.op.cap = op_.real("softcap", 0);
    if (op_.flag("causal", true)) draft.op.ahead = 0;
    if (const int64_t window = op_.integer("local_window_size", -1); window > 0)
      draft.op.back = narrow(window - 1);
    if (const Value bias = op_.optional_input(kScoreBias))
      draft.add_mask(covering_keys(bias, keys));
    return draft.emitted();
  }

  Context& op_;
  Value tokens_;  // how many are new
  Value counts_;  // these two are [batch, 1]
  Value starts_;
};

void group_query_attention(Context& op) { GroupQueryAttention(op).translate(); }

// x is [batch, heads, tokens, size], or [batch, tokens, heads * size]. A lone position is the
// first.
void rotation_by_positions(Context& op) {
  expect_supported(op.real("scale", 1) == 1 && !op.flag("is_packed_batching"),
                   "has a scale, or a ragged batch");
  const Value x = op.input();
  const bool is_merged = x.known_rank() == 3;
  const Value given = op.input(1);
  const Value positions = given.known_rank() == 2
                              ? reshaped(given, joined({x.list({-1}), length_of(x, -2)}))
                              : positions_from(given, length_of(x, -2));
  const int64_t turned = op.integer("rotary_embedding_dim", 0);
  const auto angles = [&](size_t i) {
    return rows_at(turned > 0 ? reshaped(op.input(i), {-1, turned / 2}) : op.input(i), positions,
                   is_merged ? 2 : 1);
  };
  const int64_t heads = op.integer("num_heads", 0);
  Value rows = x;
  if (is_merged) {
    const Value last =
        heads > 0 ? x.list({heads, -1}) : joined({x.list({-1}), length_of(op.input(2), 1) * 2});
    rows = reshaped(x, joined({sliced(shape_of(x), 0, 0, 2), last}));
  }
  const Value y = emit(Rotary{op.flag("interleaved")}, {rows, angles(2), angles(3)});
  op.give(is_merged ? reshaped(y, Integers{0, 0, -1}) : y);
}

constexpr Translator kDecoding[] = {
    {"GroupQueryAttention", group_query_attention, kMicrosoft},
    {"RotaryEmbedding", rotation_by_positions, kMicrosoft},
};

}  // namespace

Translators decoding_translators() { return kDecoding; }

}  // namespace plait::onnx
