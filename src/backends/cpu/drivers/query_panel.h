// Attention for some rows of one head, with a lane for each. The keys and values need no packing,
// and meet the queries a tile at a time with an online softmax (kernels/query_panels.h).
#pragma once

#include "backends/cpu/drivers/fused_attention.h"
#include "backends/cpu/kernels/table.h"

namespace plait::cpu {

class QueryPanel {
 public:
  using Span = Attention::Span;

  // One head's keys or values.
  struct Matrix {
    const float* data;
    int64_t stride;
  };

  struct Rows {
    const Frame& frame;
    int64_t head;
    int64_t first;
    std::span<const Span> visible;  // by each row
    Span seen;                      // by any
    Matrix keys;
    Matrix values;
  };

  // Nothing unless the masks are biases, and each key and value is contiguous.
  static std::optional<QueryPanel> of(const FusedAttention& attention, const Attention& op,
                                      const Kernels& kernels);

  int64_t most_rows() const { return lanes_; }
  int64_t scratch_floats() const;

  // False unless the results are all finite. What a NaN, an overflow or a row without keys should
  // give is left to the caller.
  bool attend(const Rows& rows, float* scratch) const;

 private:
  // A thread's scratch. Each array has rows of `lanes_`.
  struct Room {
    float* queries;
    float* softmax;
    int32_t* spans;
    float* results;
    float* scores;
    float* biases;  // a tile for each mask
  };

  QueryPanel(const FusedAttention& attention, const Attention& op, const Kernels& kernels)
      : it_(attention),
        op_(op),
        kernels_(kernels),
        lanes_(int64_t{kQueryVectors} * kernels.lanes) {}

  int64_t result_rows() const { return round_up<int64_t>(it_.sizes.width, kMostTileRows); }
  Room room_in(float* scratch) const;
  Span list_spans(const Rows& rows, int32_t* spans) const;
  KeyBias bias_for(const Rows& rows, size_t mask, const float* first, int64_t count,
                   float* tile) const;
  void take_up_keys(const Rows& rows, const Room& room) const;

  const FusedAttention& it_;
  const Attention& op_;
  const Kernels& kernels_;
  int64_t lanes_;
};

}  // namespace plait::cpu
