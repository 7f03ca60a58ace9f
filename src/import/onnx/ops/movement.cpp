// Operators that move elements without computing on them.

#include "graph/composites.h"
#include "import/onnx/ops/windows.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

void pass_on(Context& op) { op.give_datum(op.datum(0)); }

// PyTorch's exporter stores weights that happen to be equal once, and names the others so. They are
// still separate weights.
void identity(Context& op) {
  const std::vector<std::string>& names = op.node().inputs;
  if (names.empty() || !op.scope().has_initializer(names[0])) return pass_on(op);
  Tensor copy = op.stored_input(0).tensor();
  if (!copy.is_constant() || !is_float(copy.dtype)) return pass_on(op);
  const TensorId id = op.emitter().graph().tensors.add(std::move(copy));
  op.emitter().note_stored(id);
  op.give_stored({op.emitter(), id});
}

void dropout(Context& op) {
  op.ignore({"ratio", "seed"});
  const auto is_zero = [](Value value) { return value && value.number() == 0.0; };
  const bool drops_nothing = is_zero(op.stored_input(1));
  const Value training = op.stored_input(2);
  expect_supported(!training || is_zero(training) || drops_nothing, "may be in training mode");
  expect_supported(op.opset() >= 7 || op.flag("is_test") || op.real("ratio", 0.5F) == 0,
                   "is in training mode");
  const Value x = op.stored_input(0);
  op.give_stored(x);
  if (!op.wants(1)) return;
  op.give_stored(
      filled(shape_of(x), rounded_cast(x.index(1), op.opset() < 10 ? x.dtype() : DType::boolean)),
      1);
}

void reshape(Context& op) {
  const Value shape = op.opset() < 5 ? op.list(1, "shape") : op.input(1);
  const std::optional<Integers> known = shape.integers();
  const bool may_keep = !op.flag("allowzero") && (!known || std::ranges::count(*known, 0) > 0);
  op.give(emit(Reshape{may_keep ? Reshape::Kind::to_shape_keeping : Reshape::Kind::to_shape},
               {op.input(), shape}));
}

void flatten(Context& op) {
  const Value x = op.input();
  op.give(emit(Reshape{Reshape::Kind::flatten}, {x, x.list({op.integer("axis", 1)})}));
}

void squeeze(Context& op) {
  op.give(emit(Reshape{Reshape::Kind::squeeze}, {op.input(), op.list(1, "axes")}));
}

void unsqueeze(Context& op) {
  const Value axes = op.list(1, "axes");
  const std::optional<Integers> known = axes.integers();
  op.give(known ? unsqueezed(op.input(), *known)
                : emit(Reshape{Reshape::Kind::unsqueeze}, {op.input(), axes}));
}

void transpose(Context& op) {
  const Value x = op.input();
  Integers permutation = op.integers("perm");
  if (permutation.empty() && !x.rank()) return op.give(emit(Transpose{}, {x, reversed_axes(x)}));
  if (permutation.empty()) {
    for (size_t axis = x.known_rank(); axis-- > 0;)
      permutation.push_back(static_cast<int64_t>(axis));
  }
  op.give(transposed(x, permutation));
}

void concat(Context& op) {
  op.give(joined(op.inputs(), op.opset() < 4 ? op.integer("axis", 1) : op.integer("axis")));
}

void cut(Context& op) {
  const Value x = op.input();
  Value sizes = op.list(1, "split");
  if (sizes && op.opset() < 2) sizes = cast(sizes, DType::i64);  // they have the type of x
  const auto count = static_cast<int64_t>(op.output_count());
  expect(op.integer("num_outputs", count) == count, "num_outputs is not the number of outputs");
  const Values parts =
      emit_all(Cut{.uneven = op.opset() >= 18},
               {x, x.list({op.integer("axis", 0)}), sizes.is_empty() ? Value() : sizes},
               std::vector(count, x.dtype()));
  for (size_t i = 0; i < parts.size(); ++i) op.give(parts[i], i);
}

void slice(Context& op) {
  op.give(emit(SliceAxes{}, {op.input(), op.list(1, "starts"), op.list(2, "ends"),
                             op.list(3, "axes"), op.optional_input(4)}));
}

void expand(Context& op) { op.give(emit(BroadcastTo{.mutual = true}, {op.input(0), op.input(1)})); }

