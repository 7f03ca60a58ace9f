// Sequences of tensors, as exporters use them: to split a tensor, or to collect a few and join
// them. They exist only while importing, so none can be an input, an output or carried by a loop.

#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// Each insertion copies the list.
constexpr size_t kLongestSequence = 4096;

const Values& listed_items(Context& op) {
  const Sequence& sequence = op.sequence(0);
  expect_supported(!sequence.whole, "takes the parts of a split");
  return sequence.items;
}

// `room` is 1 if the position may be that of the end.
size_t constant_position(Value position, const Values& items, int64_t room = 0) {
  const std::optional<Integers> known = position.integers();
  if (!known || known->size() != 1) fail(ErrorCode::unsupported, "needs a constant position");
  const int64_t at = known->front() + (known->front() < 0 ? std::ssize(items) : 0);
  expect(at >= 0 && at < std::ssize(items) + room, "position {} is out of range for {} tensors",
         known->front(), items.size());
  return at;
}

void empty_sequence(Context& op) {
  op.ignore({"dtype"});
  op.give_sequence({});
}

void construct_sequence(Context& op) {
  Sequence sequence;
  for (size_t i = 0; i < op.input_count(); ++i) sequence.items.push_back(op.stored_input(i));
  op.give_sequence(std::move(sequence));
}

void insert_into_sequence(Context& op) {
  Values items = listed_items(op);
  expect_supported(items.size() < kLongestSequence, "collects over {} tensors", kLongestSequence);
  const size_t at = op.optional_input(2) ? constant_position(op.input(2), items, 1) : items.size();
  items.insert(items.begin() + at, op.stored_input(1));
  op.give_sequence({std::move(items)});
}

// One size stands for as many parts of that size as there are, with a shorter last one.
void split_to_sequence(Context& op) {
  const Value whole = op.stored_input(0);
  const int64_t axis = op.integer("axis", 0);
  const Value given = op.optional_input(1);
  Value sizes = given ? cast(given, DType::i64) : whole.index(1);
  if (sizes.known_rank() == 0) {
    const Value length = length_of(whole, axis);
    sizes = minimum(sizes, length - emit(Arange{}, {length.like(0), length, sizes}));
  }
  op.give_sequence({.whole = whole,
                    .axis = axis,
                    .sizes = sizes,
                    .ends = emit(CumulativeSum{}, {sizes, sizes.index(0)}),
                    .drops_axis = !op.flag("keepdims", true) && !given});
}

void item_of_sequence(Context& op) {
  const Sequence& sequence = op.sequence(0);
  if (!sequence.whole) {
    return op.give_stored(
        sequence.items[constant_position(op.input(1), sequence.items)].within(op.emitter()));
  }
  const Value sizes = sequence.sizes.within(op.emitter());
  const Value position = reshaped(op.input(1), Integers{1});
  const Value end = gathered(sequence.ends.within(op.emitter()), position);
  const Value part = sliced(sequence.whole.within(op.emitter()), sequence.axis,
                            end - gathered(sizes, position), end);
  op.give_stored(sequence.drops_axis ? squeezed(part, {sequence.axis}) : part);
}

void length_of_sequence(Context& op) {
  const Sequence& sequence = op.sequence(0);
  if (sequence.whole) return op.give(squeezed(shape_of(sequence.sizes.within(op.emitter())), {0}));
  const int64_t length = std::ssize(sequence.items);
  op.give(constant(op.emitter(), DType::i64, {}, &length));
}

void concat_sequence(Context& op) {
  const int64_t axis = op.integer("axis");
  const Integers added = op.flag("new_axis") ? Integers{axis} : Integers{};
  Values parts;
  for (const Value item : listed_items(op))
    parts.push_back(unsqueezed(item.within(op.emitter()), added));
  op.give_stored(joined(parts, axis));
}

constexpr Translator kSequences[] = {
    {"ConcatFromSequence", concat_sequence},   {"SequenceAt", item_of_sequence},
    {"SequenceConstruct", construct_sequence}, {"SequenceEmpty", empty_sequence},
    {"SequenceInsert", insert_into_sequence},  {"SequenceLength", length_of_sequence},
    {"SplitToSequence", split_to_sequence},
};

}  // namespace

Translators sequence_translators() { return kSequences; }

}  // namespace plait::onnx
