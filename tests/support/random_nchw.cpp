#include "support/generator.h"
#include "support/random_nets.h"

namespace plait::test {
namespace {

class NchwMaker {
 public:
  NchwMaker(DType dtype, uint64_t seed) : g_(seed, dtype), dtype_(dtype) {
    g_.most_multiply_adds = 20'000;
  }

  Net make() {
    made_ = {g_.input({random_.between(1, 2), random_.between(1, 6), random_.between(3, 7),
                       random_.between(3, 7)})};
    for (int64_t left = random_.between(4, 14); left > 0; --left) {
      const TensorId x = random_.percent(80) ? made_.back() : random_.pick(made_);
      made_.push_back(random_.percent(35) ? image_operation(x) : other_operation(x));
    }
    net_.output(made_.back());
    if (random_.percent(50)) net_.output(random_.pick(made_));
    if (random_.percent(50)) net_.output(without_an_axis(random_.pick(made_)));
    net_.output(net_.add(ShapeOf{}, {random_.pick(made_)}, Encoding{DType::i32}));
    return net_;
  }

 private:
  TensorId transposed(TensorId x, const Values& order) {
    return net_.add(Transpose{}, {x, net_.integers(order)});
  }
  double any_axis() { return static_cast<double>(random_.between(-4, 3)); }

  // An earlier tensor of that shape, or the tensor itself.
  TensorId twin_of(TensorId x) {
    std::vector<TensorId> twins = made_;
    std::erase_if(twins, [&](TensorId id) { return net_[id].shape != net_[x].shape; });
    return random_.pick(twins);
  }

  TensorId image_operation(TensorId nchw) {
    const TensorId x = transposed(nchw, {0, 2, 3, 1});
    const TensorId y = random_.percent(70) ? g_.conv_like(x, ConvStyle::dense) : g_.pool(x);
    return transposed(y, {0, 3, 1, 2});
  }

  TensorId other_operation(TensorId x) {
    using enum Binary::Kind;
    const Shape shape = net_[x].shape;
    const bool may_grow = net_[x].elements() < 2000;
    switch (random_.between(may_grow ? 0 : 2, 9)) {
      case 0: return g_.concat({x, twin_of(x)}, random_.between(0, 3));
      case 1:
        return random_.percent(70)
                   ? g_.pad(x)
                   : net_.add(EdgePad{}, {x, net_.integers({0, 0, 1, 0, 2, 1, 0, 3})});
      case 2: return g_.binary(x, twin_of(x), random_.pick({add, maximum}));
      case 3:
      case 4: {
        const Shape narrow = random_.percent(60) ? Shape{shape[1], 1, 1} : g_.narrowed(shape);
        const TensorId operand = g_.operand(g_.values(narrow, g_.encoding(dtype_)), 15);
        return g_.binary(x, operand, random_.pick({add, subtract, multiply}));
      }
      case 5: return net_.add(Reduce{Reduce::Kind::max, true}, {x, net_.integers({any_axis()})});
      case 6: return sliced(x);
      case 7: return halved(x);
      case 8: return transposed(x, random_.pick({Values{0, 1, 3, 2}, Values{0, -1, 1, 2}}));
      default: return g_.unary(x);
    }
  }

  TensorId sliced(TensorId x) {
    if (random_.percent(50)) {
      return net_.add(SliceAxes{},
                      {x, net_.integers({-2}), net_.integers({100}), net_.integers({any_axis()})});
    }
    const StridedSlice op{.open_begin = static_cast<uint32_t>(random_.between(0, 7)),
                          .open_end = static_cast<uint32_t>(random_.between(0, 7)),
                          .ellipsis = random_.pick({0U, 1U, 2U, 4U})};
    const auto steps = [&] { return random_.pick({1.0, 1.0, 2.0}); };
    return net_.add(op, {x, net_.integers({0, -2, -3}), net_.integers({1, 100, 100}),
                         net_.integers({steps(), steps(), steps()})});
  }

  TensorId halved(TensorId x) {
    const double axis = any_axis();
    if (net_[x].shape[resolve_axis(static_cast<int64_t>(axis), 4)] < 2) return g_.unary(x);
    const Encoding same = encoding_of(net_[x]);
    return random_.pick(
        net_.add_many(Cut{}, {x, net_.integers({axis}), net_.integers({1, -1})}, {same, same}));
  }

  TensorId without_an_axis(TensorId x) {
    return net_.add(Reduce{Reduce::Kind::min}, {x, net_.integers({any_axis(), any_axis()})});
  }

  Generator g_;
  Random& random_ = g_.random;
  Net& net_ = g_.net;
  DType dtype_;
  std::vector<TensorId> made_;  // all of rank 4
};

}  // namespace

Net random_nchw_graph(DType dtype, uint64_t seed) { return NchwMaker(dtype, seed).make(); }

}  // namespace plait::test
