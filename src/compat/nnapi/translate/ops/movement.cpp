// Operations that rearrange, repeat or pick elements.
#include "compat/nnapi/translate/translators.h"
#include "graph/composites.h"

namespace plait::nnapi {
namespace {

// For an operation whose operands are the graph's own.
template <auto kOp>
void emit_as(Context& op) {
  op.emit(kOp, op.inputs(0, op.input_count()));
}

// The graph's Reshape passes bytes on, whatever they mean.
void reshape(Context& op, Reshape::Kind kind) {
  expect_same_encoding(op.tensor(op.input()), op.tensor(op.output()));
  op.emit_tensor(Reshape{kind}, op.inputs(0, 2));
}

void concatenation(Context& op) {
  const size_t last = op.input_count() - 1;
  op.builder().concat(op.integer(last), op.inputs(0, last), op.output(), {});
}

void channel_shuffle(Context& op) {
  expect_same_encoding(op.tensor(op.input()), op.tensor(op.output()));
  add_shuffle(op.value(), op.integer(1), op.integer(2), op.output_value());
}

void pad_with_zero(Context& op) { add_pad(op.values(0, 2), op.output_value()); }

void pad_with_value(Context& op) {
  const Tensor& x = op.tensor(op.input());
  TensorId value = op.input(2);
  if (x.is_quantized()) {
    const IntegerRange range = range_of(x.dtype);
    expect(op.integer(2) >= range.min && op.integer(2) <= range.max, "cannot pad {} with {}",
           x.dtype, op.integer(2));
    value = op.builder().stored_scalar(op.integer(2), x);
  }
  add_pad({op.value(0), op.value(1), {op.builder(), value}}, op.output_value());
}

void strided_slice(Context& op) {
  const auto mask = [&](size_t i) { return static_cast<uint32_t>(op.integer(i)); };
  op.emit_tensor(StridedSlice{.open_begin = mask(4), .open_end = mask(5), .single = mask(6)},
                 op.inputs(0, 4));
}

void transpose(Context& op) {
  const TensorId axes = op.has_input(1) ? op.input(1) : reversed_axes(op.value()).id();
  op.emit(Transpose{}, {op.input(), axes});
}

void split_equally(Context& op) {
  expect(op.integer(2) == static_cast<int64_t>(op.output_count()), "has {} outputs for {} parts",
         op.output_count(), op.integer(2));
  op.emit(Cut{}, op.inputs(0, 2));
}

void gather(Context& op) { op.emit(Gather{op.integer(1)}, {op.input(0), op.input(2)}); }

void fill_with(Context& op) { op.emit(BroadcastTo{}, {op.input(1), op.input(0)}); }

void rank_of(Context& op) { add_rank(op.value(), op.output_value()); }

constexpr Translator kMovementTranslators[] = {
    {"CHANNEL_SHUFFLE", {"T ii > T", kReals}, channel_shuffle},
    {"CONCATENATION", {"T T* i > T", kNumbers}, concatenation},
    {"EXPAND_DIMS", {"T i > T", kNumbers}, [](Context& op) { reshape(op, Reshape::Kind::expand); }},
    {"FILL", {"I t > T", kFloats | kInt32}, fill_with},
    {"GATHER", {"T i I > T", kNumbers}, gather},
    {"PAD", {"T I > T", kReals}, pad_with_zero},
    {"PAD_V2", {"T I t > T", kReals}, pad_with_value},
    {"RANK", {"X > i"}, rank_of},
    {"RESHAPE", {"T I > T", kNumbers}, [](Context& op) { reshape(op, Reshape::Kind::to_shape); }},
    {"SLICE", {"T II > T", kNumbers}, emit_as<Slice{}>},
    {"SPLIT", {"T ii > T T*", kNumbers}, split_equally},
    {"SQUEEZE", {"T [I? > T", kNumbers}, [](Context& op) { reshape(op, Reshape::Kind::squeeze); }},
    {"STRIDED_SLICE", {"T III iii > T", kNumbers}, strided_slice},
    {"TILE", {"T I > T", kNumbers}, emit_as<Tile{}>},
    {"TRANSPOSE", {"T [I? > T", kNumbers}, transpose},
};

}  // namespace

Translators movement_translators() { return kMovementTranslators; }

}  // namespace plait::nnapi
