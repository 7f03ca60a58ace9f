// Operations that resample the rows and columns of an NHWC image, one channel at a time.
#pragma once

#include <cmath>

#include "graph/node.h"
#include "graph/quantized.h"
#include "graph/window.h"

namespace plait {

struct PoolGeometry {
  int64_t batch;
  SlidingAxis height;
  SlidingAxis width;
  int64_t channels;
};

// Padding never wins a maximum, and is not counted in an average unless `counts_padding`. A NaN
// always wins.
struct Pool {
  static constexpr const char* kName = "POOL";
  enum class Kind : uint8_t { max, average, l2 };  // l2 is the root of the mean square

  Kind kind = Kind::max;
  int32_t height = 1;
  int32_t width = 1;
  Window window;
  Activation activation;
  bool counts_padding = false;

  void validate(const Node& node) const {
    node.expect_operands(1);
    expect_numeric(node.input(), kFloat32 | (kind == Kind::l2 ? 0 : kQuantized8 | kQuantized16));
    expect_same_type(node.input(), node.output());
    validate_window();
  }

  void validate_window() const {
    window.validate();
    expect(height >= 1 && width >= 1, "the window is {} x {}", height, width);
    expect_supported(int64_t{height} * width <= kMaxQuantizedTerms, "the window is too large");
    expect_supported(window.height.dilation == 1 && window.width.dilation == 1, "is dilated");
    expect(std::max(window.height.pad_before, window.height.pad_after) < height &&
               std::max(window.width.pad_before, window.width.pad_after) < width,
           "a window would lie wholly in the padding");
  }

  PoolGeometry geometry(const Node& node) const {
    node.expect_rank(0, 4);
    const Shape& x = node.input().shape;
    return {x[0], window.slide(window.height, x[1], height),
            window.slide(window.width, x[2], width), x[3]};
  }

  Shape infer(const Node& node) const {
    const PoolGeometry pool = geometry(node);
    for (const SlidingAxis& axis : {pool.height, pool.width}) {
      expect_supported(axis.input > 0 || axis.output == 0, "pools padding alone, in the empty {}",
                       node.input());
    }
    return {pool.batch, pool.height.output, pool.width.output, pool.channels};
  }

  // What the sum of a window is divided by.
  int64_t divisor(const PoolGeometry& pool, int64_t row, int64_t column) const {
    const auto taps = [&](const SlidingAxis& axis, int64_t at) {
      return counts_padding ? axis.padded_taps(at) : axis.end_tap(at) - axis.first_tap(at);
    };
    return taps(pool.height, row) * taps(pool.width, column);
  }

  // Quantized: multiplies the maximum, or the sum over `taps` taps.
  float quantized_multiplier(const Node& node, int64_t taps) const {
    const double divisor = kind == Kind::average ? static_cast<double>(taps) : 1.0;
    return multiplier(node.input().scale() / divisor, node.output());
  }
};

// Which tap of each window, counted row by row, holds its first maximum. The result is a float32,
// a tenth above that number, as MediaPipe has it.
struct ArgMaxPool {
  static constexpr const char* kName = "ARG_MAX_POOL";

  Pool pool;

  void validate(const Node& node) const {
    pool.validate(node);
    expect_numeric(node.input(), kFloat32);
  }

  Shape infer(const Node& node) const { return pool.infer(node); }
};

// Puts each element of x back at the tap that input 1, an ArgMaxPool, names. The rest is zero.
struct MaxUnpool {
  static constexpr const char* kName = "MAX_UNPOOL";

  Pool pool;

  void validate(const Node& node) const {
    node.expect_operands(2);
    for (const Tensor* tensor : {&node.input(0), &node.input(1), &node.output()}) {
      expect_numeric(*tensor, kFloat32);
    }
    pool.validate_window();
    expect_supported(pool.window.height == WindowAxis{pool.height} &&
                         pool.window.width == WindowAxis{pool.width},
                     "its strides differ from its window");
  }

