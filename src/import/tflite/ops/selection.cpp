#include "import/flexbuffer.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

void expect_arity(Context& op, size_t inputs, size_t outputs) {
  expect(op.inputs().size() == inputs && op.outputs().size() == outputs,
         "has {} inputs and {} outputs; expected {} and {}", op.inputs().size(),
         op.outputs().size(), inputs, outputs);
}

// The type of the indices is that of their tensor, whatever the options say.
void unique_values(Context& op) {
  expect_arity(op, 1, 2);
  const TensorId padded = op.builder().reencoded(op.outputs()[0], op.output());
  const TensorId count = op.graph().tensors.add({"count", DType::i32});
  op.builder().add(Unique{}, op.inputs(), {padded, op.outputs()[1], count});
  op.builder().add(Slice{}, {padded, op.builder().integers(std::array{0}), count},
                   {op.outputs()[0]});
}

void sorted_segment_sum(Context& op) {
  expect_arity(op, 2, 1);
  op.inputs().push_back(op.input_id(1));
  op.emit(SegmentReduce{.sorted = true});
}

template <SegmentReduce::Kind kKind>
void unsorted_segments(Context& op) {
  op.emit(SegmentReduce{kKind});
}

void hard_suppression(Context& op) {
  expect_arity(op, 5, 2);
  const TensorId scores = op.graph().tensors.add({"scores", DType::f32});
  op.builder().add(SuppressBoxes{}, op.inputs(), {op.outputs()[0], scores, op.outputs()[1]});
}

void detection_post_process(Context& op) {
  const flat::FlexMap options(op.custom_options());
  const auto number = [&](const char* key, std::optional<double> fallback = {}) {
    const std::optional<double> value = options.number(key);
    expect(value || fallback, "its option {} is missing", key);
    return value ? *value : *fallback;
  };
  const auto real = [&](const char* key) { return static_cast<float>(number(key)); };
  const auto count = [&](const char* key, std::optional<double> fallback = {}) {
    const double value = number(key, fallback);
    expect(value >= 0 && value <= INT32_MAX, "its option {} is {}; expected a count", key, value);
    return static_cast<int32_t>(value);
  };
  // The outputs are float32, whatever the file declares.
  for (size_t i = 0; i < op.outputs().size(); ++i) {
    op.output(i).dtype = DType::f32;
    op.output(i).quantization = {};
  }
  op.emit(Detect{
      .classes = count("num_classes"),
      .most_detections = count("max_detections"),
      .by_class = number("use_regular_nms", 0) != 0,
      .most_per_class = count("detections_per_class", 100),
      .classes_per_detection = count("max_classes_per_detection"),
      .least_score = real("nms_score_threshold"),
      .most_overlap = real("nms_iou_threshold"),
      .offset_scales = {real("y_scale"), real("x_scale"), real("h_scale"), real("w_scale")}});
}

void lsh_projection(Context& op) {
  enum : uint8_t { kSparse = 1, kDense };
  const uint8_t type = op.options(OptionsTag{4})[flat::Scalar<uint8_t>{0}];
  expect(type == kSparse || type == kDense, "has the type {}; expected SPARSE or DENSE", type);
  using enum HashProjection::Kind;
  op.emit(HashProjection{type == kSparse ? buckets : bits});
}

constexpr Translator kSelectionTranslators[] = {
    {"LSH_PROJECTION", lsh_projection},
    {"NON_MAX_SUPPRESSION_V4", hard_suppression},
    {"NON_MAX_SUPPRESSION_V5", [](Context& op) { op.emit(SuppressBoxes{}); }},
    {"SEGMENT_SUM", sorted_segment_sum},
    {"TFLite_Detection_PostProcess", detection_post_process},
    {"TOPK_V2", [](Context& op) { op.emit(TopK{}); }},
    {"UNIQUE", unique_values},
    {"UNSORTED_SEGMENT_MAX", unsorted_segments<SegmentReduce::Kind::maximum>},
    {"UNSORTED_SEGMENT_MIN", unsorted_segments<SegmentReduce::Kind::minimum>},
    {"UNSORTED_SEGMENT_PROD", unsorted_segments<SegmentReduce::Kind::product>},
    {"UNSORTED_SEGMENT_SUM", unsorted_segments<SegmentReduce::Kind::sum>},
    {"WHERE", [](Context& op) { op.emit(NonZero{}); }},
};

}  // namespace

Translators selection_translators() { return kSelectionTranslators; }

}  // namespace plait::tflite
