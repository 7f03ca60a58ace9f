#include "export/tflite/operators.h"

#include <flatbuffers/flexbuffers.h>

#include "export/tflite/types.h"

namespace plait::writer {
namespace {

using tflite::FusedActivation;
using tflite::Padding;

template <class T>
uint8_t byte(T value) {
  return static_cast<uint8_t>(value);
}

// Null unless `kind` is listed.
template <class Kind>
const char* name_among(Kind kind, std::initializer_list<std::pair<Kind, const char*>> names) {
  const auto found = std::ranges::find(names, kind, &std::pair<Kind, const char*>::first);
  return found != names.end() ? found->second : nullptr;
}

const char* function_name(Unary::Kind kind) {
  using enum Unary::Kind;
  // clang-format off
  return name_among(kind, {
      {abs, "ABS"}, {ceil, "CEIL"}, {cos, "COS"}, {elu, "ELU"}, {exp, "EXP"}, {floor, "FLOOR"},
      {hard_swish, "HARD_SWISH"}, {log, "LOG"}, {logistic, "LOGISTIC"}, {negate, "NEG"},
      {round, "ROUND"}, {rsqrt, "RSQRT"}, {sign, "SIGN"}, {sin, "SIN"}, {sqrt, "SQRT"},
      {square, "SQUARE"}, {tanh, "TANH"}});
  // clang-format on
}

// XNNPACK does not take RELU_0_TO_1, which would cut a network into pieces.
const char* clamp_name(Activation clamp) {
  return name_among(
      clamp,
      {{Activation::relu(), "RELU"}, {Activation::relu6(), "RELU6"}, {{-1, 1}, "RELU_N1_TO_1"}});
}

// Of those without options.
const char* function_name(Binary::Kind kind, DType dtype) {
  using enum Binary::Kind;
  // clang-format off
  if (dtype == DType::boolean) {
    return name_among(kind, {
        {maximum, "LOGICAL_OR"}, {minimum, "LOGICAL_AND"}, {multiply, "LOGICAL_AND"},
        {bitwise_xor, "NOT_EQUAL"}});
  }
  return name_among(kind, {
      {atan2, "ATAN2"}, {bitwise_xor, "BITWISE_XOR"}, {floor_divide, "FLOOR_DIV"},
      {floor_modulo, "FLOOR_MOD"}, {maximum, "MAXIMUM"}, {minimum, "MINIMUM"}, {power, "POW"},
      {prelu, "PRELU"}, {shift_right, "RIGHT_SHIFT"}, {squared_difference, "SQUARED_DIFFERENCE"}});
  // clang-format on
}

std::string detection_options(const Detect& op, int32_t classes) {
  flexbuffers::Builder map;
  map.Map([&] {
    map.Int("num_classes", classes);
    map.Int("max_detections", op.most_detections);
    map.Bool("use_regular_nms", op.by_class);
    map.Int("detections_per_class", op.most_per_class);
    map.Int("max_classes_per_detection", op.classes_per_detection);
    map.Float("nms_score_threshold", op.least_score);
    map.Float("nms_iou_threshold", op.most_overlap);
    const float* scale = op.offset_scales;
    for (const char* key : {"y_scale", "x_scale", "h_scale", "w_scale"}) map.Float(key, *scale++);
  });
  map.Finish();
  return {map.GetBuffer().begin(), map.GetBuffer().end()};
}

// A call for each operation that has an operator. The numbers are those of the options' tables.
class Translation {
 public:
  using Result = std::optional<Operator>;

  Translation(const Operation& operation, GraphBuilder& builder)
      : node_(builder.graph().node(operation)), inputs_(operation.inputs), builder_(builder) {
    if (const auto fused = fused_form(operation.applied_activation())) activation_ = byte(*fused);
  }

  // ---- Products and windows ----

