#include "backends/reference/families.h"
#include "backends/reference/numbers.h"
#include "base/loose_float.h"

namespace plait::reference {
namespace {

// One output element in the making: the bias, plus products of X and W.
template <class X, class W>
class ProductSum {
 public:
  ProductSum(const Call& call, int64_t channel)
      : x_(call.in<X>(0)),
        weights_(call.in<W>(1)),
        x_zero_(call.input(0).zero_point()),
        weight_zero_(call.input(1).quantization.zero_point(channel)) {
    if (is_dynamic_product(call)) {
      x_zero_ = *call.in<int8_t>(kDynamicZeroPoint);
      factor_ = *call.in<float>(kDynamicScale) * call.input(1).quantization.scale(channel);
      if (call.has_input(2)) real_bias_ = call.in<float>(2)[channel];
      return;
    }
    if constexpr (kIsQuantized) {
      factor_ = product_multiplier(call.input(0), call.input(1), channel, call.output());
    } else if constexpr (std::is_integral_v<W>) {
      factor_ = call.input(1).quantization.scale(channel);
    }
    if (call.has_input(2)) sum_ = element_as<Sum>(call.input(2).dtype, call.in(2), channel);
    if constexpr (kIsQuantized) sum_ = limit_bias(sum_);
  }

  // Adds `count` products, starting at these indices.
  void add(int64_t count, int64_t x, int64_t x_stride, int64_t weight, int64_t weight_stride) {
    for (int64_t i = 0; i < count; ++i) {
      sum_ += times(x_[x + i * x_stride], weights_[weight + i * weight_stride]);
    }
  }

  float result() const {
    if constexpr (!kIsQuantized) return static_cast<float>(sum_);
    // A sum of 8-bit products wraps at 32 bits, as a vector unit's does.
    return static_cast<float>(sizeof(X) == 1 ? static_cast<int32_t>(sum_) : sum_) * factor_ +
           real_bias_;
  }

 private:
  static constexpr bool kIsQuantized = std::is_integral_v<X>;
  using Sum = std::conditional_t<kIsQuantized, int64_t, double>;

  Sum times(X x, W weight) const {
    if constexpr (kIsQuantized) {
      return Sum{x - x_zero_} * (weight - weight_zero_);
    } else if constexpr (std::is_integral_v<W>) {
      return Sum{x} * (static_cast<float>(weight - weight_zero_) * factor_);
    } else {
      return Sum{static_cast<float>(x)} * static_cast<float>(weight);
    }
  }

  const X* x_;
  const W* weights_;
  int32_t x_zero_;
  int32_t weight_zero_;
  float factor_ = 1;
  float real_bias_ = 0;
  Sum sum_ = 0;
};

// The same for float64, and for plain integers, which wrap as the unsigned `Word` does.
template <class Word>
class UniformSum {
 public:
  UniformSum(const Call& call, int64_t /*channel*/)
      : x_(call.in<Word>(0)), weights_(call.in<Word>(1)) {}

  void add(int64_t count, int64_t x, int64_t x_stride, int64_t weight, int64_t weight_stride) {
    for (int64_t i = 0; i < count; ++i) {
      sum_ += x_[x + i * x_stride] * weights_[weight + i * weight_stride];
    }
  }

  std::conditional_t<std::is_integral_v<Word>, int64_t, Word> result() const { return sum_; }

 private:
  const Word* x_;
  const Word* weights_;
  Word sum_ = 0;
};

// Takes the result of either.
class SumWriter {
 public:
  explicit SumWriter(const Call& call, Activation activation = {})
      : call_(call), activation_(activation), write_(call, activation) {}

  void operator()(int64_t index, float value) const { write_(index, value); }
  void operator()(int64_t index, double value) const {
    RealWriter(call_, activation_)(index, value);
  }
  void operator()(int64_t index, int64_t value) const {
    write_integer(call_, index, value, activation_);
  }

