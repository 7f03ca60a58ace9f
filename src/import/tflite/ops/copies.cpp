// Operators that rearrange, repeat or pick elements.

#include "graph/composites.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

template <auto Op>
void emit_as(Context& op) {
  op.emit(Op);
}

// For operators that list the same operands in another order.
void reorder_inputs(Context& op, std::initializer_list<size_t> order) {
  expect(op.inputs().size() == order.size(), "has {} inputs; expected {}", op.inputs().size(),
         order.size());
  std::vector<TensorId> inputs;
  inputs.reserve(order.size());
  for (const size_t i : order) inputs.push_back(op.input_id(i));
  op.inputs() = std::move(inputs);
}

TensorId stored_scalar(Context& op, int64_t value) {
  return op.builder().stored_scalar(value, op.output());
}

void strided_slice(Context& op) {
  const flat::Table options = op.options(OptionsTag{32});
  const auto mask = [&](int slot) { return options[flat::Scalar<uint32_t>{slot}]; };
  constexpr flat::Scalar<bool> kOffset{5};
  op.emit(StridedSlice{.open_begin = mask(0),
                       .open_end = mask(1),
                       .ellipsis = mask(2),
                       .new_axis = mask(3),
                       .single = mask(4),
                       .relative_ends = options[kOffset]});
}

void expect_parts(Context& op, OptionsTag tag) {
  constexpr flat::Scalar<int32_t> kCount{0};
  const int32_t count = op.options(tag)[kCount];
  expect(count == std::ssize(op.outputs()), "has {} outputs for {} parts", op.outputs().size(),
         count);
}

void split_equally(Context& op) {
  expect_parts(op, OptionsTag{35});
  reorder_inputs(op, {1, 0});
  op.emit(Cut{});
}

void split_by_sizes(Context& op) {
  expect_parts(op, OptionsTag{79});
  reorder_inputs(op, {0, 2, 1});
  op.emit(Cut{});
}

void unpack(Context& op) {
  constexpr flat::Scalar<int32_t> kAxis{1};
  expect_parts(op, OptionsTag{64});
  reorder_inputs(op, {0});
  op.inputs().push_back(op.builder().integers({op.options(OptionsTag{64})[kAxis]}));
  op.emit(Cut{.drop_axis = true});
}

void pack(Context& op) {
  constexpr flat::Scalar<int32_t> kCount{0};
  constexpr flat::Scalar<int32_t> kAxis{1};
  const flat::Table options = op.options(OptionsTag{59});
  expect(options[kCount] == std::ssize(op.inputs()), "has {} inputs; expected {}",
         op.inputs().size(), options[kCount]);
  add_pack(op.values(), options[kAxis], op.result());
}

void rank_of(Context& op) {
  reorder_inputs(op, {0});
  add_rank(op.value(), op.result());
}

void fill_with(Context& op) {
  reorder_inputs(op, {1, 0});
  op.emit(BroadcastTo{});
}

void mirror_pad(Context& op) {
  constexpr flat::Scalar<uint8_t> kMode{0};
  const int mode = op.options(OptionsTag{77})[kMode];
  expect(mode <= 1, "has the mode {}; expected REFLECT (0) or SYMMETRIC (1)", mode);
  op.emit(MirrorPad{.repeat_edge = mode == 1});
}

template <bool Inverse>
void space_to_depth(Context& op) {
  constexpr flat::Scalar<int32_t> kBlockSize{0};
  op.emit(SpaceToDepth{op.options(OptionsTag{Inverse ? 94 : 19})[kBlockSize], Inverse});
}

void space_to_batch(Context& op) {
  op.inputs().push_back(
      stored_scalar(op, is_float(op.output().dtype) ? 0 : op.output().zero_point()));
  op.emit(SpaceToBatch{});
}

void matrix_diag(Context& op) {
  op.inputs().insert(op.inputs().begin(), stored_scalar(op, 0));
  op.emit(SetDiagonal{});
}

