// Random cases of Attention and Rotary as single operations. random_attention.cpp spells them out.

#include <cmath>

#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

// Small, so that the weights are spread over many keys.
Tensor small_reals(Generator& g, const Shape& shape) {
  return generate(shape, {}, [&](int64_t /*index*/) { return g.random.real(-1, 1); });
}

class AttentionCase {
 public:
  explicit AttentionCase(Generator& g) : g_(g) {}

  TensorId add() {
    choose_attributes();
    const int64_t depth = g_.channels(70);
    const int64_t width = random_.percent(70) ? depth : g_.channels(70);
    std::vector<TensorId> inputs{
        g_.net.input(small_reals(g_, with_batch({shared_heads_ * group_, rows_, depth}))),
        cache(depth, op_.transposed_keys), cache(width, op_.transposed_values),
        used_ < length_ ? indices(used_ - 3, used_) : kAbsent,
        random_.percent(60) ? indices(-2, std::max<int64_t>(0, used_ - rows_)) : kAbsent};
    for (int64_t left = random_.pick({0, 0, 1, 1, 2, 3}); left > 0; --left)
      inputs.push_back(mask());
    return g_.net.add(op_, inputs);
  }

 private:
  void choose_attributes() {
    if (random_.percent(50)) op_.scale = random_.pick({0.125F, -0.3F, 1.0F, 1.5F});
    if (random_.percent(15)) op_.cap = 2;
    if (random_.percent(45)) op_.ahead = random_.pick({0, 0, 3});
    if (random_.percent(20)) op_.back = static_cast<int32_t>(random_.between(0, length_));
    op_.zeroes = static_cast<Attention::Zeroes>(random_.between(0, 2));
    op_.groups_heads = group_ > 1;
    op_.transposed_keys = random_.percent(25);
    op_.transposed_values = random_.percent(15);
  }

  Shape with_batch(const Shape& rest) const {
    return has_batch_ ? Shape{batch_, rest[0], rest[1], rest[2]} : rest;
  }

  // What lies beyond the key count must never be read, so it is NaN.
  TensorId cache(int64_t size, bool is_transposed) {
    const int64_t heads = random_.percent(10) ? 1 : shared_heads_;
    const auto element = [&](int64_t i) {
      const int64_t key = (is_transposed ? i : i / size) % length_;
      return key < used_ ? random_.real(-1, 1) : std::nan("");
    };
    const Shape shape = is_transposed ? Shape{heads, size, length_} : Shape{heads, length_, size};
    return g_.operand(generate(with_batch(shape), {}, element), 90);
  }

  TensorId indices(int64_t least, int64_t most) {
    const Shape shape = has_batch_ && random_.percent(50) ? Shape{batch_, 1} : Shape{};
    const auto index = [&](int64_t /*i*/) { return random_.between(least, most); };
    return g_.operand(generate(shape, {random_.pick({DType::i32, DType::i64})}, index), 70);
  }

  TensorId mask() {
    using Kind = Attention::Mask::Kind;
    const bool is_cut = random_.percent(25);
    const int64_t columns = length_ + (is_cut ? random_.between(0, 9) : 0);
    const Shape shape = g_.narrowed(with_batch({shared_heads_ * group_, rows_, columns}));
    const auto kind = random_.pick({Kind::bias, Kind::bias, Kind::keeps, Kind::hides});
    const double fill = random_.pick({kMinusInfinity, -1e4, -3e38});
    op_.masks.push_back({kind, static_cast<float>(fill), is_cut});
    const auto element = [&](int64_t /*i*/) -> double {
      const bool hides = random_.percent(30);
      if (kind != Kind::bias) return hides == (kind == Kind::hides) ? 1 : 0;
      return hides && fill != -1e4 ? fill : random_.real(-1, 1);
    };
    return g_.operand(generate(shape, {kind == Kind::bias ? DType::f32 : DType::boolean}, element),
                      70);
  }

  Generator& g_;
  Random& random_ = g_.random;
  Attention op_;
  bool is_large_ = g_.most_multiply_adds > 1'000'000;
  bool has_batch_ = random_.percent(85);
  int64_t batch_ = random_.between(1, 2);
  int64_t shared_heads_ = random_.between(1, is_large_ ? 2 : 3);
  int64_t group_ = random_.pick({1, 1, 2, 3, is_large_ ? 1 : 7});
  int64_t rows_ = is_large_ && random_.percent(60) ? random_.between(49, 80)
                                                   : random_.pick({1, 1, 1, 2, 5, 7, 13});
  int64_t length_ = is_large_ ? random_.between(60, rows_ > 13 ? 130 : 700) : g_.channels(35);
  int64_t used_ = random_.percent(30) ? random_.between(0, length_) : length_;
};

TensorId any_rotary(Generator& g, DType /*dtype*/) {
  const int64_t pairs = g.channels(40);
  Shape x{g.random.between(1, 2), g.random.between(1, 4), g.random.between(1, 9)};
  Shape table = g.narrowed(x);
  x.push_back(2 * pairs + g.random.pick({0, 0, 1, 8}));
  table.push_back(pairs);
  return g.net.add(Rotary{g.random.percent(40)},
                   {g.net.input(small_reals(g, x)), g.operand(small_reals(g, table), 70),
                    g.operand(small_reals(g, table), 70)});
}

}  // namespace

std::vector<OperationSubject> attention_subjects() {
  return {{"attention", DType::f32, [](Generator& g, DType) { return AttentionCase(g).add(); }},
          {"rotary", DType::f32, any_rotary}};
}

}  // namespace plait::test
