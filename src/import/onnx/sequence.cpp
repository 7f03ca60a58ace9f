#include "import/onnx/sequence.h"

#include <numeric>

namespace plait::onnx {
namespace {

// Each insertion copies the list.
constexpr size_t kLongestList = 4096;

Value index_in(Emitter& here, int64_t number) { return constant(here, DType::i64, {}, &number); }

Value product_of(Value lengths) { return reduced(Reduce::Kind::product, lengths, {0}); }
Value running_sums(Value lengths) { return emit(CumulativeSum{}, {lengths, lengths.index(0)}); }

// ---- Positions ----

// Nothing unless the sequence is a list, and the position a constant within it. `room` is 1 if it
// may be that of the end. Any other is left to fail in the run, since a branch may guard it.
std::optional<size_t> listed_position(const Sequence& sequence, Value position, int64_t room = 0) {
  const std::optional<Integers> known = position.integers();
  if (!sequence.is_listed() || !known || known->size() != 1) return std::nullopt;
  const int64_t count = std::ssize(sequence.listed);
  const int64_t at = known->front() + (known->front() < 0 ? count : 0);
  return at >= 0 && at < count + room ? std::optional<size_t>(at) : std::nullopt;
}

// As a vector of one element. Looking it up among the possible ones refuses any that is out of
// range.
Value packed_position(const PackedItems& items, Value position, int room = 0) {
  const Value count = length_of(items.shapes, 0);
  const Value given = reshaped(cast(position, DType::i64), Integers{1});
  const Value at = where(less(given, given.like(0)), given + count, given);
  return emit(Gather{}, {counting(count + room), at});
}

// ---- Packed items ----

PackedItems packed_item(Value item) {
  return {flattened(item), unsqueezed(shape_of(item), {0}), item.rank()};
}

PackedItems no_items(DType dtype, Emitter& here) {
  return {constant<char>(here, dtype, {0}, nullptr),
          constant<char>(here, DType::i64, {0, 0}, nullptr)};
}

Value element_counts(const PackedItems& items) {
  return reduced(Reduce::Kind::product, items.shapes, {1}, false);
}

PackedItems items_between(const PackedItems& items, Value begin, Value end) {
  const Value sizes = element_counts(items);
  const Value bounds = joined({sizes.list({0}), running_sums(sizes)});
  return {sliced(items.elements, 0, gathered(bounds, begin), gathered(bounds, end)),
          sliced(items.shapes, 0, begin, end), items.rank};
}

// Those before `begin`, and those from `end` on.
std::vector<PackedItems> items_around(const PackedItems& items, Value begin, Value end) {
  return {items_between(items, begin.list({0}), begin),
          items_between(items, end, length_of(items.shapes, 0))};
}

// A tensor of some shape whose parts along an axis have these lengths, and the same parts packed.
// Both are matrices of rows that span the later axes.
struct PartRows {
  PartRows(Value shape, int64_t axis, Value lengths) {
    const Value outer = product_of(sliced(shape, 0, 0, axis));
    const Value total = reduced(Reduce::Kind::sum, lengths, {0});
    const Value ends = running_sums(lengths);
    const Value ending =
        emit(SegmentReduce{}, {filled(shape_of(ends), ends.like(1)), ends, total + 1});
    const Value parts = sliced(running_sums(ending), 0, 0, -1);
    const Value in_first_slice = gathered(ends - lengths, parts) * (outer + -1) + counting(total);
    packed_rows =
        flattened(unsqueezed(counting(outer), {1}) * gathered(lengths, parts) + in_first_slice);
    matrix_shape = joined({outer * total, product_of(sliced(shape, 0, axis + 1))});
  }

