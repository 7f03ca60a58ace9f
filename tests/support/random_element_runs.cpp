#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {

Net random_element_run(uint64_t seed) {
  Generator g(seed, DType::f32);
  g.percent_activated = 15;
  const int64_t side = seed % 10 == 9 ? 30 : 6;
  TensorId x = g.input({1, g.random.between(1, side), g.random.between(1, side), g.channels(70)});
  std::vector<TensorId> earlier{x};
  const bool follows_product = g.random.percent(50);
  if (follows_product) {
    x = g.conv_like(x,
                    g.random.pick({ConvStyle::pointwise, ConvStyle::dense, ConvStyle::depthwise}));
  }
  for (int64_t left = g.random.between(2, 6); left > 0; --left) {
    if (g.random.percent(35)) {
      using enum Unary::Kind;
      x = g.unary(x, g.random.pick({abs, negate, tanh, logistic}));
      continue;
    }
    const Shape whole = g.net[x].shape;
    const Shape shape =
        g.random.pick({Shape{}, {whole.back()}, {whole.back()}, whole, g.narrowed(whole)});
    const TensorId other = g.random.percent(15)
                               ? g.random.pick(earlier)
                               : g.operand(g.values(shape, {}), follows_product ? 10 : 60);
    using enum Binary::Kind;
    const Binary::Kind kind = g.random.pick({add, subtract, multiply, maximum});
    earlier.push_back(x);
    x = g.random.percent(50) ? g.binary(x, other, kind) : g.binary(other, x, kind);
  }
  g.net.output(x);
  return std::move(g.net);
}

}  // namespace plait::test