  Result operator()(const Conv& op) const {
    const ConvGeometry conv = op.geometry(node_);
    const auto padding = padding_form({conv.height, conv.width});
    const bool is_depthwise = op.filter == Conv::Filter::ihwo && conv.group_inputs() == 1;
    if (!padding || !activation_ || is_dynamic_product(node_)) return {};
    if (!is_depthwise && op.filter != Conv::Filter::ohwi) return {};
    if (!is_depthwise && conv.groups > 1 && conv.group_inputs() == 1) return {};  // it can be one
    const auto [height, width] = std::pair(op.window.height, op.window.width);
    Operator result{"CONV_2D",
                    {in(0), in(1), bias(conv.output_channels)},
                    1,
                    {byte(*padding), width.stride, height.stride, *activation_, width.dilation,
                     height.dilation}};
    if (!is_depthwise) return from_version(conv.groups > 1 ? 6 : 1, result);
    result.name = "DEPTHWISE_CONV_2D";
    result.options_tag = 2;
    result.options.insert(result.options.begin() + 3, static_cast<int32_t>(conv.group_outputs()));
    return from_version(width.dilation > 1 || height.dilation > 1 ? 2 : 1, result);
  }

  Result operator()(const FullyConnected& op) const {
    if (op.transposed || !activation_ || is_dynamic_product(node_)) return {};
    const bool keeps_dims = op.keep_dims && node_.input().rank() != 2;
    const bool is_hybrid = node_.input().dtype == DType::f32 && node_.input(1).dtype != DType::f32;
    return from_version(keeps_dims ? 5 : 1,
                        {"FULLY_CONNECTED",
                         {in(0), in(1), bias(node_.input(1).shape[0])},
                         8,
                         {*activation_, byte(0), byte(keeps_dims), byte(is_hybrid)}});
  }

  Result operator()(const TransposeConv& op) const {
    const TransposeConv::Geometry conv = op.geometry(node_);
    const auto padding = padding_form({conv.height, conv.width});
    if (!padding || !activation_ || conv.height.dilation > 1 || conv.width.dilation > 1) return {};
    Operator result{
        "TRANSPOSE_CONV",
        {list(node_.output().shape), in(1), in(0)},
        49,
        {byte(*padding), op.window.width.stride, op.window.height.stride, *activation_}};
    const bool needs_bias = node_.has_input(2) || node_.input().is_quantized();
    if (needs_bias) result.inputs.push_back(bias(conv.output_channels));
    return from_version(*activation_ != 0 ? 4 : needs_bias ? 3 : 1, result);
  }

  Result operator()(const BatchMatMul& op) const {
    if (node_.input().elements() == 0) return {};
    return plain("BATCH_MATMUL", 101, {byte(op.transpose_a), byte(op.transpose_b)});
  }

  Result operator()(const Conv3D& op) const {
    return volume("CONV_3D", op.window, node_.input().shape, {in(0), in(1), in(2)});
  }
  Result operator()(const TransposeConv3D& op) const {
    const Shape& shape = node_.output().shape;
    return volume("CONV_3D_TRANSPOSE", op.window, shape, {list(shape), in(1), in(0), in(2)});
  }

  Result operator()(const Pool& op) const {
    const PoolGeometry pool = op.geometry(node_);
    const auto padding = padding_form({pool.height, pool.width});
    const bool counts_padding = op.counts_padding && op.kind != Pool::Kind::max &&
                                (pool.height.reads_padding() || pool.width.reads_padding());
    if (!padding || !activation_ || counts_padding) return {};
    return plain(std::array{"MAX_POOL_2D", "AVERAGE_POOL_2D", "L2_POOL_2D"}[byte(op.kind)], 5,
                 {byte(*padding), op.window.width.stride, op.window.height.stride, op.width,
                  op.height, *activation_});
  }

