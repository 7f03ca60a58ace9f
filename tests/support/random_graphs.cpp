#include "graph/uses.h"
#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

// Grows a graph by applying one random pattern after another to the tensors that it has so far.
class Grower {
 public:
  Grower(DType dtype, uint64_t seed)
      : g_(seed * 8 + index_of(dtype), dtype), random_(g_.random), net_(g_.net), dtype_(dtype) {
    g_.percent_activated = 35;
  }

  Net grow() {
    const bool large = random_.percent(8);
    most_elements_ = large ? 40'000 : 4'000;
    g_.most_multiply_adds = large ? 2'000'000 : 100'000;
    const int64_t side = large ? 24 : 2;
    start({random_.pick({1, 1, 1, 2}), side + random_.between(0, 9), side + random_.between(0, 9),
           g_.channels(24)});
    for (const int64_t count = random_.between(5, 22); net_.operation_count() < count;) {
      const TensorId x = random_.percent(65) ? tensors_.back() : random_.pick(tensors_);
      const TensorId y = net_[x].rank() == 4 && random_.percent(55) ? from_image(x) : from_any(x);
      keep(y);
      results_.push_back(y);
    }
    choose_outputs();
    return std::move(net_);
  }

  // A few blocks of a mobile network, on an image with rows enough for several bands.
  Net grow_blocks() {
    most_elements_ = 60'000;
    g_.most_multiply_adds = 600'000;
    const int64_t side = random_.pick({9, 20, 48});
    start({random_.pick({1, 1, 2}), random_.between(1, side), random_.between(side / 2, side),
           g_.channels(24)});
    for (int blocks = random_.between(1, 2); blocks > 0; --blocks) {
      results_.push_back(keep(separable(tensors_.back())));
    }
    choose_outputs();
    return std::move(net_);
  }

 private:
  // A quantized graph may begin with a conversion, as real ones do.
  void start(const Shape& shape) {
    if (!is_8_bit(dtype_) || random_.percent(70)) return tensors_.push_back(g_.input(shape));
    const Encoding outside = g_.encoding(random_.pick({DType::f32, DType::i8, DType::u8}));
    tensors_.push_back(g_.convert(net_.input(g_.values(shape, outside)), dtype_));
  }

  // Offers a tensor to later patterns, unless it is so large that they would be slow.
  TensorId keep(TensorId id) {
    const Tensor& tensor = net_[id];
    if (tensor.rank() > 0 && tensor.elements() <= most_elements_ && tensor.shape.back() <= 256) {
      tensors_.push_back(id);
    }
    return id;
  }

  // An intermediate tensor of a pattern, which another reader now and then makes unfit for fusion.
  TensorId inner(TensorId id) {
    if (random_.percent(8)) net_.output(id);
    return random_.percent(20) ? keep(id) : id;
  }

  ConvStyle style() {
    using enum ConvStyle;
    return random_.pick({pointwise, pointwise, dense, dense, depthwise, depthwise, grouped});
  }

  TensorId from_image(TensorId x) {
    switch (random_.between(0, 10)) {
      case 0:
      case 1: return g_.conv(x, style());
      case 2:
      case 3: return residual(x);
      case 4: return g_.unary(inner(g_.conv(x, style())), Unary::Kind::identity);
      case 5: return with_constant(inner(g_.conv(x, style())));
      case 6: return g_.conv(inner(g_.pad_image(x)), style());
      case 7: return g_.pool(random_.percent(50) ? inner(g_.pad_image(x)) : x);
      case 8: return activated(g_.conv(x, style()));
      case 9: return separable(x);
      default: return random_.percent(50) ? g_.resize(x) : inception(x);
    }
  }

  TensorId from_any(TensorId x) {
    switch (random_.between(0, 11)) {
      case 0: return g_.unary(x);
      case 1: return g_.unary(x, Unary::Kind::identity);
      case 2: return with_constant(x);
      case 3:
      case 4: return g_.binary(x, partner(x, [&](const Shape& other) { return fits(other, x); }));
      case 5: return g_.reshape(x);
      case 6:
      case 7: return concat(x);
      case 8: return g_.fully_connected(x);
      case 9: return g_.reduce(x);
      case 10: return g_.pad(x);
      default:
        return is_8_bit(dtype_) && random_.percent(50) ? g_.convert(x, dtype_) : g_.softmax(x);
    }
  }

  TensorId residual(TensorId x) {
    const auto cheap = random_.pick({ConvStyle::pointwise, ConvStyle::depthwise});
    TensorId a = inner(g_.conv_like(x, net_[x].shape[3] <= 24 ? style() : cheap));
    // The other side may be computed only after the convolution.
    TensorId b = random_.percent(25) ? g_.unary(x) : x;
    if (random_.percent(50)) std::swap(a, b);
    return g_.binary(a, b, Binary::Kind::add);
  }

  TensorId activated(TensorId x) {
    if (random_.percent(50)) return g_.unary(inner(x));
    TensorId gate = inner(g_.unary(x, Unary::Kind::logistic));
    if (random_.percent(50)) std::swap(x, gate);
    return g_.binary(x, gate, Binary::Kind::multiply);
  }

