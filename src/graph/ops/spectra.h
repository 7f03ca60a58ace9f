// The Fourier transform, and the way back from its complex numbers to real ones.
#pragma once

#include <bit>

#include "graph/node.h"

namespace plait {

// Transforms the last two axes, and keeps the columns that symmetry does not imply. Inputs: x, and
// the two lengths, powers of two, to which those axes are first cut or padded with zeros. One
// sample that is not finite makes its whole spectrum NaN.
struct RealFft {
  static constexpr const char* kName = "REAL_FFT";
  static constexpr int kRankChange = 0;
  static constexpr uint32_t kShapeOperands = operand_set(1);

  static void validate(const Node& node) {
    node.expect_operands(2);
    expect_numeric(node.input(0), kFloat32);
    expect_numeric(node.input(1), kIndex);
    expect_numeric(node.output(), kComplex);
  }

  static int64_t height(const Node& node) { return node.integer(1, 0); }
  static int64_t width(const Node& node) { return node.integer(1, 1); }

  static Shape infer(const Node& node) {
    node.expect_elements(1, 2);
    Shape shape = node.input().shape;
    expect(shape.size() >= 2, "the input is {}; expected 2 dimensions or more", node.input());
    for (const int64_t length : {height(node), width(node)}) {
      expect_supported(length > 0 && std::has_single_bit(static_cast<uint64_t>(length)),
                       "has the length {}; expected a power of two", length);
    }
    shape[shape.size() - 2] = height(node);
    shape.back() = width(node) / 2 + 1;
    return shape;
  }
};

struct ComplexPart {
  static constexpr const char* kName = "COMPLEX_PART";
  static constexpr int kRankChange = 0;
  enum class Kind : uint8_t { real, imaginary, magnitude };

  Kind kind = Kind::real;

  static void validate(const Node& node) {
    node.expect_operands(1);
    expect_numeric(node.input(), kComplex);
    expect_numeric(node.output(), kFloat32);
  }

  static Shape infer(const Node& node) { return node.input().shape; }
};

using SpectrumOps = OpList<RealFft, ComplexPart>;

}  // namespace plait