  Result operator()(const Resize& op) const {
    return from_version(op.half_pixel_centers ? 3 : 1,
                        {"RESIZE_BILINEAR",
                         {in(0), list(node_.integers(1))},
                         15,
                         {{}, {}, byte(op.align_corners), byte(op.half_pixel_centers)}});
  }
  Result operator()(const ResizeNearest& op) const {
    return from_version(op.align_corners || op.half_pixel_centers ? 3 : 1,
                        {"RESIZE_NEAREST_NEIGHBOR",
                         {in(0), list(node_.integers(1))},
                         74,
                         {byte(op.align_corners), byte(op.half_pixel_centers)}});
  }

  // ---- Element by element ----

  Result operator()(const Unary& op) const {
    if (op.kind == Unary::Kind::identity) return plain(clamp_name(op.activation));
    if (!op.activation.is_identity()) return {};
    switch (op.kind) {
      case Unary::Kind::gelu: return plain("GELU", 116, {byte(false)});
      case Unary::Kind::gelu_tanh: return plain("GELU", 116, {byte(true)});
      case Unary::Kind::leaky_relu: return plain("LEAKY_RELU", 75, {op.slope});
      default: return plain(function_name(op.kind));
    }
  }

  Result operator()(const Binary& op) const {
    const Tensor& a = node_.input(0);
    const bool is_whole = is_numeric(a, kInteger | kBool);
    if (!activation_ || (is_whole && *activation_ != 0)) return {};
    if (op.kind == Binary::Kind::prelu && a.shape != node_.output().shape) return {};
    if (op.kind == Binary::Kind::atan2 && a.shape != node_.input(1).shape) return {};
    if (const char* name = function_name(op.kind, a.dtype)) {
      return *activation_ == 0 ? plain(name) : Result();
    }
    switch (op.kind) {  // the `false` lets int16 have scales that are no powers of two
      case Binary::Kind::add: return plain("ADD", 11, {*activation_, byte(false)});
      case Binary::Kind::subtract: return plain("SUB", 28, {*activation_, byte(false)});
      case Binary::Kind::multiply: return plain("MUL", 21, {*activation_});
      case Binary::Kind::divide: return plain("DIV", 29, {*activation_});
      default: return {};
    }
  }

  Result operator()(const Convert& /*op*/) const {
    const Tensor& from = node_.input();
    const Tensor& to = node_.output();
    if (to.is_quantized()) {
      return from_version(to.quantization.per_channel() ? 3 : 1, {"QUANTIZE", inputs_});
    }
    if (!from.is_quantized() && !from.is_constant()) return (*this)(Cast{});
    return from_version(from.quantization.per_channel() ? 5 : 1, {"DEQUANTIZE", inputs_});
  }

  Result operator()(const Cast& /*op*/) const {
    return plain("CAST", 37, {type_code(node_.input()), type_code(node_.output())});
  }
  Result operator()(const Bitcast& /*op*/) const { return plain("BITCAST"); }

  Result operator()(const Compare& op) const {
    return plain(std::array{"EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL"}[byte(op.kind)]);
  }
  Result operator()(const Select& op) const {
    return op.condition_shape(node_) == node_.input(0).shape ? plain("SELECT_V2") : Result();
  }
  Result operator()(const Bucketize& /*op*/) const {
    const Tensor& boundaries = node_.input(1);
    if (!boundaries.is_constant()) return {};
    const auto* first = reinterpret_cast<const float*>(boundaries.constant.data());
    return Operator{"BUCKETIZE", {in(0)}, 115, {std::vector(first, first + boundaries.elements())}};
  }

  // ---- Along axes ----

  Result operator()(const Reduce& op) const {
    Shape axes;
    for (size_t axis = 0; axis < node_.input().rank(); ++axis) {
      if ((Reduce::axes(node_) >> axis & 1) != 0) axes.push_back(static_cast<int64_t>(axis));
    }
    if (axes.empty()) return {};
    const char* name =
        node_.input().dtype != DType::boolean
            ? std::array{"MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"}[byte(op.kind)]
            : (op.kind == Reduce::Kind::max ? "REDUCE_ANY" : "REDUCE_ALL");
    return Operator{name, {in(0), list(axes)}, 27, {byte(op.keep_dims)}};
  }

