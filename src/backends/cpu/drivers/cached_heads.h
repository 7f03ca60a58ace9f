// The operands of an attention over a cache, as its two drivers see them.
//
// Heads come in runs that share their keys, values and positions. Each query of a run is a line,
// and the lines of one token are neighbours, since they see the same keys.
#pragma once

#include "backends/cpu/drivers/fused_attention.h"
#include "backends/cpu/drivers/rotary.h"

namespace plait::cpu {

// Rows of keys or of values.
struct CachedRows {
  const std::byte* data;
  int64_t stride;  // in elements
  bool is_float16;

  const std::byte* row(int64_t key) const { return data + key * stride * (is_float16 ? 2 : 4); }
  float at(int64_t key, int64_t i) const {
    return element_as<float>(is_float16 ? DType::f16 : DType::f32, row(key), i);
  }
};

class CachedHeads {
 public:
  using Span = Attention::Span;

  // One run of heads, in one run of the model.
  struct Run {
    const Frame& frame;
    int64_t first_head;
    int64_t position;
    int64_t count;
    CachedRows keys;
    CachedRows values;
  };

  CachedHeads(const FusedAttention& attention, const Graph& graph, const Kernels& kernels);

  const FusedAttention& attention() const { return it_; }
  float cap() const { return op_.cap; }
  int64_t heads_in_run() const { return heads_; }
  int64_t runs() const { return it_.sizes.heads() / heads_; }

  Run run_at(const Frame& frame, int64_t index) const;
  Span visible(const Run& run, int64_t line) const {
    return op_.visible(run.position + line / heads_, run.count, it_.sizes.length);
  }
  // Rotated, and with the early scale.
  void take_query(const Run& run, int64_t line, float* to) const;
  float* result(const Run& run, int64_t line) const;
  // The line's result holds weighted values, and this divides them by the sum of their weights.
  // `room` is for a query.
  void finish(const Run& run, int64_t line, float sum, float* room) const;

 private:
  CachedRows rows_of(const Frame& frame, size_t input, int64_t head) const;
  void attend_plainly(const Run& run, int64_t line, float* query) const;

  const FusedAttention& it_;
  const Graph& graph_;
  const Attention& op_;
  const Kernels& kernels_;
  RotatedRows queries_;
  int64_t heads_;
};

}  // namespace plait::cpu
