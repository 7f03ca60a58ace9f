// Quantization whose scale and zero point are chosen in each run.
#pragma once

#include "graph/node.h"
#include "graph/quantized.h"

namespace plait {

// Spreads the range of a float32 tensor, widened to hold zero, over 8 bits. Outputs: the plain int8
// or uint8 values, a float32 scale, and a zero point of the values' type. An element's steps are
// x / scale. NaN takes no part in the range.
struct DynamicQuantize {
  static constexpr const char* kName = "DYNAMIC_QUANTIZE";
  enum Output : uint8_t { kValues, kScale, kZeroPoint };

  struct Encoding {
    float scale;
    Rounding rounding;
  };

  static void validate(const Node& node) {
    node.expect_operands(1, 0, 3);
    expect_numeric(node.input(), kFloat32);
    const Tensor& values = node.output(kValues);
    expect(is_8_bit(values.dtype) && !values.is_quantized(),
           "gives {}; expected plain int8 or uint8", values.dtype);
    expect_numeric(node.output(kScale), kFloat32);
    expect_same_type(values, node.output(kZeroPoint));
  }

  static Shape infer(const Node& node, size_t output) {
    return output == kValues ? node.input().shape : Shape{};
  }

  // For least <= 0 <= most.
  static Encoding encoding(float least, float most, DType dtype) {
    constexpr float kSteps = 255;
    const float unit = (most - least) / kSteps;
    const float scale = unit > 0 ? unit : 1;
    const int32_t below_zero = Rounding{0, kSteps, 0}(-least / scale);
    const auto low = static_cast<float>(-below_zero);
    return {scale, {low, low + kSteps, below_zero + static_cast<int32_t>(range_of(dtype).min)}};
  }
};

using QuantizerOps = OpList<DynamicQuantize>;

}  // namespace plait
