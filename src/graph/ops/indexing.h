// Operations that are steered by indices which arrive as data, and those that make indices.
#pragma once

#include "graph/node.h"

namespace plait {

// Tuples of indices into some neighbouring axes of a tensor, seen as [batches, outer, axes...,
// inner]. Each batch has `tuples` of its own, and each tuple names a slice of `inner` elements.
struct IndexedSlices {
  int64_t batches = 1;
  int64_t outer = 1;
  Shape axes;
  int64_t inner = 1;
  int64_t tuples = 0;
  DType index_type = DType::i32;
  bool wraps = false;  // a negative index counts from the end

  // The row-major number of the slice that each tuple of each batch names. Fails the run if an
  // index is out of range.
  void locate(const std::byte* indices, int32_t* slices) const;
};

// The index itself, or a negative one counted from the end. Fails the run if it is out of range.
int64_t checked_index(int64_t index, int64_t length, bool wraps);

// Inputs: x, indices. Rows may come out as float32 if x is int8 with a scale for each, or packed
// with scales.
struct Gather {
  static constexpr const char* kName = "GATHER";

  int32_t axis = 0;
  int32_t batch_axes = 0;  // leading ones, which x and the indices share
  bool by_tuples = false;  // the last axis of the indices spans as many axes of x
  bool wraps = false;      // a negative index counts from the end

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
  IndexedSlices slices(const Node& node) const;
  bool takes_rows() const { return axis == 0 && batch_axes == 0 && !by_tuples; }
  // A slice must not cut a record.
  static bool takes_packed(const Tensor& x) {
    return x.blocks->has_scales() && (x.blocks->records == nullptr || x.rank() > 1);
  }
  static bool dequantizes(const Node& node) { return node.input().dtype != node.output().dtype; }
};

// Inputs: x, and indices of its rank. Each names the element of x at its own position, but for
// `axis`, where it gives the position. A negative one counts from the end.
struct GatherElements {
  static constexpr const char* kName = "GATHER_ELEMENTS";
  static constexpr int kRankChange = 0;

  int32_t axis = 0;

  static void validate(const Node& node);
  Shape infer(const Node& node) const;
};

// x with some of it updated, in the order of the indices. Inputs: x, indices, the updates. The
// indices are those of a GatherElements, or else of a Gather by tuples, which wraps.
struct ScatterInto {
  static constexpr const char* kName = "SCATTER_INTO";
  static constexpr int kRankChange = 0;
  enum class Kind : uint8_t { replace, add, multiply, maximum, minimum };
  static constexpr Gather kByTuples{.by_tuples = true, .wraps = true};

  Kind kind = Kind::replace;
  bool by_tuples = false;
  int32_t axis = 0;

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
};

// Writes slices into a tensor that is otherwise one value. Inputs: the slices, indices, the
// output's shape, that value.
struct Scatter {
  static constexpr const char* kName = "SCATTER";
  static constexpr uint32_t kShapeOperands = operand_set(2);
  enum class Kind : uint8_t {
    // The last axis of the indices is a tuple. Each slice adds its distance from the value, which
    // wraps around for integers; for booleans it is `or`.
    add_slices,
    // The indices are [count, rank], or a scalar or a vector for a vector. One element may stand
    // for all, and the last one wins.
    set_elements,
  };

  Kind kind = Kind::add_slices;

  void validate(const Node& node) const;
  Shape infer(const Node& node) const;
  IndexedSlices slices(const Node& node) const;
};

// Inputs: indices, the length of the new axis, the value at the index, the value elsewhere. An
// index that is out of range marks nothing.
struct OneHot {
  static constexpr const char* kName = "ONE_HOT";
  static constexpr int kRankChange = 1;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  int32_t axis = -1;

  static void validate(const Node& node);
  Shape infer(const Node& node) const;
  AxisSplit around_axis(const Node& node) const;
};

// Reverses the start of each sequence. Inputs: x, and how long that start is in each batch.
struct ReverseSequence {
  static constexpr const char* kName = "REVERSE_SEQUENCE";
  static constexpr int kRankChange = 0;

  int32_t sequence_axis = 0;
  int32_t batch_axis = 0;

  static void validate(const Node& node);
  Shape infer(const Node& node) const;
};

// Inputs: the first value, the limit, and the step, which is added again and again.
struct Arange {
  static constexpr const char* kName = "RANGE";
  static constexpr uint32_t kShapeOperands = operand_set(0, 1, 2);
  static constexpr bool kEager = true;

  bool may_lead_away = false;  // a step that leads away from the limit gives nothing, not an error
  bool counts_in_float64 = false;  // so 0.3 / 0.1 is just over 3, as in ONNX Runtime

  static void validate(const Node& node);
  Shape infer(const Node& node) const;
};

// Inputs: two lists of dimensions. The output lists those that they broadcast to.
struct BroadcastShapes {
  static constexpr const char* kName = "BROADCAST_SHAPES";

  static void validate(const Node& node);
  static Shape infer(const Node& node);
};

using IndexingOps = OpList<Gather, GatherElements, ScatterInto, Scatter, OneHot, ReverseSequence,
                           Arange, BroadcastShapes>;

}  // namespace plait