  Result operator()(const ArgReduce& op) const {
    const bool is_max = op.kind == ArgReduce::Kind::max;
    return Operator{is_max ? "ARG_MAX" : "ARG_MIN",
                    {in(0), axis_operand()},
                    byte(is_max ? 40 : 57),
                    {type_code(node_.output())}};
  }
  Result operator()(const CumulativeSum& op) const {
    return Operator{"CUMSUM", {in(0), axis_operand()}, 102, {byte(op.exclusive), byte(op.reverse)}};
  }
  Result operator()(const Softmax& op) const { return plain("SOFTMAX", 9, {op.beta}); }
  Result operator()(const Normalize& op) const {
    if (op.kind == Normalize::Kind::log_softmax) return plain("LOG_SOFTMAX");
    return plain("L2_NORMALIZATION", 12, {byte(FusedActivation::none)});
  }
  Result operator()(const LocalResponse& op) const {
    if (node_.input().rank() != 4) return {};
    return plain("LOCAL_RESPONSE_NORMALIZATION", 13, {op.radius, op.bias, op.alpha, op.beta});
  }
  Result operator()(const RealFft& /*op*/) const {
    return RealFft::width(node_) > 1 ? with_lists("RFFT2D", {1}) : Result();
  }
  Result operator()(const ComplexPart& op) const {
    return plain(std::array{"REAL", "IMAG", "COMPLEX_ABS"}[byte(op.kind)]);
  }

  // ---- Moves ----

  Result operator()(const Reshape& /*op*/) const {
    const Shape& shape = node_.output().shape;
    return Operator{"RESHAPE", {in(0), list(shape)}, 17, {in_int32(shape)}};
  }

  Result operator()(const Concat& op) const {
    const auto axis = static_cast<int32_t>(resolve_axis(op.axis, node_.output().rank()));
    Operator result{"CONCATENATION", inputs_, 10, {axis, byte(FusedActivation::none)}};
    std::erase_if(result.inputs, [&](TensorId id) { return builder_.tensor(id).elements() == 0; });
    return result;
  }

  Result operator()(const Pad& /*op*/) const {
    Operator result{node_.has_input(2) ? "PADV2" : "PAD", {in(0), margins(1)}};
    if (node_.has_input(2)) result.inputs.push_back(in(2));
    return result;
  }
  Result operator()(const MirrorPad& op) const {
    return Operator{"MIRROR_PAD", {in(0), margins(1)}, 77, {byte(op.repeat_edge)}};
  }

  Result operator()(const Transpose& /*op*/) const {
    if (is_mere_reshape(node_)) return {};
    return Operator{"TRANSPOSE", {in(0), list(listed_axes())}};
  }
  Result operator()(const Reverse& /*op*/) const {
    if (node_.input(1).elements() != 1) return {};
    return Operator{"REVERSE_V2", {in(0), list(listed_axes())}};
  }
  Result operator()(const Slice& /*op*/) const {
    return Operator{"SLICE", {in(0), list(node_.integers(1)), list(node_.output().shape)}};
  }

  Result operator()(const StridedSlice& op) const {
    Result result = with_lists("STRIDED_SLICE", {1, 2, 3});
    result->options_tag = 32;
    for (const uint32_t mask : {op.open_begin, op.open_end, op.ellipsis, op.new_axis, op.single}) {
      result->options.emplace_back(static_cast<int32_t>(mask));
    }
    result->options.emplace_back(byte(op.relative_ends));
    return from_version(op.relative_ends ? 8 : (op.ellipsis | op.new_axis) != 0 ? 6 : 1, *result);
  }

