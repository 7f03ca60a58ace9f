// Operators that scale and shift by a mean, a variance or a norm.

#include "import/onnx/quantization/encodings.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

constexpr float kUsualEpsilon = 1e-5F;

// A vector, shaped to broadcast along axis 1 of x.
Value along_channels(Value vector, Value x) {
  Integers shape(std::max<size_t>(x.known_rank(), 2) - 1, 1);
  shape[0] = -1;
  return reshaped(vector, shape);
}

Value scaled_by_channel(Value x, Value factors, Value offsets) {
  return x * along_channels(cast(factors, x.dtype()), x) +
         along_channels(cast(offsets, x.dtype()), x);
}

void batch_normalization(Context& op) {
  op.ignore({"momentum"});
  expect_supported(op.opset() < 7 ? op.flag("is_test") : !op.flag("training_mode"),
                   "is in training mode");
  expect_supported(op.flag("spatial", true), "has statistics for each position");
  for (const size_t i : {3, 4}) op.emitter().note_not_learnt(op.input(i));
  const Value factors =
      op.input(1) / unary(Unary::Kind::sqrt, op.input(4) + op.real("epsilon", kUsualEpsilon));
  op.give(scaled_by_channel(op.input(), factors, op.input(2) - op.input(3) * factors));
}

// [batch, groups, all the rest], with each row standardized. No groups stands for the channels.
Value standardized_groups(Context& op, int64_t groups) {
  return emit(LayerNorm{op.real("epsilon", kUsualEpsilon)},
              {reshaped(op.input(), Integers{0, groups, -1})});
}

bool is_all(Value x, float number) {
  const Tensor& tensor = x.tensor();
  for (int64_t i = 0; tensor.is_constant() && i < tensor.elements(); ++i) {
    if (element_as<float>(tensor.dtype, tensor.constant.data(), i) != number) return false;
  }
  return tensor.is_constant();
}

// PyTorch spells a group normalization as one of reshaped instances, whose ones and zeros were
// never weights.
void note_fillers(Context& op) {
  const Operation* producer = op.emitter().producer(op.input().id());
  if (producer == nullptr || producer->as<Reshape>() == nullptr) return;
  if (!is_all(op.input(1), 1) || !is_all(op.input(2), 0)) return;
  for (const size_t i : {1, 2}) op.emitter().note_not_learnt(op.input(i));
}

void instance_normalization(Context& op) {
  if (op.emitter().depth() == 0) note_fillers(op);
  op.give(reshaped(scaled_by_channel(standardized_groups(op, 0), op.input(1), op.input(2)),
                   shape_of(op.input())));
}

// Before opset 21 there is a scale for each group, not each channel.
void group_normalization(Context& op) {
  op.ignore({"stash_type"});
  const int64_t groups = op.integer("num_groups");
  expect(groups > 0, "has {} groups", groups);
  const Value rows = standardized_groups(op, groups);
  const Value shape = shape_of(op.input());
  op.give(op.opset() < 21 ? reshaped(scaled_by_channel(rows, op.input(1), op.input(2)), shape)
                          : scaled_by_channel(reshaped(rows, shape), op.input(1), op.input(2)));
}

// Along the last axis. The operation takes the scale and bias unless they broadcast.
Value layer_normalized(LayerNorm norm, Value x, Value scale, Value bias) {
  const auto spans_a_row = [](Value operand) {
    return !operand || (operand.shape() != nullptr && operand.rank() == size_t{1} &&
                        product(*operand.shape()) > 1);
  };
  if (spans_a_row(scale) && spans_a_row(bias)) return emit(norm, {x, scale, bias});
  const Value scaled = emit(norm, {x}) * scale;
  return bias ? scaled + bias : scaled;
}

// Outputs 1 and 2: the mean of each row, and the inverse of its deviation.
void give_row_statistics(Context& op, Value rows, const LayerNorm& norm, int64_t axis) {
  if (!op.wants(1) && !op.wants(2)) return;
  const Value shape = shape_of(op.input());
  const Value kept =
      joined({sliced(shape, 0, 0, axis), filled(shape_of(sliced(shape, 0, axis)), shape.like(1))});
  const Value mean =
      norm.centres ? reduced(Reduce::Kind::mean, rows, {-1}) : filled(kept, rows.like(0));
  const Value variance = reduced(Reduce::Kind::mean, unary(Unary::Kind::square, rows - mean), {-1});
  op.give_stored(reshaped(rounded_cast(mean, DType::f32), kept), 1);
  op.give_stored(
      reshaped(rounded_cast(unary(Unary::Kind::rsqrt, variance + norm.epsilon), DType::f32), kept),
      2);
}

template <bool Centres>
void layer_normalization(Context& op) {
  op.ignore({"stash_type"});
  const LayerNorm norm{op.real("epsilon", kUsualEpsilon), Centres};
  const int64_t axis = op.integer("axis", -1);
  const Value x = op.input();
  const Value scale = op.input(1);
  const Value bias = Centres ? op.optional_input(2) : Value();
  const bool is_last = is_last_axis(x, axis);
  const Value rows = is_last ? x : emit(Reshape{Reshape::Kind::flatten}, {x, x.list({axis})});
  if (Centres) give_row_statistics(op, rows, norm, axis);
  if (is_last) return op.give(layer_normalized(norm, x, scale, bias));
  const Value scaled = reshaped(emit(norm, {rows}), shape_of(x)) * scale;
  op.give(bias ? scaled + bias : scaled);
}

