// Operators that are steered by indices, and those that make indices from values.

#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

void gather(Context& op) { op.give(gathered(op.input(), op.input(1), op.integer("axis", 0))); }

void gather_elements(Context& op) {
  op.give(emit(GatherElements{narrow(op.integer("axis", 0))}, {op.input(0), op.input(1)}));
}

// The input of the NonZero whose positions these are, as in PyTorch's `x[mask]`. Otherwise nothing.
Value mask_behind(Value tuples) {
  Emitter& emitter = emitter_of(tuples);
  TensorId id = tuples.id();
  for (int swaps = 0; swaps < 2; ++swaps) {  // NonZero's own, and the model's
    const Operation* swap = emitter.producer(id);
    if (swap == nullptr || swap->as<Transpose>() == nullptr ||
        Value(emitter, swap->inputs[1]).integers() != Integers{1, 0})
      return {};
    id = swap->inputs[0];
  }
  const Operation* search = emitter.producer(id);
  if (search == nullptr || search->as<NonZero>() == nullptr) return {};
  return {emitter, search->inputs[0]};
}

void gather_by_tuples(Context& op) {
  const int32_t batch = narrow(op.integer("batch_dims", 0));
  expect(batch >= 0, "batch_dims is {}", batch);
  const Value x = op.input(0);
  const Value picked =
      emit(Gather{.axis = batch, .batch_axes = batch, .by_tuples = true, .wraps = true},
           {x, op.input(1)});
  const Value mask = batch == 0 ? mask_behind(op.input(1)) : Value();
  if (mask && mask.rank() > size_t{0} && x.rank() >= mask.rank())
    with_rank(picked, x.known_rank() - mask.known_rank() + 1);
  op.give(picked);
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
  const Value x = op.attribute("axis") != nullptr ? op.input() : flattened(op.input());
  op.give(gathered(x, squeezed(nonzero_positions(op.input(1)), {1}), op.integer("axis", 0)));
}

// Numbers the distinct rows from 0, in the order that the node asks for.
Value row_numbers(Context& op, Value rows) {
  const Value ranks = emit_as(DType::i64, RankRows{}, {rows});
  if (op.flag("sorted", true)) return ranks;
  return with_rank(emit_all(Unique{}, {ranks}, std::vector(3, DType::i64))[1], 1);
}

void unique(Context& op) {
  const Value x = op.attribute("axis") != nullptr ? op.input() : flattened(op.input());
  const int64_t axis = op.integer("axis", 0);
  const Value numbers = row_numbers(
      op, emit(Reshape{Reshape::Kind::flatten}, {with_axis_moved(x, axis, 0), x.list({1})}));
  const Value count = maximum(reduced(Reduce::Kind::max, numbers, {0}) + 1, x.index(0));
  const auto for_each_number = [&](SegmentReduce::Kind kind, Value terms) {
    return with_rank(emit(SegmentReduce{kind}, {terms, numbers, count}), 1);
  };
  const Value firsts = for_each_number(SegmentReduce::Kind::minimum, counting(shape_of(numbers)));
  op.give(gathered(x, firsts, axis));
  op.give(firsts, 1);
  op.give(numbers, 2);
  op.give(for_each_number(SegmentReduce::Kind::sum, filled(shape_of(numbers), x.index(1))), 3);
}

// From uint64 to int64 or back, in the same order.
Value with_signedness_changed(Value x) {
  const Value moved = cast(x, DType::i64) + x.index(INT64_MIN);
  return x.dtype() == DType::u64 ? moved : cast(moved, DType::u64);
}

void top_k(Context& op) {
  op.ignore({"sorted"});
  const int64_t axis = op.integer("axis", -1);
  const bool is_uint64 = op.input().dtype() == DType::u64;
  const Value x =
      with_axis_moved(is_uint64 ? with_signedness_changed(op.input()) : op.input(), axis, -1);
  Values top = emit_all(TopK{.smallest = !op.flag("largest", true)}, {x, op.list(1, "k")},
                        {x.dtype(), DType::i64});
  if (is_uint64) top[0] = with_signedness_changed(top[0]);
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
    {"Unique", unique},
};

}  // namespace

Translators indexing_translators() { return kIndexing; }

}  // namespace plait::onnx
