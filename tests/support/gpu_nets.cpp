#include "support/gpu_nets.h"

#include <cmath>
#include <numeric>

#include "support/random.h"
#include "support/random_nets.h"
#include "support/run.h"

namespace plait::test {
namespace {

class GpuNetMaker {
 public:
  explicit GpuNetMaker(uint64_t seed) : random(seed) {}

  Tensor noise(const Shape& shape, double size = 1) {
    return generate(shape, {}, [&](int64_t /*index*/) { return random.real(-size, size); });
  }
  Tensor eighths(const Shape& shape, const Encoding& encoding = {}) {
    const bool is_whole = is_8_bit(encoding.dtype);
    const IntegerRange range = is_whole ? range_of(encoding.dtype) : IntegerRange{-8, 8};
    return generate(shape, encoding, [&](int64_t /*index*/) {
      return static_cast<double>(random.between(range.min, range.max)) / (is_whole ? 1 : 8);
    });
  }
  TensorId weights(const Shape& shape) {
    return net.constant(noise(shape, std::sqrt(3.0 * static_cast<double>(shape[0]) /
                                               static_cast<double>(product(shape)))));
  }
  int64_t channels_of(TensorId x) const { return net[x].shape.back(); }

  TensorId conv(TensorId x, int64_t outputs, int64_t side, int64_t groups = 1) {
    return net.add(Conv{{.same = true}},
                   {x, weights({outputs, side, side, channels_of(x) / groups}),
                    net.constant(noise({outputs}))});
  }
  TensorId dense(TensorId x, int64_t outputs) {
    return net.add(FullyConnected{.keep_dims = true},
                   {x, weights({outputs, channels_of(x)}), net.constant(noise({outputs}))});
  }
  TensorId norm(TensorId x) {
    return net.add(LayerNorm{}, {x, net.constant(noise({channels_of(x)}, 2)),
                                 net.constant(noise({channels_of(x)}))});
  }
  TensorId gelu(TensorId x) { return net.add(Unary{Unary::Kind::gelu}, {x}); }
  TensorId sum(TensorId a, TensorId b) { return net.add(Binary{Binary::Kind::add}, {a, b}); }
  TensorId reshaped(TensorId x, const Shape& shape) { return net.add(Reshape{}, {x, list(shape)}); }
  TensorId transposed(TensorId x, const Shape& axes) {
    return net.add(Transpose{}, {x, list(axes)});
  }
  TensorId list(const Shape& values) { return net.integers({values.begin(), values.end()}); }

  // Its own elements, in that shape, in an order that strides may or may not be able to say.
  TensorId shuffled(TensorId x, const Shape& shape) {
    for (int64_t turns = random.between(0, 2); turns > 0; --turns) {
      Shape factors;
      for (int64_t rest = net[x].elements(); rest > 1;) {
        const int64_t factor = std::gcd(rest, random.pick<int64_t>({2, 3, 4, 6, 8}));
        factors.push_back(factors.size() == 3 ? rest : factor);
        rest /= factors.back();
      }
      Shape axes = factors;
      std::iota(axes.begin(), axes.end(), 0);
      std::swap(axes[random.between(0, std::ssize(axes) - 1)],
                axes[random.between(0, std::ssize(axes) - 1)]);
      x = transposed(reshaped(x, factors), axes);
    }
    return reshaped(x, shape);
  }