// Adds a residual and a bias first, and gives that sum as output 3.
template <bool Centres>
void skip_layer_normalization(Context& op) {
  const Value bias = op.optional_input(Centres ? 4 : 3);
  const Value sum = (bias ? op.input() + bias : op.input()) + op.input(1);
  const LayerNorm norm{op.real("epsilon", 1e-12F), Centres};
  op.give(layer_normalized(norm, sum, op.input(2), Centres ? op.optional_input(3) : Value()));
  give_row_statistics(op, sum, norm, -1);
  op.give(sum, 3);
}

// The inputs that BERT's first layer starts with, in either of its forms.
enum EmbeddingInput : uint8_t {
  kIds,
  kSegments,
  kWords,
  kPositionTable,
  kSegmentTable,
  kGamma,
  kBeta,
  kTokenMask
};

// `parameter` gives the floats of a table, gamma or beta. Output 1 counts the tokens that the mask
// keeps.
void embed(Context& op, FunctionRef<Value(size_t)> parameter, Value positions = {}) {
  const Value ids = op.input(kIds);
  if (!positions) positions = counting(length_of(ids, 1));
  Value sum = gathered(parameter(kWords), ids) + gathered(parameter(kPositionTable), positions);
  if (op.optional_input(kSegments))
    sum = sum + gathered(parameter(kSegmentTable), op.input(kSegments));
  op.give(layer_normalized({op.real("epsilon", 1e-12F)}, sum, parameter(kGamma), parameter(kBeta)));
  const Value mask = op.optional_input(kTokenMask);
  op.give(
      mask ? reduced(Reduce::Kind::sum, mask, {1}, false) : filled(length_of(ids, 0), ids.like(0)),
      1);
  op.give(sum, 2);
}

void embed_layer_normalization(Context& op) {
  op.ignore({"mask_index_type"});
  embed(
      op, [&](size_t i) { return op.input(i); }, op.optional_input(kTokenMask + 1));
}

// The mask is followed by a scale for each parameter, and then a zero point for each.
void quantized_embed_layer_normalization(Context& op) {
  constexpr size_t kParameters = kTokenMask - kWords;
  embed(op, [&](size_t i) {
    const size_t scale = i + kParameters + 1;
    return dequantized(op.input(i), {op.input(scale), op.input(scale + kParameters)});
  });
}

void local_response(Context& op) {
  const int32_t size = narrow(op.integer("size"));
  expect_supported(size % 2 == 1, "its size is {}; expected an odd number", size);
  const LocalResponse response{size / 2, op.real("bias", 1),
                               op.real("alpha", 1e-4F) / static_cast<float>(size),
                               op.real("beta", 0.75F)};
  op.give(along_last_axis(op.input(), 1, [&](Value rows) { return emit(response, {rows}); }));
}

void lp_normalization(Context& op) {
  const Value x = op.input();
  const int64_t p = op.integer("p", 2);
  expect(p == 1 || p == 2, "p is {}; expected 1 or 2", p);
  const Value sum =
      reduced(Reduce::Kind::sum, unary(p == 1 ? Unary::Kind::abs : Unary::Kind::square, x),
              {op.integer("axis", -1)});
  const Value norm = p == 1 ? sum : unary(Unary::Kind::sqrt, sum);
  op.give(x / where(equal(norm, x.like(0)), x.like(1), norm));
}

void mean_variance_normalization(Context& op) {
  const Value x = op.input();
  Integers axes = op.attribute("axes") != nullptr ? op.integers("axes") : Integers{0, 2, 3};
  if (op.opset() < 9) axes = op.flag("across_channels") ? Integers{0, 1, 2, 3} : Integers{0, 2, 3};
  if (axes.empty()) {
    while (axes.size() < x.known_rank()) axes.push_back(std::ssize(axes));
  }
  const Value centred = x - reduced(Reduce::Kind::mean, x, axes);
  if (op.opset() < 9 && !op.flag("normalize_variance", true)) return op.give(centred);
  const Value variance = reduced(Reduce::Kind::mean, unary(Unary::Kind::square, centred), axes);
  op.give(centred / (unary(Unary::Kind::sqrt, variance) + op.real("epsilon", 1e-9F)));
}

constexpr Translator kNormalizations[] = {
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LayerNormalization", layer_normalization<true>},
    {"LpNormalization", lp_normalization},
    {"LRN", local_response},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"RMSNormalization", layer_normalization<false>},
    {"SimplifiedLayerNormalization", layer_normalization<false>},  // ONNX Runtime's name for that
    {"EmbedLayerNormalization", embed_layer_normalization, kMicrosoft},
    {"QEmbedLayerNormalization", quantized_embed_layer_normalization, kMicrosoft},
    {"SkipLayerNormalization", skip_layer_normalization<true>, kMicrosoft},
    {"SkipSimplifiedLayerNormalization", skip_layer_normalization<false>, kMicrosoft},
};

}  // namespace

Translators normalization_translators() { return kNormalizations; }

}  // namespace plait::onnx