  // Adds a tensor with fewer channels, made up with zeros.
  TensorId with_padded_residual(TensorId x) {
    Shape shape = net_[x].shape;
    const int64_t missing = random_.between(0, shape[3] - 1);
    shape[3] -= missing;
    const auto more = static_cast<double>(missing);
    const TensorId amounts = random_.percent(85) ? net_.integers({0, 0, 0, 0, 0, 0, 0, more})
                                                 : net_.integers({0, 0, 0, 0, 0, 0, more, 0});
    return g_.binary(x, inner(net_.add(Pad{}, {g_.input(shape), amounts})), Binary::Kind::add);
  }

  // Whatever an epilogue might take, or nothing.
  TensorId with_epilogue(TensorId x) {
    if (random_.percent(25)) x = with_padded_residual(x);
    if (random_.percent(15)) x = with_constant(x);
    return random_.percent(25) ? activated(x) : x;
  }

  // A depthwise convolution, with or without the products around it.
  TensorId separable(TensorId x) {
    using enum ConvStyle;
    TensorId y = x;
    if (random_.percent(70))
      y = inner(with_epilogue(g_.conv(y, random_.pick({pointwise, pointwise, dense, grouped}))));
    y = with_epilogue(random_.percent(40) ? g_.conv_like(y, depthwise) : g_.conv(y, depthwise));
    if (random_.percent(80)) y = g_.conv(inner(y), pointwise);
    return net_[y].shape == net_[x].shape ? g_.binary(y, x, Binary::Kind::add) : with_epilogue(y);
  }

  TensorId inception(TensorId x) {
    return g_.concat({inner(g_.conv_like(x, ConvStyle::pointwise)),
                      inner(g_.conv_like(x, ConvStyle::depthwise))},
                     3);
  }

  // PReLU, a bias or a scale for each channel, or something that only looks like one of those.
  TensorId with_constant(TensorId x) {
    const Shape shape =
        random_.percent(60) ? Shape{net_[x].shape.back()} : g_.narrowed(net_[x].shape);
    TensorId other = g_.operand(g_.values(shape, g_.encoding(dtype_)), 10);
    if (random_.percent(15)) other = g_.unary(other);  // for constant folding
    if (random_.percent(40)) return g_.binary(x, other, Binary::Kind::prelu);
    return random_.percent(75) ? g_.binary(x, other) : g_.binary(other, x);
  }

  bool fits(const Shape& shape, TensorId x) const {
    const Shape& full = net_[x].shape;
    return shape.size() <= full.size() &&
           std::equal(shape.begin(), shape.end(), full.end() - shape.size(),
                      [](int64_t dim, int64_t wanted) { return dim == wanted || dim == 1; });
  }

  // An earlier tensor whose shape suits, which `x`'s own does, or a new one like `x`.
  TensorId partner(TensorId x, FunctionRef<bool(const Shape&)> suits) {
    std::vector<TensorId> suitable = tensors_;
    std::erase_if(suitable, [&](TensorId id) { return !suits(net_[id].shape); });
    if (!suitable.empty() && random_.percent(60)) return random_.pick(suitable);
    if (random_.percent(70)) return inner(g_.unary(x));
    return g_.operand(g_.values(net_[x].shape, encoding_of(net_[x])), 60);
  }

  TensorId concat(TensorId x) {
    const Shape shape = net_[x].shape;
    const int64_t last = std::ssize(shape) - 1;
    const int64_t axis = random_.percent(40) ? last : random_.between(0, last);
    const auto joins = [&](Shape other) {
      if (other.size() == shape.size()) other[axis] = shape[axis];
      return other == shape;
    };
    std::vector<TensorId> inputs = {x};
    for (int more = random_.pick({1, 1, 2}); more > 0; --more) inputs.push_back(partner(x, joins));
    if (random_.percent(50)) std::swap(inputs.front(), inputs.back());
    const TensorId joined = g_.concat(inputs, axis);
    const bool nest = net_[joined].elements() <= most_elements_ && random_.percent(30);
    return nest ? concat(inner(joined)) : joined;
  }

  // Most loose ends become outputs; the rest are dead code.
  void choose_outputs() {
    const Graph graph = net_.model().main();
    const Uses uses(graph);
    for (const TensorId id : results_) {
      const bool loose = uses.readers(id).empty();
      if (id == results_.back() || random_.percent(loose ? 90 : 10)) net_.output(finished(id));
    }
  }

  // Only exact values can be ranked or quantized: a float's rounding might tip either.
  TensorId finished(TensorId id) {
    if (!is_8_bit(dtype_) || random_.percent(75)) return id;
    if (net_[id].rank() > 0 && random_.percent(30)) return g_.arg_reduce(id);
    return g_.convert(id, random_.pick({DType::f32, DType::i8, DType::u8}));
  }

  Generator g_;
  Random& random_;
  Net& net_;
  DType dtype_;
  int64_t most_elements_ = 0;
  std::vector<TensorId> tensors_;  // what a pattern may start from
  std::vector<TensorId> results_;  // what the patterns ended in
};

}  // namespace

Net random_graph(DType dtype, uint64_t seed) { return Grower(dtype, seed).grow(); }

Net random_blocks(DType dtype, uint64_t seed) { return Grower(dtype, seed).grow_blocks(); }

}  // namespace plait::test
