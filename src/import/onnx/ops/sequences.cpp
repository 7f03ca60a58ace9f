// The operators on sequences and optionals. Neither can be an input or an output of the model.

#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

Value position_of(Context& op, int64_t position) {
  return constant(op.emitter(), DType::i64, {}, &position);
}

void empty_sequence(Context& op) {
  op.give_datum(Sequence{dtype_of(static_cast<ElementType>(op.integer("dtype", 1)))});
}

void construct_sequence(Context& op) {
  Sequence sequence{op.stored_input(0).dtype()};
  for (size_t i = 0; i < op.input_count(); ++i) {
    sequence.listed.push_back(op.stored_input(i));
    expect(widened(sequence.listed.back().dtype()) == widened(sequence.dtype),
           "its inputs differ in type");
  }
  op.give_datum(std::move(sequence));
}

// The same sizes, by way of two operations that fail the run unless they add up to the length and
// none is negative.
Value checked_sizes(Value sizes, Value length) {
  const Value total = reduced(Reduce::Kind::sum, sizes, {0});
  const Value positions = emit(Cut{}, {counting(length), length.list({0}), total});
  return emit(Gather{}, {joined({positions, length}), sizes});
}

// One size stands for as many parts of that size as there are, with a shorter last one. As in ONNX
// Runtime, `keepdims` holds for that form too, which is how PyTorch writes `unbind`.
void split_to_sequence(Context& op) {
  const Value whole = op.stored_input(0);
  const int64_t axis = op.integer("axis", 0);
  const Value given = op.optional_input(1);
  const Value length = length_of(whole, axis);
  Value sizes = given ? cast(given, DType::i64) : whole.index(1);
  expect(sizes.known_rank() <= 1, "its sizes are neither a scalar nor a vector");
  const bool drops_axis = !op.flag("keepdims", true) && sizes.known_rank() == 0;
  expect(!drops_axis || !given || given.number().value_or(1) == 1,
         "cannot drop the axis of parts whose size is not 1");
  if (sizes.known_rank() == 0) {
    const Value starts = emit(Arange{}, {length.like(0), length, sizes});
    sizes = minimum(drops_axis ? sizes.like(1) : sizes, length - starts);
  }
  if (given) sizes = checked_sizes(sizes, length);
  const SplitItems parts{whole, axis, sizes, emit(CumulativeSum{}, {sizes, sizes.index(0)}),
                         drops_axis};
  op.give_datum(Sequence{.dtype = whole.dtype(), .split = parts});
}

void insert_into_sequence(Context& op) {
  op.give_datum(with_item(op.sequence(0), op.stored_input(1), op.stored_input(2)));
}

void erase_from_sequence(Context& op) {
  op.give_datum(
      without_item(op.sequence(0), op.stored_input(1) ? op.input(1) : position_of(op, -1)));
}

void item_of_sequence(Context& op) { op.give_stored(item_at(op.sequence(0), op.input(1))); }

void length_of_sequence(Context& op) {
  op.give(squeezed(item_count(op.sequence(0), op.emitter()), {0}));
}

void concat_sequence(Context& op) {
  op.give_stored(
      joined_items(op.sequence(0), op.integer("axis"), op.flag("new_axis"), op.emitter()));
}

// ---- Optionals. A tensor or a sequence stands for an optional that holds it. ----

// Null for any other datum.
const Sequence* as_optional(const Datum& datum) {
  const auto* sequence = std::get_if<Sequence>(&datum);
  return sequence != nullptr && sequence->is_optional ? sequence : nullptr;
}

void make_optional(Context& op) {
  const AttributeDef* type = op.attribute("type");
  const Datum given = op.datum(0);
  const Value* tensor = std::get_if<Value>(&given);
  if (tensor == nullptr) return op.give_datum(given);
  if (*tensor)
    return op.give_datum(
        Sequence{.dtype = tensor->dtype(), .listed = {*tensor}, .is_optional = true});
  expect(type != nullptr, "has neither an input nor a type");
  expect_supported(type->tensor_type != ElementType::none, "is empty, and not for a tensor");
  op.give_datum(Sequence{.dtype = dtype_of(type->tensor_type), .is_optional = true});
}

void optional_has_element(Context& op) {
  const Datum given = op.datum(0);
  if (const Sequence* optional = as_optional(given))
    return op.give(cast(squeezed(item_count(*optional, op.emitter()), {0}), DType::boolean));
  const Bool8 is_given(std::holds_alternative<Sequence>(given) || std::get<Value>(given));
  op.give(constant(op.emitter(), DType::boolean, {}, &is_given));
}

void element_of_optional(Context& op) {
  const Datum given = op.datum(0);
  const Sequence* optional = as_optional(given);
  op.give_datum(optional != nullptr ? item_at(*optional, position_of(op, 0)) : given);
}

constexpr Translator kSequences[] = {
    {"ConcatFromSequence", concat_sequence},
    {"Optional", make_optional},
    {"OptionalGetElement", element_of_optional},
    {"OptionalHasElement", optional_has_element},
    {"SequenceAt", item_of_sequence},
    {"SequenceConstruct", construct_sequence},
    {"SequenceEmpty", empty_sequence},
    {"SequenceErase", erase_from_sequence},
    {"SequenceInsert", insert_into_sequence},
    {"SequenceLength", length_of_sequence},
    {"SplitToSequence", split_to_sequence},
};

}  // namespace

Translators sequence_translators() { return kSequences; }

}  // namespace plait::onnx