// Before opset 6, it takes one count and its axis, which may be floats.
void tile(Context& op) {
  const Value x = op.input();
  if (op.opset() >= 6) return op.give(emit(Tile{}, {x, op.input(1)}));
  const auto number = [&](size_t i) {
    return reshaped(cast(op.input(i), DType::i64), Integers{1});
  };
  const Value ones = filled(rank_of(x), x.index(1));
  op.give(emit(Tile{}, {x, emit(ScatterInto{}, {ones, number(2), number(1)})}));
}

// What negative pads leave of x.
Value cropped_by_pads(Value x, Value pads, Value axes) {
  const Values sides = equal_parts(pads, 0, 2);
  const Value zero = pads.like(0);
  const Value ends = where(less(sides[1], zero), sides[1], pads.like(kMaxElements));
  return emit(SliceAxes{}, {x, maximum(-sides[0], zero), ends, axes});
}

// From all the befores and then all the afters, of some axes, to a pair for every axis.
Value margins_from_pads(Value x, Value pads, Value axes) {
  const Value pairs = transposed(reshaped(pads, Integers{2, -1}), {1, 0});
  if (!axes) return pairs;
  const Value zeros = filled(joined({rank_of(x), x.list({2})}), pads.like(0));
  return emit(ScatterInto{.by_tuples = true}, {zeros, unsqueezed(axes, {1}), pairs});
}

Value pad_filler(Context& op, Value x) {
  const Value given = op.opset() < 11 ? x.like(op.real("value", 0)) : op.optional_input(2);
  return given.is_empty() || given.number() == 0.0 ? Value() : given;
}

enum class PadMode : uint8_t { constant, reflect, edge, wrap };

Value padded(PadMode mode, Value x, Value margins, Value filler) {
  if (mode == PadMode::constant)
    return emit(Pad{}, filler ? Values{x, margins, filler} : Values{x, margins});
  return emit(mode == PadMode::reflect ? Attributes(MirrorPad{}) : EdgePad{mode == PadMode::wrap},
              {x, margins});
}

void pad(Context& op) {
  const auto mode = op.choice<PadMode>("mode", {"constant", "reflect", "edge", "wrap"});
  const Value x = op.input();
  const Value pads = op.list(1, op.opset() < 2 ? "paddings" : "pads");
  const Value filler = pad_filler(op, x);
  const Value axes = op.optional_input(3);
  const std::optional<Integers> known = pads.integers();
  if (known && std::ranges::all_of(*known, [](int64_t each) { return each >= 0; })) {
    return op.give(padded(mode, x, margins_from_pads(x, pads, axes), filler));
  }
  // A crop may eat into a constant margin. The other modes continue what the crop has left.
  const Value margins = margins_from_pads(x, maximum(pads, pads.like(0)), axes);
  op.give(mode == PadMode::constant
              ? cropped_by_pads(padded(mode, x, margins, filler), pads, axes)
              : padded(mode, cropped_by_pads(x, pads, axes), margins, filler));
}

// Sees the channels of an NHWC image as a matrix of that shape, and transposes it.
Value with_channels_dealt(Value image, int64_t rows, int64_t columns) {
  const Value matrices = reshaped(image, Integers{0, 0, 0, rows, columns});
  return reshaped(transposed(matrices, {0, 1, 2, 4, 3}), Integers{0, 0, 0, -1});
}

template <bool Inverse>
void space_to_depth(Context& op) {
  const int32_t block = narrow(op.integer("blocksize"));
  const int64_t area = int64_t{block} * block;
  const bool channel_first = op.choice<bool>("mode", {"DCR", "CRD"});
  Value image = channels_last(op.input(), 2);
  if (Inverse && channel_first) image = with_channels_dealt(image, -1, area);
  image = emit(SpaceToDepth{block, Inverse}, {image});
  if (!Inverse && channel_first) image = with_channels_dealt(image, area, -1);
  op.give(channels_first(image, 2));
}

constexpr Translator kMovement[] = {
    {"Concat", concat},
    {"DepthToSpace", space_to_depth<true>},
    {"Dropout", dropout},
    {"Expand", expand},
    {"Flatten", flatten},
    {"Identity", identity},
    {"Pad", pad},
    {"Reshape", reshape},
    {"Slice", slice},
    {"SpaceToDepth", space_to_depth<false>},
    {"Split", cut},
    {"Squeeze", squeeze},
    {"Tile", tile},
    {"Transpose", transpose},
    {"Unsqueeze", unsqueeze},
};

}  // namespace

Translators movement_translators() { return kMovement; }

}  // namespace plait::onnx