void gather(Context& op) {
  constexpr flat::Scalar<int32_t> kAxis{0};
  constexpr flat::Scalar<int32_t> kBatchDims{1};
  const flat::Table options = op.options(OptionsTag{23});
  op.emit(Gather{options[kAxis], options[kBatchDims]});
}

void embedding_lookup(Context& op) {
  reorder_inputs(op, {1, 0});
  if (op.input().dtype == DType::u8 && op.output().dtype == DType::f32) {
    // Early converters stored symmetric int8 tables under this type.
    expect_supported(op.input().is_constant() && op.input().zero_point() == 0,
                     "takes a uint8 table only as a constant with the zero point 0");
    Tensor table = op.input();
    table.dtype = DType::i8;
    op.inputs()[0] = op.graph().tensors.add(std::move(table));
  }
  op.emit(Gather{});
}

void scatter_nd(Context& op) {
  reorder_inputs(op, {1, 0, 2});
  op.inputs().push_back(stored_scalar(op, 0));
  op.emit(Scatter{Scatter::Kind::add_slices});
}

void sparse_to_dense(Context& op) {
  reorder_inputs(op, {2, 0, 1, 3});
  op.emit(Scatter{Scatter::Kind::set_elements});
}

void one_hot(Context& op) {
  constexpr flat::Scalar<int32_t> kAxis{0};
  op.emit(OneHot{op.options(OptionsTag{61})[kAxis]});
}

void reverse_sequence(Context& op) {
  constexpr flat::Scalar<int32_t> kSequenceAxis{0};
  constexpr flat::Scalar<int32_t> kBatchAxis{1};
  const flat::Table options = op.options(OptionsTag{87});
  op.emit(ReverseSequence{options[kSequenceAxis], options[kBatchAxis]});
}

constexpr Translator kCopyTranslators[] = {
    {"BATCH_TO_SPACE_ND", emit_as<SpaceToBatch{.inverse = true}>},
    {"BROADCAST_ARGS", emit_as<BroadcastShapes{}>},
    {"BROADCAST_TO", emit_as<BroadcastTo{}>},
    {"DEPTH_TO_SPACE", space_to_depth<true>},
    {"DILATE", emit_as<Dilate{}>},
    {"DYNAMIC_UPDATE_SLICE", emit_as<UpdateSlice{}>},
    {"EMBEDDING_LOOKUP", embedding_lookup},
    {"EXPAND_DIMS", emit_as<Reshape{Reshape::Kind::expand}>},
    {"FILL", fill_with},
    {"GATHER", gather},
    {"GATHER_ND", emit_as<Gather{.by_tuples = true}>},
    {"MATRIX_DIAG", matrix_diag},
    {"MATRIX_SET_DIAG", emit_as<SetDiagonal{}>},
    {"MIRROR_PAD", mirror_pad},
    {"ONE_HOT", one_hot},
    {"PACK", pack},
    {"RANGE", emit_as<Arange{}>},
    {"RANK", rank_of},
    {"REVERSE_SEQUENCE", reverse_sequence},
    {"REVERSE_V2", emit_as<Reverse{}>},
    {"SCATTER_ND", scatter_nd},
    {"SLICE", emit_as<Slice{}>},
    {"SPACE_TO_BATCH_ND", space_to_batch},
    {"SPACE_TO_DEPTH", space_to_depth<false>},
    {"SPARSE_TO_DENSE", sparse_to_dense},
    {"SPLIT", split_equally},
    {"SPLIT_V", split_by_sizes},
    {"STRIDED_SLICE", strided_slice},
    {"TILE", emit_as<Tile{}>},
    {"TRANSPOSE", emit_as<Transpose{}>},
    {"UNPACK", unpack},
};

}  // namespace

Translators copy_translators() { return kCopyTranslators; }

}  // namespace plait::tflite