  Result operator()(const Cut& op) const {
    const size_t axis = ArgReduce::axis(node_);
    const auto count = static_cast<int32_t>(node_.output_count());
    if (op.drop_axis) return Operator{"UNPACK", {in(0)}, 64, {count, static_cast<int32_t>(axis)}};
    std::vector<int32_t> sizes(count);
    for (int i = 0; i < count; ++i) sizes[i] = static_cast<int32_t>(node_.output(i).shape[axis]);
    if (std::ranges::count(sizes, 0) > 0) return {};
    if (std::ranges::count(sizes, sizes[0]) == count) {
      return Operator{"SPLIT", {axis_operand(), in(0)}, 35, {count}};
    }
    return Operator{"SPLIT_V", {in(0), builder_.integers(sizes), axis_operand()}, 79, {count}};
  }

  Result operator()(const Tile& /*op*/) const { return with_lists("TILE", {1}); }
  Result operator()(const BroadcastTo& /*op*/) const {
    return Operator{"BROADCAST_TO", {in(0), list(node_.output().shape)}};
  }
  Result operator()(const SpaceToDepth& op) const {
    return op.inverse ? plain("DEPTH_TO_SPACE", 94, {op.block})
                      : plain("SPACE_TO_DEPTH", 19, {op.block});
  }

  Result operator()(const SpaceToBatch& op) const {
    const size_t rank = node_.input().rank();
    if (rank < 3 || node_.input(1).elements() + 2 != rank || !holds_zero(3)) return {};
    return from_version(rank == 3 ? 3 : 1, {op.inverse ? "BATCH_TO_SPACE_ND" : "SPACE_TO_BATCH_ND",
                                            {in(0), list(node_.integers(1)), margins(2)}});
  }

  Result operator()(const UpdateSlice& /*op*/) const {
    return from_version(node_.input(2).dtype == DType::i64 ? 2 : 1,
                        {"DYNAMIC_UPDATE_SLICE", inputs_});
  }

  // ---- Indices ----

  Result operator()(const Gather& op) const {
    if (op.wraps || is_mere_slice(op, node_)) return {};
    if (Gather::dequantizes(node_)) {
      const bool fits = op.takes_rows() && node_.input(1).rank() == 1 &&
                        node_.input(1).dtype == DType::i32 && node_.input(0).rank() == 2;
      return fits ? Result(Operator{"EMBEDDING_LOOKUP", {in(1), in(0)}}) : Result();
    }
    if (op.by_tuples) return op.axis == 0 && op.batch_axes == 0 ? plain("GATHER_ND") : Result();
    const auto axis = static_cast<int32_t>(resolve_axis(op.axis, node_.input().rank()));
    return from_version(op.batch_axes != 0 ? 5 : 1, {"GATHER", inputs_, 23, {axis, op.batch_axes}});
  }

  Result operator()(const Scatter& op) const {
    const TensorId shape = list(node_.output().shape);
    if (op.kind == Scatter::Kind::set_elements) {
      return Operator{"SPARSE_TO_DENSE", {in(1), shape, in(0), in(3)}, 50, {byte(false)}};
    }
    if (!holds_zero(3) || node_.input(1).dtype != DType::i32) return {};
    return Operator{"SCATTER_ND", {in(1), in(0), shape}};
  }

  Result operator()(const OneHot& op) const {
    const auto axis = static_cast<int32_t>(resolve_axis(op.axis, node_.output().rank()));
    return Operator{"ONE_HOT", {in(0), scalar(node_.integer(1)), in(2), in(3)}, 61, {axis}};
  }
  Result operator()(const ReverseSequence& op) const {
    return plain("REVERSE_SEQUENCE", 87, {op.sequence_axis, op.batch_axis});
  }
  Result operator()(const TopK& op) const {
    if (op.later_first || op.smallest || node_.output(1).dtype != DType::i32) return {};
    return Operator{"TOPK_V2", {in(0), scalar(node_.integer(1))}};
  }

  Result operator()(const SegmentReduce& op) const {
    if (node_.input(1).dtype != DType::i32) return {};
    if (op.sorted) return Operator{"SEGMENT_SUM", {in(0), in(1)}};
    return Operator{std::array{"UNSORTED_SEGMENT_SUM", "UNSORTED_SEGMENT_PROD",
                               "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_MIN"}[byte(op.kind)],
                    {in(0), in(1), scalar(node_.integer(2))}};
  }

