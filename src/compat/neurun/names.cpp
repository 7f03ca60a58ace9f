#include "compat/neurun/names.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "runtime/backends.h"

namespace plait::neurun {
namespace {

struct Naming {
  std::string_view name;
  std::string_view stands_for;  // with spaces between them
};

constexpr Naming kBackends[] = {
    {"cpu", "CPU ACL_NEON BCQ GGML RUY SRCN TRAIN XNNPACK"},
    {"opencl", "OPENCL ACL_CL GPU_CL"},
    {"reference", "REFERENCE"},
};

// Only those that are not the operator's name in camel case.
constexpr Naming kOperations[] = {
    {"ArgMax", "ARGMAX"},
    {"ArgMin", "ARGMIN"},
    {"AvgPool2D", "AVERAGE_POOL_2D"},
    {"BatchMatMul", "BATCH_MATMUL"},
    {"BatchToSpaceND", "BATCH_TO_SPACE_ND"},
    {"Comparison", "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL"},
    {"Concat", "CONCATENATION"},
    {"Conv2D", "CONV_2D GROUPED_CONV_2D"},
    {"CumSum", "CUMSUM"},
    {"DetectionPostProcess", "TFLite_Detection_PostProcess DETECTION_POSTPROCESSING"},
    {"InstanceNorm", "INSTANCE_NORMALIZATION"},
    {"LSTM", "LSTM UNIDIRECTIONAL_SEQUENCE_LSTM"},
    {"Max", "MAXIMUM"},
    {"Min", "MINIMUM"},
    {"Pad", "PADV2 PAD_V2"},
    {"PReLU", "PRELU"},
    {"ReduceSum", "SUM"},
    {"ReLU", "RELU"},
    {"ReLU1", "RELU1 RELU_N1_TO_1"},
    {"ReLU6", "RELU6"},
    {"Reverse", "REVERSE_V2"},
    {"RNN", "RNN"},
    {"RoPE", "ROPE"},
    {"RSQRT", "RSQRT"},
    {"Select", "SELECT_V2"},
    {"SpaceToBatchND", "SPACE_TO_BATCH_ND"},
    {"SQRT", "SQRT"},
    {"TopKV2", "TOPK_V2"},
    {"TransposeConv", "TRANSPOSE_CONV_2D"},
};

constexpr Naming kFamilies[] = {
    {"ArgMinMax", "ArgMax ArgMin"},
    {"BinaryArithmetic", "Add Div Mul Sub"},
    {"ElementwiseActivation", "Elu Gelu LeakyRelu Logistic ReLU ReLU1 ReLU6 Tanh"},
    {"ElementwiseBinary", "FloorDiv FloorMod LogicalAnd LogicalOr Max Min"},
    {"ElementwiseUnary",
     "Abs Cast Cos Dequantize Exp Floor Log LogicalNot Neg Quantize Round RSQRT Sin SQRT Square "
     "ZerosLike"},
    {"Pool2D", "AvgPool2D L2Pool2D MaxPool2D"},
    {"Reduce", "Mean ReduceAll ReduceAny ReduceMax ReduceMin ReduceProd ReduceSum"},
};

std::string look_up(std::span<const Naming> namings, std::string_view wanted,
                    std::string_view otherwise) {
  for (const auto& [name, stands_for] : namings) {
    if (std::ranges::count(split(stands_for, " "), wanted) > 0) return std::string(name);
  }
  return std::string(otherwise);
}

// "MAX_POOL_2D" gives "MaxPool2D".
std::string camel_case(std::string_view name) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  std::string text;
  char before = '_';
  for (const char c : name) {
    if (c != '_')
      text += is_capital(c) && is_capital(before) ? static_cast<char>(c - 'A' + 'a') : c;
    before = c;
  }
  return text;
}

bool can_start(const std::string& backend) {
  try {
    return open_backend(backend, {}) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::string backend_for(std::string_view name) {
  const std::string upper = in_upper_case(name);
  if (upper == "ACL_NEON") {
    static const bool kStarts = can_start("acl_neon");
    if (kStarts) return "acl_neon";
  } else if (upper == "ACL_CL") {
    static const bool kStarts = can_start("acl_cl");
    if (kStarts) return "acl_cl";
  }
  return look_up(kBackends, upper, name);
}

std::string operation_name(std::string_view operator_name) {
  // So end neurun's additions to NNAPI.
  if (operator_name.ends_with("_EX")) operator_name.remove_suffix(3);
  return look_up(kOperations, operator_name, camel_case(operator_name));
}

std::string family_name(std::string_view operator_name) {
  return look_up(kFamilies, operation_name(operator_name), "");
}

}  // namespace plait::neurun
