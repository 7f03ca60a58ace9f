// The operations that transformers have of their own.
#pragma once

#include <optional>

#include "graph/node.h"

namespace plait {

// A matrix for each head, within one operand. All is counted in elements.
struct HeadMatrices {
  Shape heads;
  Coordinates head_strides;
  int64_t row_stride = 0;
  int64_t column_stride = 0;

  int64_t row_at(int64_t head, int64_t row = 0) const {
    return offset_of(position_of(head, heads), head_strides) + row * row_stride;
  }
};

// softmax(scores) * values, in float32. The scores are never a tensor. They are queries * keys,
// then scaled, then capped, then changed by each mask in turn.
//
// The queries are [..., rows, depth], the keys [..., length, depth], the values [..., length,
// width] and the output [..., rows, width]. A mask is [..., rows, length]. The leading axes
// broadcast, and so do all of a mask's. Each of the matrices that result is called a head.
//
// A query sees the keys that lie within its window and below the key count. It never reads the
// others, nor their values, so the unused part of a cache may hold anything. Without masks and
// transpositions, every back end reads float16 keys and values as they are stored.
struct Attention {
  static constexpr const char* kName = "ATTENTION";
  static constexpr size_t kMostMasks = 3;
  enum Input : uint8_t {
    kQueries,
    kKeys,
    kValues,
    // Both are optional indices, which broadcast to the leading axes.
    kKeyCounts,
    kPositions,  // of the first query among the keys; 0 if absent
    kFirstMask,
  };

  struct Mask {
    enum class Kind : uint8_t {
      bias,   // float32, added
      keeps,  // boolean; where it is false, the score becomes `fill`
      hides,  // the same where it is true
    };
    Kind kind = Kind::bias;
    float fill = 0;
    bool is_cut = false;  // to the number of keys, if its rows are longer
  };

  // Which rows give zeros, where a softmax would give NaN. One that sees no key always does.
  enum class Zeroes : uint8_t {
    none,
    masked_rows,  // those whose every score is minus infinity
    nan_weights,  // any: its weights become 0, and still multiply the values
  };

  // The keys that one query sees.
  struct Span {
    int64_t begin;
    int64_t end;
  };

  struct Geometry {
    Shape batch;
    int64_t rows;
    int64_t depth;
    int64_t length;
    int64_t width;
    float scale;

    int64_t heads() const { return product(batch); }
    int64_t multiply_adds() const { return heads() * rows * length * (depth + width); }
  };

  std::optional<float> scale;  // one over the root of the depth, if absent
  float cap = 0;               // if positive, a score becomes cap * tanh(score / cap)
  // How far a query sees from its own position. Causal attention sees 0 ahead.
  std::optional<int32_t> back;
  std::optional<int32_t> ahead;
  InlineVector<Mask, kMostMasks> masks;
  Zeroes zeroes = Zeroes::none;
  // On the last of the leading axes, each of the keys' and values' heads serves a run of queries'.
  bool groups_heads = false;
  bool transposed_keys = false;    // they are [..., depth, length]
  bool transposed_values = false;  // they are [..., width, length]

  void validate(const Node& node) const;
  Geometry geometry(const Node& node) const;
  Shape infer(const Node& node) const;

  bool reads_float16() const { return masks.empty() && !transposed_keys && !transposed_values; }
  // Where each head finds an operand. The rows of keys and values are along the length, whether
  // they are transposed or not.
  HeadMatrices matrices(const Node& node, const Shape& batch, size_t input) const;
  // `position` is the query's own, and `count` the key count, or else the length.
  Span visible(int64_t position, int64_t count, int64_t length) const;
};

// Rotary embedding, in float32: turns pairs of elements, each by its own angle. Inputs: x [...,
// size], then the cosines and the sines [..., pairs], which have one shape and whose leading axes
// broadcast to those of x. Elements beyond the first 2 * pairs stay as they are.
struct Rotary {
  static constexpr const char* kName = "ROTARY";
  static constexpr int kRankChange = 0;
  enum Input : uint8_t { kX, kCosines, kSines };

  bool interleaved = false;  // a pair is two neighbours, and not one element of each half

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  // Where each row of x finds its angles.
  static HeadMatrices angles(const Node& node);
};

// A cache of keys or values, with those of some new tokens written into it. The cache is [batch,
// heads, capacity, size], in float32 or a 16-bit float. The new rows are [batch, tokens, heads,
// size], as a product gives them. The run fails if they do not fit.
struct Append {
  static constexpr const char* kName = "APPEND";
  static constexpr int kRankChange = 0;
  enum Input : uint8_t {
    kCache,
    kRows,
    kStarts,    // where the first token goes: one index, or one for each of the batch
    kCapacity,  // optional; a shorter cache is first lengthened to this, with zeros
  };
  static constexpr uint32_t kShapeOperands = operand_set(kCapacity);

  static void validate(const Node& node);
  static Shape infer(const Node& node);
  // Of one of the batch. Throws if its rows do not fit there.
  static int64_t start(const Node& node, const std::byte* starts, int64_t batch);
};

using AttentionOps = OpList<Attention, Rotary, Append>;

}  // namespace plait