  Result operator()(const SuppressBoxes& /*op*/) const {
    Operator result{"NON_MAX_SUPPRESSION_V5", inputs_};
    result.inputs.resize(SuppressBoxes::kSigma);
    result.inputs.push_back(node_.has_input(SuppressBoxes::kSigma) ? in(SuppressBoxes::kSigma)
                                                                   : builder_.real(0));
    return result;
  }

  Result operator()(const Detect& op) const {
    const auto is_signed = [&](TensorId id) { return builder_.tensor(id).dtype == DType::i8; };
    if (op.ties_lose || op.packed || op.first_label != 0 || std::ranges::any_of(inputs_, is_signed))
      return {};
    return Operator{.name = "TFLite_Detection_PostProcess",
                    .inputs = inputs_,
                    .custom_options = detection_options(op, op.class_count(node_))};
  }

  // ---- The core's own ----

  Result operator()(const If& op) const { return plain("IF", 92, {op.then_graph, op.else_graph}); }
  Result operator()(const While& op) const { return plain("WHILE", 93, {op.condition, op.body}); }
  Result operator()(const ReadVariable& /*op*/) const { return plain("READ_VARIABLE"); }
  Result operator()(const AssignVariable& /*op*/) const { return plain("ASSIGN_VARIABLE"); }

  // One from ONNX has attributes, for which the format has no place.
  Result operator()(const Custom& op) const {
    if (op.attributes) return {};
    return Operator{
        .name = op.name, .inputs = inputs_, .custom_options = std::string(op.options.text())};
  }

 private:
  static Result from_version(int32_t version, Operator result) {
    result.version = version;
    return result;
  }

  // On the operation's own inputs. Null without a name.
  Result plain(const char* name, uint8_t tag = 0, std::vector<Option> options = {}) const {
    return name != nullptr ? Result(Operator{name, inputs_, tag, std::move(options)}) : Result();
  }

  // The same, with those inputs in int32.
  Result with_lists(const char* name, std::initializer_list<size_t> lists) const {
    Operator result{name, inputs_};
    for (const size_t i : lists) result.inputs[i] = builder_.integers(numbers(i));
    return result;
  }

  Result volume(const char* name, const VolumeWindow& window, const Shape& larger,
                std::vector<TensorId> inputs) const {
    const auto slid = window.slide(larger, node_.input(1).shape);
    const auto padding = padding_form({slid[0], slid[1], slid[2]});
    if (!padding || !activation_) return {};
    if (inputs.back() == kAbsent) inputs.pop_back();
    const auto& [depth, height, width] = window.axes;
    return Operator{name,
                    std::move(inputs),
                    106,
                    {byte(*padding), depth.stride, width.stride, height.stride, *activation_,
                     depth.dilation, width.dilation, height.dilation}};
  }

  TensorId in(size_t i) const { return node_.input_id(i); }

  // A slice's bound that lies beyond int32 means the same at the end of that range.
  std::vector<int32_t> numbers(size_t i) const {
    std::vector<int32_t> values(node_.input(i).elements());
    for (int64_t at = 0; at < std::ssize(values); ++at) {
      values[at] = saturated<int32_t>(static_cast<double>(node_.integer(i, at)));
    }
    return values;
  }

  TensorId list(const Shape& values) const { return builder_.integers(in_int32(values)); }

  TensorId shaped(TensorId constant, const Shape& shape) const {
    builder_.graph().tensors[constant].shape = shape;
    return constant;
  }
  TensorId scalar(int64_t value) const { return shaped(list({value}), {}); }
  TensorId axis_operand() const { return scalar(static_cast<int64_t>(ArgReduce::axis(node_))); }
  TensorId margins(size_t i) const {
    return shaped(builder_.integers(numbers(i)), {node_.input(i).elements() / 2, 2});
  }