  Shape infer(const Node& node) const {
    node.expect_rank(0, 4);
    const Shape& x = node.input(0).shape;
    expect(node.input(1).shape == x, "the indices are {}; expected {}", node.input(1), x);
    return {x[0], x[1] * pool.height, x[2] * pool.width, x[3]};
  }
};

// Bilinear resizing. Inputs: x, and the new height and width.
//
// It blends in float32, first along the width and then the height. Quantized values enter less
// their zero point, and the result is requantized.
struct Resize {
  static constexpr const char* kName = "RESIZE";
  static constexpr uint32_t kShapeOperands = operand_set(1);

  bool align_corners = false;
  bool half_pixel_centers = false;

  // The two input positions that an output position blends.
  struct Sample {
    int32_t low;
    int32_t high;
    float weight;

    // Neither has the weight 0, which would make NaN of an infinity.
    static Sample only(int64_t position) {
      return {static_cast<int32_t>(position), static_cast<int32_t>(position), 0.5F};
    }

    static Sample at(float source, int64_t input) {
      if (input == 1 || source >= static_cast<float>(input - 1)) return only(input - 1);
      source = std::max(source, 0.0F);
      const auto low = static_cast<int32_t>(source);
      return {low, low + 1, source - static_cast<float>(low)};
    }
  };

  // The first form keeps a flat picture flat. The second serves where the difference overflows.
  static float blend(float a, float b, float weight) {
    return std::isfinite(b - a) ? a + (b - a) * weight : a * (1 - weight) + b * weight;
  }

  void validate(const Node& node) const {
    node.expect_operands(2);
    expect_numeric(node.input(0), kFloat32 | kQuantized8 | kQuantized16);
    expect_numeric(node.input(1), kIndex);
    expect_same_type(node.input(0), node.output());
    expect(!(align_corners && half_pixel_centers), "sets align_corners and half_pixel_centers");
  }

  static Shape infer(const Node& node) {
    node.expect_rank(0, 4);
    node.expect_elements(1, 2);
    const Shape& x = node.input(0).shape;
    const Shape y{x[0], node.integer(1, 0), node.integer(1, 1), x[3]};
    expect((x[1] > 0 && x[2] > 0) || y[1] == 0 || y[2] == 0, "the input {} has no pixel", x);
    return y;
  }

  Sample sample(int64_t position, int64_t input, int64_t output) const {
    if (input == output) return Sample::only(position);
    const int64_t corner = align_corners && output > 1 ? 1 : 0;
    const float ratio = static_cast<float>(input - corner) / static_cast<float>(output - corner);
    const float shift = half_pixel_centers ? 0.5F : 0.0F;
    return Sample::at((static_cast<float>(position) + shift) * ratio - shift, input);
  }
};

// Copies the nearest pixel, in any type. The inputs are those of Resize.
struct ResizeNearest {
  static constexpr const char* kName = "RESIZE_NEAREST";
  static constexpr uint32_t kShapeOperands = operand_set(1);

  bool align_corners = false;
  bool half_pixel_centers = false;

  static void validate(const Node& node) {
    node.expect_operands(2);
    expect_numeric(node.input(1), kIndex);
    expect_same_encoding(node.input(0), node.output());
  }

  static Shape infer(const Node& node) { return Resize::infer(node); }

  int64_t source(int64_t position, int64_t input, int64_t output) const {
    const int64_t corner = align_corners && output > 1 ? 1 : 0;
    const float ratio = static_cast<float>(input - corner) / static_cast<float>(output - corner);
    const float place = (static_cast<float>(position) + (half_pixel_centers ? 0.5F : 0.0F)) * ratio;
    return std::min(static_cast<int64_t>(align_corners ? std::round(place) : place), input - 1);
  }
};

using ImageOps = OpList<Pool, ArgMaxPool, MaxUnpool, Resize, ResizeNearest>;

}  // namespace plait
