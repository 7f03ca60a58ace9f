// Operators that are steered by indices, and those that make indices from values.

#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

void gather(Context& op) { op.give(gathered(op.input(), op.input(1), op.integer("axis", 0))); }

void gather_elements(Context& op) {
  op.give(emit(GatherElements{narrow(op.integer("axis", 0))}, {op.input(0), op.input(1)}));
}

void gather_by_tuples(Context& op) {
  const int32_t batch = narrow(op.integer("batch_dims", 0));
  expect(batch >= 0, "batch_dims is {}", batch);
  op.give(emit(Gather{.axis = batch, .batch_axes = batch, .by_tuples = true, .wraps = true},
               {op.input(0), op.input(1)}));
}

template <bool ByTuples>
void scatter(Context& op) {
  const ScatterInto into{
      op.choice<ScatterInto::Kind>("reduction", {"none", "add", "mul", "max", "min"}), ByTuples,
      ByTuples ? 0 : narrow(op.integer("axis", 0))};
  op.give(emit(into, op.inputs()));
}

// Writes a run of positions into each batch's cache.
void scatter_into_cache(Context& op) {
  const Value cache = op.input(0);
  const Value update = op.input(1);
  const size_t rank = cache.known_rank();
  const auto axis = static_cast<int64_t>(resolve_axis(op.integer("axis", -2), rank));
  const auto lying_along = [&](Value vector, int64_t along) {
    Integers shape(rank, 1);
    shape[along] = -1;
    return reshaped(vector, shape);
  };
  Value positions = lying_along(counting(length_of(update, axis)), axis);
  if (const Value starts = op.optional_input(2)) positions = positions + lying_along(starts, 0);
  if (op.choice<bool>("mode", {"linear", "circular"})) {
    positions = binary(Binary::Kind::floor_modulo, positions, length_of(cache, axis));
  }
  op.give(emit(ScatterInto{.axis = narrow(axis)},
               {cache, filled(shape_of(update), positions), update}));
}

void reverse_sequence(Context& op) {
  op.give(
      emit(ReverseSequence{narrow(op.integer("time_axis", 0)), narrow(op.integer("batch_axis", 1))},
           op.inputs()));
}

// [count, rank].
Value nonzero_positions(Value x) {
  return emit_as(DType::i64, NonZero{}, {x.dtype() == DType::f64 ? cast(x, DType::boolean) : x});
}

void non_zero(Context& op) { op.give(transposed(nonzero_positions(op.input()), {1, 0})); }

void compress(Context& op) {
  const Value x = op.attribute("axis") != nullptr ? op.input() : reshaped(op.input(), Integers{-1});
  op.give(gathered(x, squeezed(nonzero_positions(op.input(1)), {1}), op.integer("axis", 0)));
}

void top_k(Context& op) {
  op.ignore({"sorted"});
  const int64_t axis = op.integer("axis", -1);
  const Value x = with_axis_moved(op.input(), axis, -1);
  const Values top = emit_all(TopK{.smallest = !op.flag("largest", true)}, {x, op.list(1, "k")},
                              {x.dtype(), DType::i64});
  for (size_t i = 0; i < top.size(); ++i) op.give(with_axis_moved(top[i], -1, axis), i);
}

void suppress_boxes(Context& op) {
  const Value boxes = op.input(0);
  const auto given_or = [&](size_t i, Value otherwise) {
    return op.optional_input(i).is_empty() ? otherwise : op.input(i);
  };
  const Values padded = emit_all(SuppressByClass{op.flag("center_point_box")},
                                 {boxes, op.input(1), given_or(2, boxes.index(0)),
                                  given_or(3, boxes.like(0)), given_or(4, {})},
                                 {DType::i64, DType::i64});
  op.give(sliced(padded[0], 0, boxes.list({0}), padded[1]));
}

constexpr Translator kIndexing[] = {
    {"Compress", compress},
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_by_tuples},
    {"NonMaxSuppression", suppress_boxes},
    {"NonZero", non_zero},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter<false>},
    {"ScatterElements", scatter<false>},
    {"ScatterND", scatter<true>},
    {"TensorScatter", scatter_into_cache},
    {"TopK", top_k},
};

}  // namespace

Translators indexing_translators() { return kIndexing; }

}  // namespace plait::onnx
