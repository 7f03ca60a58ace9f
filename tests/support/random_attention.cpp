#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

class AttentionMaker {
 public:
  explicit AttentionMaker(uint64_t seed) : g_(seed, DType::f32), is_large_(seed % 10 == 0) {}

  Net make() {
    const int64_t depth = g_.channels(70);
    const TensorId queries = maybe_scaled(split_heads(rows_, depth));
    const bool by_attribute = random_.percent(30);
    TensorId keys = split_heads(length_, depth, /*may_be_shared=*/true);
    keys = maybe_scaled(by_attribute ? keys : transposed_matrices(keys));
    TensorId scores = net_.add(BatchMatMul{.transpose_b = by_attribute}, {queries, keys});
    scores = maybe_scaled(scores);
    for (int64_t left = random_.between(0, 3); left > 0; --left) scores = changed(scores);

    TensorId weights = net_.add(Softmax{random_.percent(90) ? 1.0F : 0.5F}, {scores});
    if (random_.percent(40)) weights = without_nan(weights);
    if (random_.percent(8)) net_.output(weights);
    TensorId values = split_heads(length_, random_.percent(70) ? depth : g_.channels(70), true);
    const bool is_flat = random_.percent(25) && net_[values].shape[1] == heads_;
    if (is_flat) std::tie(weights, values) = std::pair(flattened(weights), flattened(values));
    TensorId results = net_.add(BatchMatMul{}, {weights, values});
    if (is_flat) results = reshaped(results, {batch_, heads_, rows_, -1});
    if (random_.percent(80)) {
      results = transposed(results, random_.pick({Values{0, 2, 1, 3}, {2, 0, 1, 3}, {0, 1, 3, 2}}));
    }
    net_.output(results);
    return net_;
  }

 private:
  TensorId transposed(TensorId x, const Values& order) {
    return net_.add(Transpose{}, {x, net_.integers(order)});
  }
  TensorId reshaped(TensorId x, const Shape& shape) {
    return net_.add(Reshape{}, {x, net_.integers(Values(shape.begin(), shape.end()))});
  }
  TensorId flattened(TensorId x) { return reshaped(x, {-1, net_[x].shape[2], net_[x].shape[3]}); }
  TensorId number(double value) { return g_.operand(array({}, {value}), 10); }

  // Small, so that the weights are spread over many keys.
  TensorId small_values(const Shape& shape) {
    const auto any = [&](int64_t /*index*/) { return random_.real(-1, 1); };
    const TensorId values = g_.operand(generate(shape, {}, any), 90);
    return has_fixed_shapes_ && !shape.empty() ? reshaped(values, shape) : values;
  }

  // [batch, heads, tokens, depth]
  TensorId split_heads(int64_t tokens, int64_t depth, bool may_be_shared = false) {
    const int64_t heads = may_be_shared && random_.percent(15) ? 1 : heads_;
    switch (random_.between(0, 5)) {
      case 0: return small_values({batch_, heads, tokens, depth});
      case 1: return transposed(small_values({tokens, batch_, heads, depth}), {1, 2, 0, 3});
      case 2: return transposed(small_values({batch_, depth, heads, tokens}), {0, 2, 3, 1});
      default:
        const TensorId joined = small_values({batch_, tokens, heads * depth});
        return transposed(reshaped(joined, {batch_, tokens, heads, depth}), {0, 2, 1, 3});
    }
  }

  TensorId transposed_matrices(TensorId x) {
    if (random_.percent(60)) return transposed(x, {0, 1, 3, 2});
    const Shape shape = net_[x].shape;
    return reshaped(transposed(flattened(x), {0, 2, 1}), {shape[0], shape[1], shape[3], shape[2]});
  }

  TensorId maybe_scaled(TensorId x) {
    switch (random_.between(0, 4)) {
      case 0: return net_.add(Binary{Binary::Kind::multiply}, {x, number(0.3)});
      case 1: return net_.add(Binary{Binary::Kind::multiply}, {number(-0.5), x});
      case 2: return net_.add(Binary{Binary::Kind::divide}, {x, number(3)});
      default: return x;
    }
  }

  TensorId changed(TensorId scores) {
    const Shape shape = net_[scores].shape;
    const Shape narrow = g_.narrowed(shape);
    switch (random_.between(0, 5)) {
      case 0: return random_.percent(20) ? maybe_scaled(scores) : scores;
      case 1: return net_.add(Binary{}, {scores, small_values(narrow)});
      case 2:
        if (random_.percent(70))
          return net_.add(Binary{Binary::Kind::subtract}, {scores, small_values(narrow)});
        return net_.add(Binary{Binary::Kind::subtract, {-1, 2}}, {small_values(narrow), scores});
      case 3: return reshaped(flattened(scores), shape);
      default:
        const TensorId keeps = g_.operand(g_.values(narrow, {DType::boolean}), 70);
        const TensorId masked = number(-std::numeric_limits<double>::infinity());
        if (random_.percent(30)) return net_.add(Select{}, {keeps, masked, scores}, Encoding{});
        return net_.add(Select{}, {keeps, scores, masked}, Encoding{});
    }
  }

  TensorId without_nan(TensorId x) {
    const TensorId is_nan =
        net_.add(Compare{Compare::Kind::not_equal}, {x, x}, Encoding{DType::boolean});
    return net_.add(Select{}, {is_nan, number(random_.percent(90) ? 0.0 : 1.0), x}, Encoding{});
  }

  Generator g_;
  Random& random_ = g_.random;
  Net& net_ = g_.net;
  bool is_large_;
  bool has_fixed_shapes_ = random_.percent(80);  // or else not even a rank is known ahead
  int64_t batch_ = random_.between(1, 2);
  int64_t heads_ = random_.between(1, 3);
  int64_t rows_ = is_large_ ? random_.between(49, 110) : random_.pick({1, 1, 2, 5, 7, 13});
  int64_t length_ = g_.channels(is_large_ ? 130 : 35);
};

}  // namespace

Net random_attention(uint64_t seed) { return AttentionMaker(seed).make(); }

}  // namespace plait::test