 private:
  const Call& call_;
  Activation activation_;
  Writer write_;
};

// Calls `visitor.operator()<ProductSum<X, W>>()` for the types of the first two inputs.
template <class Visitor>
void with_product_sum(const Call& call, const Visitor& visitor) {
  const auto as = [&]<class X, class W>(X /*x*/, W /*weight*/) {
    visitor.template operator()<ProductSum<X, W>>();
  };
  const DType weights = call.input(1).dtype;
  const auto int8_or = [&](auto x, auto other) {
    weights == DType::i8 ? as(x, int8_t{}) : as(x, other);
  };
  switch (call.input(0).dtype) {
    case DType::i8: return int8_or(int8_t{}, uint8_t{});
    case DType::u8: return int8_or(uint8_t{}, uint8_t{});
    case DType::i16: return int8_or(int16_t{}, int16_t{});
    case DType::i32:
    case DType::u32: return visitor.template operator()<UniformSum<uint32_t>>();
    case DType::i64:
    case DType::u64: return visitor.template operator()<UniformSum<uint64_t>>();
    case DType::f64: return visitor.template operator()<UniformSum<double>>();
    case DType::f32:
      if (weights == DType::f16) return as(0.0F, Half{});
      return weights == DType::bf16 ? as(0.0F, BFloat16{}) : int8_or(0.0F, LooseFloat{});
    default: fail_for_type(call.input(0).dtype);
  }
}

// All output channels of the pixel at `position`, which is (image, row, column).
template <class Sum>
void convolve_pixel(const ConvGeometry& conv, const Call& call, const SumWriter& write,
                    int64_t pixel, const Coordinates& position) {
  const int64_t first_row = conv.height.first_tap(position[1]);
  const int64_t end_row = conv.height.end_tap(position[1]);
  const int64_t first_column = conv.width.first_tap(position[2]);
  const int64_t end_column = conv.width.end_tap(position[2]);
  const int64_t depth = conv.group_inputs();
  const int64_t group_outputs = conv.group_outputs();
  const FilterStrides& filter = conv.filter;

  for (int64_t channel = 0; channel < conv.output_channels; ++channel) {
    const int64_t first_input = channel / group_outputs * depth;
    Sum sum(call, channel);
    for (int64_t row = first_row; row < end_row; ++row) {
      const int64_t line = position[0] * conv.height.input + conv.height.source(position[1], row);
      for (int64_t column = first_column; column < end_column; ++column) {
        const int64_t source = line * conv.width.input + conv.width.source(position[2], column);
        sum.add(depth, source * conv.input_channels + first_input, 1,
                channel * filter.output + row * filter.row + column * filter.column, filter.input);
      }
    }
    write(pixel * conv.output_channels + channel, sum.result());
  }
}

void convolve(const ConvGeometry& conv, Activation activation, const Call& call) {
  const SumWriter write(call, activation);
  with_product_sum(call, [&]<class Sum>() {
    for_each_position({conv.batch, conv.height.output, conv.width.output},
                      [&](int64_t pixel, const Coordinates& position) {
                        convolve_pixel<Sum>(conv, call, write, pixel, position);
                      });
  });
}

void compute(const Conv& op, const Call& call) { convolve(op.geometry(call), op.activation, call); }

// The weights are decoded a row at a time, and the input is never rounded.
void multiply_by_packed(const FullyConnected& op, const Call& call) {
  const ConvGeometry sizes = op.geometry(call);
  const Shape& shape = call.input(1).shape;
  const std::span weights = call.scratch<float>(shape[1]);
  const std::span sums = call.scratch<double>(call.output().elements());
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    sums[i] = call.has_input(2) ? call.in<float>(2)[i % sizes.output_channels] : 0;
  }
  for (int64_t i = 0; i < shape[0]; ++i) {
    decode(call.input(1), i * shape[1], weights);
    for (int64_t row = 0; row < sizes.batch; ++row) {
      call.poll();
      const float* x = call.in<float>() + row * sizes.input_channels;
      double* y = &sums[row * sizes.output_channels];
      for (int64_t j = 0; j < shape[1]; ++j) {
        y[op.transposed ? j : i] += double{x[op.transposed ? i : j]} * weights[j];
      }
    }
  }
  const Writer write(call, op.activation);
  for (int64_t i = 0; i < std::ssize(sums); ++i) write(i, static_cast<float>(sums[i]));
}

void compute(const FullyConnected& op, const Call& call) {
  if (call.input(1).blocks) return multiply_by_packed(op, call);
  convolve(op.geometry(call), op.activation, call);
}

// Gathers what every input pixel spreads to the output element at `at`.
template <class Sum>
auto gather_spread(const TransposeConv::Geometry& conv, const Call& call, const Coordinates& at) {
  const auto& [batch, height, width, depth, channels] = conv;
  Sum sum(call, at[3]);
  for (int64_t row = 0; row < height.size; ++row) {
    const int64_t y = height.reader(at[1], row);
    for (int64_t column = 0; y >= 0 && column < width.size; ++column) {
      const int64_t x = width.reader(at[2], column);
      if (x < 0) continue;
      sum.add(depth, ((at[0] * height.output + y) * width.output + x) * depth, 1,
              ((at[3] * height.size + row) * width.size + column) * depth, 1);
    }
  }
  return sum.result();
}

void compute(const TransposeConv& op, const Call& call) {
  const TransposeConv::Geometry conv = op.geometry(call);
  const SumWriter write(call, op.activation);
  with_product_sum(call, [&]<class Sum>() {
    for_each_position(call.output().shape, [&](int64_t index, const Coordinates& at) {
      write(index, gather_spread<Sum>(conv, call, at));
    });
  });
}

template <class Sum>
void multiply_matrices(const BatchMatMul& op, const BatchMatMul::Geometry& sizes, const Call& call,
                       int64_t matrix) {
  const auto& [batch, a_strides, b_strides, rows, depth, columns] = sizes;
  const int64_t a = sizes.a_matrix(matrix) * rows * depth;
  const int64_t b = sizes.b_matrix(matrix) * depth * columns;
  const SumWriter write(call);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      Sum sum(call, column);
      sum.add(depth, a + row * (op.transpose_a ? 1 : depth), op.transpose_a ? rows : 1,
              b + column * (op.transpose_b ? depth : 1), op.transpose_b ? 1 : columns);
      write((matrix * rows + row) * columns + column, sum.result());
    }
  }
}

void compute(const BatchMatMul& op, const Call& call) {
  const BatchMatMul::Geometry sizes = op.geometry(call);
  with_product_sum(call, [&]<class Sum>() {
    for (int64_t matrix = 0; matrix < product(sizes.batch); ++matrix) {
      multiply_matrices<Sum>(op, sizes, call, matrix);
    }
  });
}

}  // namespace

void evaluate(const OneOf<ProductOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
