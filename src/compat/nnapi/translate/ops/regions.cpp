// The stages of detectors. The graph has them in float32, so quantized operands are converted.
#include "compat/nnapi/translate/operands.h"
#include "compat/nnapi/translate/translators.h"

namespace plait::nnapi {
namespace {

void expect_eighths_if_boxes(const Tensor& tensor) {
  if (tensor.dtype != DType::u16) return;
  expect(tensor.scale() == 0.125F && tensor.zero_point() == 0,
         "{} has the scale {} and the zero point {}; expected 0.125 and 0", tensor.name,
         tensor.scale(), tensor.zero_point());
}

std::vector<TensorId> dequantized_inputs(Context& op, std::vector<TensorId> inputs) {
  for (TensorId& input : inputs) {
    expect_eighths_if_boxes(op.tensor(input));
    if (op.tensor(input).is_quantized()) input = op.builder().converted(input, {});
  }
  return inputs;
}

// A new tensor that stands for output i, before that is quantized.
TensorId unquantized_result(Context& op, size_t i) {
  const Tensor& output = op.tensor(op.output(i));
  expect_eighths_if_boxes(output);
  return op.builder().reencoded(op.output(i),
                                {.dtype = output.is_quantized() ? DType::f32 : output.dtype});
}

void emit_in_float32(Context& op, const Attributes& attributes, std::vector<TensorId> inputs) {
  std::vector<TensorId> results = op.outputs();
  for (size_t i = 0; i < results.size(); ++i) {
    if (op.tensor(results[i]).is_quantized()) results[i] = unquantized_result(op, i);
  }
  op.builder().add(attributes, dequantized_inputs(op, std::move(inputs)), results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] != op.output(i)) op.builder().add(Convert{}, {results[i]}, {op.output(i)});
  }
}

// For an operation that pads its lists and counts the picks. The second list is of boxes.
void emit_picks(Context& op, const Attributes& attributes, std::vector<TensorId> inputs) {
  GraphBuilder& builder = op.builder();
  std::vector<TensorId> lists;
  lists.reserve(op.output_count() + 1);
  for (size_t i = 0; i < op.output_count(); ++i) lists.push_back(unquantized_result(op, i));
  const TensorId count = lists.emplace_back(builder.graph().tensors.add({"count", DType::i32}));
  builder.add(attributes, dequantized_inputs(op, std::move(inputs)), lists);

  const TensorId box_count = joined({{builder, count}, {builder, builder.integers({4})}}).id();
  for (size_t i = 0; i < op.output_count(); ++i) {
    const TensorId list = builder.converted(lists[i], op.tensor(op.output(i)));
    const TensorId origin = i == 1 ? builder.integers({0, 0}) : builder.integers({0});
    builder.add(Slice{}, {list, origin, i == 1 ? box_count : count}, {op.output(i)});
  }
}

// The two pooling operations start alike, and end in the layout.
void pool_regions(Context& op, PoolRegions pool) {
  pool.height = op.integer(3);
  pool.width = op.integer(4);
  pool.stride = {op.real(5), op.real(6)};
  const bool is_nchw = op.flag(op.input_count() - 1);
  const std::vector<TensorId> inputs =
      dequantized_inputs(op, {op.image(0, is_nchw), op.input(1), op.input(2)});
  if (op.tensor(op.output()).is_quantized()) {
    op.emit_on_image(Convert{}, {emit(pool, values_of(op.builder(), inputs)).id()}, is_nchw);
  } else {
    op.emit_on_image(pool, inputs, is_nchw);
  }
}

void roi_align(Context& op) {
  pool_regions(op, {.samples_y = op.integer(7), .samples_x = op.integer(8)});
}

void roi_pooling(Context& op) { pool_regions(op, {.kind = PoolRegions::Kind::maximum}); }

void bbox_transform(Context& op) { emit_in_float32(op, MoveBoxes{}, op.inputs(0, 4)); }

void box_with_nms_limit(Context& op) {
  const int32_t kernel = op.integer(5);
  expect(kernel >= 0 && kernel <= 2, "has the kernel {}; expected 0, 1 or 2", kernel);
  emit_picks(op,
             KeepBoxes{.entry_score = op.real(3),
                       .least_score = op.real(8),
                       .most_per_image = op.integer(4),
                       .decay = static_cast<KeepBoxes::Decay>(kernel),
                       .overlap = op.real(6),
                       .sigma = op.real(7)},
             op.inputs(0, 3));
}

void generate_proposals(Context& op) {
  const bool is_nchw = op.flag(10);
  emit_picks(op,
             ProposeBoxes{.stride = {op.real(4), op.real(5)},
                          .most_candidates = op.integer(6),
                          .most_proposals = op.integer(7),
                          .overlap = op.real(8),
                          .least_size = op.real(9)},
             {op.image(0, is_nchw), op.image(1, is_nchw), op.input(2), op.input(3)});
}

// In float16 a smaller curvature is only rounding.
void heatmap_max_keypoint(Context& op) {
  const FindKeypoints find = is_float16(op.operand(0)) ? FindKeypoints{1e-3F} : FindKeypoints{};
  emit_in_float32(op, find, {op.image(0, op.flag(2)), op.input(1)});
}

void detection_postprocessing(Context& op) {
  const bool by_class = op.flag(7);
  const Detect detect{.classes = Detect::kAllButBackground,
                      .most_detections = op.integer(8),
                      .by_class = by_class,
                      .most_per_class = op.integer(10),
                      .classes_per_detection = by_class ? 1 : op.integer(9),
                      .least_score = op.real(11),
                      .most_overlap = op.real(12),
                      .offset_scales = {op.real(3), op.real(4), op.real(5), op.real(6)},
                      .ties_lose = true,
                      .packed = true,
                      .first_label = op.flag(13) ? 1 : 0};
  GraphBuilder& builder = op.builder();
  const TensorId classes = builder.reencoded(op.output(2), {});
  const TensorId count = builder.reencoded(op.output(3), {});
  builder.add(detect, {op.input(1), op.input(0), op.input(2)},
              {op.output(1), classes, op.output(0), count});
  builder.add(Cast{}, {classes}, {op.output(2)});
  builder.add(Cast{}, {count}, {op.output(3)});
}

constexpr Translator kRegionTranslators[] = {
    {"AXIS_ALIGNED_BBOX_TRANSFORM", {"R T I R > R", kReals}, bbox_transform},
    {"BOX_WITH_NMS_LIMIT", {"T R I f ii fff > T R II", kReals}, box_with_nms_limit},
    {"DETECTION_POSTPROCESSING",
     {"TTT ffff b iii ff b > TT II", kFloats},
     detection_postprocessing},
    {"GENERATE_PROPOSALS", {"TT N R ff ii ff b > T R I", kReals}, generate_proposals},
    {"HEATMAP_MAX_KEYPOINT", {"T R b > T R", kReals}, heatmap_max_keypoint},
    {"ROI_ALIGN", {"T R I ii ff ii b > T", kReals}, roi_align},
    {"ROI_POOLING", {"T R I ii ff b > T", kReals}, roi_pooling},
};

}  // namespace

Translators region_translators() { return kRegionTranslators; }

}  // namespace plait::nnapi