  Value packed_rows;  // where each row of the tensor lies when it is packed
  Value matrix_shape;
};

Value elements_of_parts(Value whole, int64_t axis, Value sizes) {
  const PartRows parts(shape_of(whole), axis, sizes);
  const Value matrix = reshaped(whole, parts.matrix_shape);
  if (axis == 0) return flattened(matrix);
  return flattened(
      emit(ScatterInto{.by_tuples = true}, {matrix, unsqueezed(parts.packed_rows, {1}), matrix}));
}

PackedItems packed_parts(const SplitItems& split, Emitter& here) {
  const Value whole = split.whole.within(here);
  const Value sizes = split.sizes.within(here);
  Integers axes(whole.known_rank());
  const auto axis = static_cast<int64_t>(resolve_axis(split.axis, axes.size()));
  std::iota(axes.begin(), axes.end(), 0);
  const Value shapes =
      where(equal(whole.list(axes), whole.index(axis)), unsqueezed(sizes, {1}), shape_of(whole));
  if (split.drops_axis) axes.erase(axes.begin() + axis);
  return {elements_of_parts(whole, axis, sizes), gathered(shapes, whole.list(axes), 1),
          axes.size()};
}

// One row of the items' shapes as a vector.
Value as_item_shape(Value row, Rank rank) {
  return reshaped(row, row.list({rank ? narrow(*rank) : -1}));
}

// Items whose other lengths differ have too few elements for the longest, which the reshapes
// refuse.
Value joined_packed(const PackedItems& items, int64_t given_axis, bool is_new_axis) {
  expect_supported(items.rank || given_axis == 0,
                   "needs the rank of its items, which only a run can tell");
  const Rank rank = items.rank ? Rank(*items.rank + (is_new_axis ? 1 : 0)) : std::nullopt;
  const auto axis = rank ? static_cast<int64_t>(resolve_axis(given_axis, *rank)) : 0;
  const Value longest = as_item_shape(reduced(Reduce::Kind::max, items.shapes, {0}), items.rank);
  if (is_new_axis) {
    const Value stack = reshaped(items.elements, joined({length_of(items.shapes, 0), longest}));
    return with_axis_moved(with_rank(stack, rank), 0, axis);
  }
  const Value lengths = gathered(items.shapes, longest.index(axis), 1);
  const Value shape = joined({sliced(longest, 0, 0, axis), reduced(Reduce::Kind::sum, lengths, {0}),
                              sliced(longest, 0, axis + 1)});
  if (axis == 0) return with_rank(reshaped(items.elements, shape), rank);
  const PartRows parts(shape, axis, lengths);
  return with_rank(
      reshaped(gathered(reshaped(items.elements, parts.matrix_shape), parts.packed_rows), shape),
      rank);
}

Value part_at(const SplitItems& split, Value position) {
  GraphBuilder& here = position.builder();
  const Value at = reshaped(position, Integers{1});
  const Value end = gathered(split.ends.within(here), at);
  const Value part = sliced(split.whole.within(here), split.axis,
                            end - gathered(split.sizes.within(here), at), end);
  return split.drops_axis ? squeezed(part, {split.axis}) : part;
}

// The innermost graph that has a tensor of the sequence, which is not split. With none, `here`.
Emitter& owner_of(const Sequence& sequence, Emitter& here) {
  Values tensors = sequence.listed;
  if (sequence.packed)
    tensors.insert(tensors.end(), {sequence.packed->elements, sequence.packed->shapes});
  const auto depth = [](Value x) { return x.builder().depth(); };
  return tensors.empty() ? here : emitter_of(std::ranges::max(tensors, {}, depth));
}

}  // namespace

Rank Sequence::rank() const {
  if (split) {
    const Rank whole = split->whole.rank();
    return whole > size_t{0} ? Rank(*whole - (split->drops_axis ? 1 : 0)) : std::nullopt;
  }
  const auto telling =
      std::ranges::find_if(listed, [](Value item) { return item.rank().has_value(); });
  if (telling != listed.end()) return telling->rank();
  return packed ? packed->rank : std::nullopt;
}

// The reshapes refuse ranks that only a run shows to differ.
PackedItems chained(const std::vector<PackedItems>& runs) {
  if (runs.size() == 1) return runs[0];
  Rank rank;
  Value columns = runs[0].shapes.list({0});
  for (const PackedItems& run : runs) {
    expect_supported(!rank || run.rank.value_or(*rank) == *rank,
                     "has tensors of different ranks in a sequence that only a run can tell apart");
    if (!rank) rank = run.rank;
    const Value has_items = minimum(length_of(run.shapes, 0), columns.like(1));
    columns = maximum(columns, length_of(run.shapes, 1) * has_items);
  }
  Values elements;
  Values shapes;
  for (const PackedItems& run : runs) {
    elements.push_back(run.elements);
    shapes.push_back(reshaped(run.shapes, joined({length_of(run.shapes, 0), columns})));
  }
  return {joined(elements), with_rank(joined(shapes), 2), rank};
}

PackedItems packed_items(const Sequence& sequence, Emitter& here) {
  if (sequence.split) return packed_parts(*sequence.split, here);
  std::vector<PackedItems> runs;
  if (const auto& packed = sequence.packed)
    runs.push_back({packed->elements.within(here), packed->shapes.within(here), packed->rank});
  for (const Value item : sequence.listed) runs.push_back(packed_item(item.within(here)));
  return runs.empty() ? no_items(sequence.dtype, here) : chained(runs);
}

Value item_count(const Sequence& sequence, Emitter& here) {
  if (sequence.split) return shape_of(sequence.split->sizes.within(here));
  const Value listed = unsqueezed(index_in(here, std::ssize(sequence.listed)), {0});
  return sequence.packed ? length_of(sequence.packed->shapes.within(here), 0) + listed : listed;
}

Value item_at(const Sequence& sequence, Value position) {
  Emitter& here = emitter_of(position);
  if (sequence.split) return part_at(*sequence.split, position);
  if (const auto at = listed_position(sequence, position)) return sequence.listed[*at].within(here);
  // What does not depend on the position stays out of any loop that only reads the sequence.
  const PackedItems items = packed_items(sequence, owner_of(sequence, here));
  const Value sizes = element_counts(items);
  const Value elements = part_at({items.elements, 0, sizes, running_sums(sizes)}, position);
  const Value row = gathered(items.shapes, reshaped(position, Integers{1}));
  return with_rank(reshaped(elements, as_item_shape(row, items.rank)), items.rank);
}

Sequence with_item(Sequence sequence, Value item, Value position) {
  Emitter& here = emitter_of(item);
  if (sequence.split) sequence = {sequence.dtype, {}, packed_items(sequence, here)};
  if (sequence.is_listed() && sequence.listed.empty()) sequence.dtype = item.dtype();
  expect(widened(item.dtype()) == widened(sequence.dtype), "puts {} into a sequence of {}",
         item.dtype(), sequence.dtype);
  expect_supported(sequence.listed.size() < kLongestList, "collects over {} tensors", kLongestList);
  if (const auto at = position ? listed_position(sequence, position, 1) : sequence.listed.size()) {
    sequence.listed.insert(sequence.listed.begin() + *at, item);
    return sequence;
  }
  const PackedItems items = packed_items(sequence, here);
  const Value at = packed_position(items, position, 1);
  std::vector<PackedItems> runs = items_around(items, at, at);
  runs.insert(runs.begin() + 1, packed_item(item));
  return {sequence.dtype, {}, chained(runs)};
}

Sequence without_item(Sequence sequence, Value position) {
  if (const auto at = listed_position(sequence, position)) {
    sequence.listed.erase(sequence.listed.begin() + *at);
    return sequence;
  }
  const PackedItems items = packed_items(sequence, emitter_of(position));
  const Value at = packed_position(items, position);
  return {sequence.dtype, {}, chained(items_around(items, at, at + 1))};
}

Value joined_items(const Sequence& sequence, int64_t axis, bool is_new_axis, Emitter& here) {
  if (!sequence.is_listed()) return joined_packed(packed_items(sequence, here), axis, is_new_axis);
  Values parts;
  for (const Value item : sequence.listed)
    parts.push_back(unsqueezed(item.within(here), is_new_axis ? Integers{axis} : Integers{}));
  return joined(parts, axis);
}

}  // namespace plait::onnx