  Shape listed_axes() const {
    Shape axes = node_.integers(1);
    for (int64_t& axis : axes) axis += axis < 0 ? std::ssize(node_.input().shape) : 0;
    return axes;
  }

  // The real number, if that input is there at all.
  bool holds_zero(size_t i) const {
    if (!node_.has_input(i)) return true;
    const Tensor& filler = node_.input(i);
    return filler.is_constant() &&
           element_as<double>(filler.dtype, filler.constant.data(), 0) == filler.zero_point();
  }

  // Some kernels and delegates insist on a bias, and check an integer one's width and scales.
  TensorId bias(int64_t channels) const {
    const Tensor& x = node_.input(0);
    if (!node_.is_known(2) ||
        (node_.has_input(2) && node_.input(2).rank() == 1 && !x.is_quantized()))
      return in(2);
    Tensor result{node_.has_input(2) ? node_.input(2).name : "bias", DType::f32, {channels}};
    if (x.is_quantized()) {
      result.dtype = x.dtype == DType::i16 ? DType::i64 : DType::i32;
      for (const float scale : node_.input(1).quantization.scales) {
        result.quantization.scales.push_back(x.scale() * scale);
        result.quantization.zero_points.push_back(0);
      }
    }
    AlignedBytes bytes = AlignedBytes::zeros(result.bytes());
    with_type(result.dtype, [&]<class T>() {
      for (int64_t i = 0; node_.has_input(2) && i < channels; ++i) {
        const Tensor& given = node_.input(2);
        if constexpr (std::is_arithmetic_v<T>)
          reinterpret_cast<T*>(bytes.data())[i] =
              element_as<T>(given.dtype, given.constant.data(), i);
      }
    });
    result.constant = std::move(bytes);
    return builder_.graph().tensors.add(std::move(result));
  }

  Node node_;
  const std::vector<TensorId>& inputs_;
  GraphBuilder& builder_;
  std::optional<uint8_t> activation_;  // null if the operation's cannot be fused
};

}  // namespace

std::optional<FusedActivation> fused_form(Activation clamp) {
  using enum FusedActivation;
  for (const FusedActivation fused : {none, relu, relu_n1_to_1, relu6}) {
    if (tflite::clamp_of(fused) == clamp) return fused;
  }
  return std::nullopt;
}

std::optional<Padding> padding_form(std::initializer_list<SlidingAxis> axes) {
  const auto is_valid = [](const SlidingAxis& axis) {
    return !axis.reads_padding() && axis.span(axis.output + 1) > axis.input;
  };
  const auto is_same = [](const SlidingAxis& axis) {
    return axis.output == divide_up(axis.input, axis.stride) &&
           axis.pad == std::max<int64_t>(0, axis.span(axis.output) - axis.input) / 2;
  };
  if (std::ranges::all_of(axes, is_valid)) return Padding::valid;
  return std::ranges::all_of(axes, is_same) ? std::optional(Padding::same) : std::nullopt;
}

bool is_mere_reshape(const Node& transpose) {
  bool is_contiguous = true;
  Transpose::copies(transpose,
                    [&](const StridedCopy& copy) { is_contiguous = copy.is_contiguous(); });
  return is_contiguous;
}

bool is_mere_slice(const Gather& op, const Node& node) {
  if (op.by_tuples || op.batch_axes != 0 || Gather::dequantizes(node) || !node.is_known(1) ||
      node.input(1).elements() != 1)
    return false;
  return node.integer(1) >= 0 && node.integer(1) < op.slices(node).axes[0];
}

std::optional<Operator> operator_for(const Operation& operation, GraphBuilder& builder) {
  const auto translate = [&]<class Op>(const Op& op) -> std::optional<Operator> {
    if constexpr (std::is_invocable_v<Translation, Op>) return Translation(operation, builder)(op);
    return std::nullopt;
  };
  return std::visit(translate, operation.attributes);
}

}  // namespace plait::writer
