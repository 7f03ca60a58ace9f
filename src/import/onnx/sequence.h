// Sequences of tensors and optional tensors, of which the graph has neither.
//
// A sequence is a list of values for as long as the importer can tell its items apart. Once only a
// run can, as after a loop, it is packed into two tensors, and its operators are formulas over
// those. An optional is a sequence of one item or none.
#pragma once

#include <variant>

#include "import/onnx/emitter.h"

namespace plait::onnx {

// Items of one rank.
struct PackedItems {
  Value elements;  // a vector: those of each item in turn
  Value shapes;    // [items, rank]. With no item, it may have any number of columns.
  Rank rank;
};

// The items that a tensor is cut into along an axis.
struct SplitItems {
  Value whole;
  int64_t axis = 0;
  Value sizes;
  Value ends;  // summed up once, since a loop may ask for every part
  bool drops_axis = false;
};

// Its items are those of `split` alone, or else those of `packed` and then `listed`.
struct Sequence {
  DType dtype = DType::f32;
  Values listed;
  std::optional<PackedItems> packed;
  std::optional<SplitItems> split;
  bool is_optional = false;

  bool is_listed() const { return !packed && !split; }
  // Of its items, if they are known to share one.
  Rank rank() const;
};

// What a name in a graph stands for.
using Datum = std::variant<Value, Sequence>;

// A sequence may be of a graph around `here`, which is where these add their operations.
PackedItems packed_items(const Sequence& sequence, Emitter& here);
// As a vector of one element.
Value item_count(const Sequence& sequence, Emitter& here);

// Positions are scalars, and a negative one counts from the end.
Value item_at(const Sequence& sequence, Value position);
// Without a position, it goes to the end.
Sequence with_item(Sequence sequence, Value item, Value position = {});
Sequence without_item(Sequence sequence, Value position);
// The items side by side along an axis, which may be a new one.
Value joined_items(const Sequence& sequence, int64_t axis, bool is_new_axis, Emitter& here);

// The items of each in turn. All are of one graph.
PackedItems chained(const std::vector<PackedItems>& runs);

}  // namespace plait::onnx
