#include "compat/nnapi/translate/translators.h"

#include <algorithm>

#include "plait/compat/NeuralNetworksEx.h"

namespace plait::nnapi {
namespace {

// clang-format off
// In the order of their codes.
constexpr std::string_view kOperationNames[] = {
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE",
    "DEQUANTIZE", "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP",
    "L2_NORMALIZATION", "L2_POOL_2D", "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION",
    "LSTM", "MAX_POOL_2D", "MUL", "RELU", "RELU1", "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN",
    "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH", "BATCH_TO_SPACE_ND", "DIV", "MEAN", "PAD",
    "SPACE_TO_BATCH_ND", "SQUEEZE", "STRIDED_SLICE", "SUB", "TRANSPOSE", "ABS", "ARGMAX", "ARGMIN",
    "AXIS_ALIGNED_BBOX_TRANSFORM", "BIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_RNN",
    "BOX_WITH_NMS_LIMIT", "CAST", "CHANNEL_SHUFFLE", "DETECTION_POSTPROCESSING", "EQUAL", "EXP",
    "EXPAND_DIMS", "GATHER", "GENERATE_PROPOSALS", "GREATER", "GREATER_EQUAL", "GROUPED_CONV_2D",
    "HEATMAP_MAX_KEYPOINT", "INSTANCE_NORMALIZATION", "LESS", "LESS_EQUAL", "LOG", "LOGICAL_AND",
    "LOGICAL_NOT", "LOGICAL_OR", "LOG_SOFTMAX", "MAXIMUM", "MINIMUM", "NEG", "NOT_EQUAL", "PAD_V2",
    "POW", "PRELU", "QUANTIZE", "QUANTIZED_16BIT_LSTM", "RANDOM_MULTINOMIAL", "REDUCE_ALL",
    "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_SUM", "ROI_ALIGN",
    "ROI_POOLING", "RSQRT", "SELECT", "SIN", "SLICE", "SPLIT", "SQRT", "TILE", "TOPK_V2",
    "TRANSPOSE_CONV_2D", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN",
    "RESIZE_NEAREST_NEIGHBOR", "QUANTIZED_LSTM", "IF", "WHILE", "ELU", "HARD_SWISH", "FILL", "RANK",
};
constexpr std::string_view kExtensionNames[] = {
    "CAST", "GATHER", "TOPK_V2", "REDUCE_MAX", "SPLIT", "RSQRT", "SQUARED_DIFFERENCE", "NEG", "EXP",
    "REDUCE_SUM", "TRANSPOSE_CONV", "EQUAL", "ABS", "PACK", "UNPACK", "ARGMAX", "SQRT", "NOT_EQUAL",
    "LOGICAL_NOT", "LOGICAL_AND", "LOGICAL_OR", "REDUCE_MIN", "PRELU", "ONE_HOT", "GREATER_EQUAL",
    "LESS",
};
// clang-format on

}  // namespace

std::string name_of(const Call& call) {
  const std::span<const std::string_view> names =
      call.is_extension ? std::span<const std::string_view>(kExtensionNames) : kOperationNames;
  const int64_t index = int64_t{call.code} - (call.is_extension ? ANEURALNETWORKS_CAST_EX : 0);
  expect(index >= 0 && index < std::ssize(names), "there is no operation {}", call.code);
  return format("{}{}", names[index], call.is_extension ? "_EX" : "");
}

const Translator& translator_for(const Call& call) {
  const std::string name = name_of(call);
  for (const Translators family : {
           control_translators(),
           elementwise_translators(),
           extension_translators(),
           image_translators(),
           lookup_translators(),
           movement_translators(),
           product_translators(),
           recurrent_translators(),
           reduction_translators(),
           region_translators(),
       }) {
    const auto found = std::ranges::find(family, name, &Translator::name);
    if (found != family.end()) return *found;
  }
  expect_supported(!call.is_extension, "{} is deprecated; use the standard operation of that name",
                   name);
  fail(ErrorCode::unsupported, "{} is not implemented", name);
}

}  // namespace plait::nnapi
