#include <cmath>

#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

struct PaddedAxis {
  WindowAxis window;
  int64_t input;
};

PaddedAxis padded_axis(Random& random, int64_t outputs, int64_t taps, int64_t dilation) {
  const int64_t span = outputs + (taps - 1) * dilation;
  const auto pad = [&] {
    return static_cast<int32_t>(random.between(0, std::min(taps * dilation, (span - 1) / 2)));
  };
  const WindowAxis window{1, static_cast<int32_t>(dilation), pad(), pad()};
  return {window, span - window.pad_before - window.pad_after};
}

TensorId winograd_conv(Generator& g, const WinogradSubject& subject) {
  const auto within = [&](const auto& range) { return g.random.between(range.least, range.most); };
  const auto axis = [&](WinogradSubject::Range outputs, int64_t taps) {
    const int64_t dilation = within(subject.dilation);
    return padded_axis(g.random, within(outputs), taps, dilation);
  };
  const PaddedAxis height = axis(subject.height, subject.filter_height);
  const PaddedAxis width = axis(subject.width, subject.filter_width);
  Shape filter{within(subject.outputs), subject.filter_height, subject.filter_width,
               within(subject.inputs)};
  const TensorId x = g.input({within(subject.batch), height.input, width.input, filter[3]});
  const Tensor bias = g.values({filter[0]}, {});
  const double largest = std::sqrt(3 / static_cast<double>(product(filter, 1, 4)));

  Conv op{{height.window, width.window}};
  if (g.random.percent(40)) op.activation = Activation::relu();
  if (g.random.percent(20)) {
    op.filter = Conv::Filter::ihwo;
    std::swap(filter[0], filter[3]);
  }
  const Tensor weights = generate(
      filter, {g.random.percent(20) ? g.random.pick({DType::f16, DType::bf16}) : DType::f32},
      [&](int64_t /*i*/) { return g.random.real(-largest, largest); });
  std::vector<TensorId> inputs = {x, g.net.constant(weights)};
  if (g.random.percent(80)) inputs.push_back(g.operand(bias, 20));
  return g.net.add(op, inputs);
}

}  // namespace

std::vector<WinogradSubject> winograd_subjects() {
  return {
      {"winograd F(2x2,3x3)", 3, 3, {5, 7}, {5, 6}, {6, 6}, {70, 100}, {60, 90}},
      {"winograd F(4x4,3x3)", 3, 3, {1, 2}, {19, 24}, {22, 29}, {20, 40}, {17, 72}},
      {"winograd F(2x2,5x5)", 5, 5, {1, 2}, {11, 14}, {11, 16}, {24, 40}, {17, 72}},
      {"winograd F(1x4,1x3)", 1, 3, {1, 2}, {16, 18}, {8, 8}, {70, 90}, {65, 90}},
      {"winograd F(6x1,3x1)", 3, 1, {1, 2}, {17, 18}, {7, 9}, {60, 90}, {50, 90}},
      {"winograd F(1x4,1x7)", 1, 7, {1, 2}, {7, 9}, {11, 17}, {40, 90}, {40, 128}},
      {"winograd F(4x1,7x1)", 7, 1, {1, 2}, {11, 17}, {7, 9}, {40, 90}, {40, 128}},
      {"winograd F(1x6,1x3)", 1, 3, {1, 2}, {1, 1}, {230, 300}, {50, 70}, {50, 70}, {1, 3}},
      {"winograd F(1x6,1x5)", 1, 5, {1, 2}, {1, 1}, {130, 170}, {30, 50}, {33, 60}, {1, 3}},
      {"winograd F(4x1,5x1)", 5, 1, {1, 1}, {50, 70}, {1, 2}, {174, 190}, {33, 50}, {1, 3}},
      {"winograd F(4x4,3x3)", 3, 3, {1, 1}, {21, 24}, {21, 24}, {24, 36}, {33, 48}, {2, 3}},
      {"winograd F(1x6,1x5) in pieces",
       1,
       9,
       {1, 2},
       {1, 1},
       {130, 170},
       {24, 40},
       {33, 50},
       {1, 2}},
      {"winograd F(1x4,1x7) in pieces", 2, 7, {1, 2}, {3, 5}, {21, 28}, {24, 40}, {33, 60}, {1, 2}},
  };
}

Net random_winograd(const WinogradSubject& subject, uint64_t seed) {
  Generator g(seed, DType::f32);
  TensorId y = winograd_conv(g, subject);
  const Shape shape = g.net[y].shape;
  if (g.random.percent(50)) y = g.binary(y, g.input(shape), Binary::Kind::add);
  if (g.random.percent(30)) {
    y = g.binary(y, g.net.constant(g.values({shape[3]}, {})), Binary::Kind::prelu);
  } else if (g.random.percent(40)) {
    y = g.unary(y, Unary::Kind::hard_swish);
  }
  if (g.random.percent(30)) y = g.concat({g.input(shape), y}, 3);
  g.net.output(y);
  return std::move(g.net);
}

}  // namespace plait::test