  Random random;
  Net net;
};

int32_t some_zero_point(Random& random, DType dtype) {
  const IntegerRange range = range_of(dtype);
  return static_cast<int32_t>(
      random.pick<int64_t>({(range.min + range.max + 1) / 2, range.min, 117}));
}

}  // namespace

Net exact_product(DType dtype, uint64_t seed) {
  GpuNetMaker make(seed);
  Random& random = make.random;
  const bool is_quantized = dtype == DType::i8;
  const int64_t side = random.pick({1, 1, 2, 3});
  const int64_t inputs = side > 1 ? random.pick({3, 16, 40}) : random.pick({21, 64, 208, 528});
  const int64_t outputs = random.pick({7, 24, 50, 136});
  const int64_t height = side == 1 && random.percent(30) ? 1 : random.between(3, 12);
  const Encoding x = is_quantized ? int8(0.02F, some_zero_point(random, dtype)) : Encoding{};
  const Encoding y = is_quantized ? int8(0.8F, 5) : Encoding{};
  Encoding w{is_quantized ? random.pick({DType::i8, DType::u8})
                          : random.pick({DType::f32, DType::f32, DType::f16, DType::bf16})};
  if (is_quantized) w.quantization = {{0.01F}, {some_zero_point(random, w.dtype)}};

  Conv op{{.same = true}};
  if (side > 1) op.window.height.stride = op.window.width.dilation = random.pick({1, 2});
  const Encoding bias{is_quantized ? DType::i32 : DType::f32};
  Net& net = make.net;
  TensorId result = net.add(op,
                            {net.input(make.eighths({1, height, random.between(2, 9), inputs}, x)),
                             net.constant(make.eighths({outputs, side, side, inputs}, w)),
                             net.constant(pattern({outputs}, bias))},
                            y);
  if (random.percent(40)) result = make.sum(result, net.input(make.eighths(net[result].shape, y)));
  if (random.percent(30)) result = net.add(Unary{Unary::Kind::hard_swish}, {result});
  net.output(result);
  return net;
}

Net branching_network(uint64_t seed) {
  GpuNetMaker make(seed);
  Net& net = make.net;
  const int64_t width = seed % 2 == 0 ? 16 : 10;  // whole vectors, or not
  const TensorId x = make.conv(net.input(make.noise({1, 6, 7, 3})), width, 3);
  const TensorId pooled = net.add(Pool{Pool::Kind::max, 3, 3, {.same = true}}, {x});
  const TensorId block = make.norm(make.conv(x, width, seed % 2 == 0 ? 7 : 3, width));
  const TensorId mixed = make.sum(make.conv(make.gelu(make.conv(block, 24, 1)), width, 1), x);
  const TensorId grouped = make.conv(make.sum(make.gelu(x), pooled), width, 3, 2);
  const TensorId joined = net.add(Concat{3}, {pooled, mixed, grouped});
  const TensorId padded =
      net.add(Pad{}, {joined, net.constant(array({4, 2}, {0, 0, 1, 0, 0, 1, 0, 0}, {DType::i32}))});
  const TensorId last = make.conv(make.conv(padded, 3 * width, 3, 3 * width), 64, 1);
  net.output(make.dense(net.add(Pool{Pool::Kind::average, 7, 8}, {last}), 10));
  net.output(make.conv(mixed, 5, 1));
  return net;
}

Net transformer_layer(uint64_t seed) {
  GpuNetMaker make(seed);
  Net& net = make.net;
  const int64_t tokens = make.random.between(17, 40);
  constexpr int64_t kHeads = 2;
  constexpr int64_t kSize = 16;
  constexpr int64_t kWidth = kHeads * kSize;
  const TensorId x = net.input(make.noise({1, tokens, kWidth}));
  const TensorId normed = make.norm(x);
  const bool is_packed = seed % 2 == 1;
  const TensorId packed =
      is_packed ? make.transposed(
                      make.reshaped(make.dense(normed, 3 * kWidth), {tokens, 3, kWidth}), {1, 0, 2})
                : kAbsent;
  const auto heads = [&](double which, const Shape& axes) {
    const TensorId rows =
        is_packed ? net.add(Gather{}, {packed, net.constant(array({}, {which}, {DType::i32}))})
                  : make.dense(normed, kWidth);
    return make.transposed(make.reshaped(rows, {1, tokens, kHeads, kSize}), axes);
  };
  const TensorId attended =
      net.add(Attention{.transposed_keys = true},
              {heads(0, {0, 2, 1, 3}), heads(1, {0, 2, 3, 1}), heads(2, {0, 2, 1, 3})});
  const TensorId rows = make.reshaped(make.transposed(attended, {0, 2, 1, 3}), {tokens, kWidth});
  net.output(make.sum(make.reshaped(make.dense(rows, kWidth), {1, tokens, kWidth}), x));
  return net;
}

Net inner_attention(uint64_t seed) {
  GpuNetMaker make(seed);
  Net& net = make.net;
  Random& random = make.random;
  const int64_t rows = random.between(3, 21);
  const int64_t length = random.pick({20, 70, 150, 300});
  const auto operand = [&](const Shape& shape) {
    return net.add(Unary{Unary::Kind::negate}, {net.input(make.eighths(shape))});
  };
  const auto index = [&](int64_t value) {
    return net.input(array({}, {static_cast<double>(value)}, {DType::i32}));
  };
  const int64_t depth = random.pick({16, 24, 64});
  Attention op{.groups_heads = true};
  std::vector<TensorId> inputs{operand({4, rows, depth}), operand({2, length, depth}),
                               operand({2, length, random.pick({8, 32})}), kAbsent, kAbsent};
  if (seed % 3 == 0) {
    op.ahead = 0;
    op.back = 40;
    inputs[Attention::kKeyCounts] = index(length - 3);
    inputs[Attention::kPositions] = index(length - rows);
  } else if (seed % 3 == 1) {
    op.cap = 2;
    op.masks = {{Attention::Mask::Kind::bias}};
    inputs.push_back(net.input(generate({rows, length}, {}, [&](int64_t /*index*/) {
      return random.percent(30) ? -std::numeric_limits<double>::infinity() : random.real(-1, 1);
    })));
  }
  net.output(net.add(op, inputs));
  return net;
}

Net viewed_attention(uint64_t seed) {
  GpuNetMaker make(seed);
  Net& net = make.net;
  Random& random = make.random;
  const Shape shape{random.pick({1, 2, 3}), random.pick({2, 4, 6}), random.pick({4, 6, 8})};
  const int64_t count = product(shape);
  const TensorId all = make.shuffled(net.input(make.noise({3 * count})), {3, count});
  const auto operand = [&](int64_t which) {
    const TensorId part = net.add(Slice{}, {all, make.list({which, 0}), make.list({1, count})});
    return make.shuffled(part, shape);
  };
  const TensorId queries = operand(0);
  net.output(make.shuffled(net.add(Attention{}, {queries, operand(1), operand(2)}), {count}));
  if (random.percent(20)) net.output(queries);
  return net;
}

std::vector<Net> other_kernels() {
  std::vector<Net> nets;
  for (const OperationSubject& subject : operation_subjects()) {
    const auto is = [&](const char* kind) {
      return subject.name == format("{}_{}", kind, subject.dtype);
    };
    constexpr std::array kKinds{"grouped", "depthwise", "transpose_conv", "pool",       "binary",
                                "convert", "pad",       "reduce",         "arg_reduce", "mask"};
    if ((subject.dtype == DType::f32 || subject.dtype == DType::i8) &&
        std::ranges::any_of(kKinds, is))
      nets.push_back(random_operation(subject, 1));
  }
  GpuNetMaker make(0);
  Net& net = make.net;
  const auto input = [&](const Shape& shape) { return net.input(make.noise(shape)); };
  net.output(net.add(Softmax{}, {input({2, 100})}));
  net.output(net.add(BatchMatMul{}, {input({2, 9, 20}), input({2, 20, 12})}));
  net.output(net.add(Rotary{}, {input({3, 8}), input({3, 4}), input({3, 4})}));
  net.output(net.add(Append{}, {input({1, 2, 5, 4}), input({1, 1, 2, 4}), net.integers({3})}));
  net.output(net.add(Attention{}, {input({1, 8}), input({300, 8}), input({300, 8})}));
  net.output(net.add(Conv{{.same = true}}, {input({1, 4, 4, 4}), make.weights({4, 2, 3, 1})}));
  net.output(make.dense(input({2, 64}), 6));
  nets.push_back(net);
  return nets;
}

double relative_error(const std::shared_ptr<const Program>& program, const Net& net) {
  Session session(program);
  const std::vector<Tensor> outputs = run(session, net);
  double worst = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Values actual = values_of(outputs[i]);
    const Values expected = values_of(net[net.outputs()[i]]);
    double error = 0;
    double size = 0;
    for (size_t j = 0; j < expected.size(); ++j) {
      error += std::pow(actual.at(j) - expected[j], 2);
      size += std::pow(expected[j], 2);
    }
    if (std::isnan(error)) return error;
    worst = std::max(worst, std::sqrt(error / size));
  }
  return worst;
}

std::string kernels_of(const Program& program) {
  std::string names;
  for (const PlannedStep& step : program.declared_plan()->steps) names += step.info().kernel + "\n";
  return names;
}

}  // namespace plait::test
