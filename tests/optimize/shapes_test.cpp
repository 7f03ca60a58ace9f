// What is known of shapes ahead of a run has to hold at every length.
#include "optimize/symbolic_shapes.h"
#include "rewrites.h"
#include "support/errors.h"
#include "support/listing.h"
#include "support/random.h"
#include "support/random_nets.h"
#include "support/seeds.h"
#include "support/special_values.h"

namespace plait::test {
namespace {

// As an ONNX file declares it: every input has its rank, and no length.
Model with_open_axes(const Net& net) {
  Model model = net.model();
  for (const TensorId id : net.inputs()) model.main().tensors[id].fixed_axes = 0;
  return model;
}

int64_t value_in(const Net& net, const Length& length) {
  int64_t value = length.factor;
  for (const auto& [tensor, axis] : length.unknowns) value *= net[tensor].shape[axis];
  return value;
}

// Returns how many shapes were known.
int check_shapes(const Net& net, uint64_t seed) {
  Graph graph = with_open_axes(net).main();
  SymbolicShapes known(graph);
  for (const Operation& operation : graph.operations) known.follow(operation);
  int count = 0;
  for (const int64_t length : {1, 3, 8}) {
    const Net other = resized(net, seed, length).value_or(net);
    for (const Operation& operation : graph.operations) {
      const std::optional<Lengths> lengths = known.shape(operation.outputs[0]);
      if (!lengths) continue;
      Shape shape;
      for (const Length& each : *lengths) shape.push_back(value_in(other, each));
      EXPECT_EQ(to_string(shape), to_string(other[operation.outputs[0]].shape))
          << to_string(operation) << ", PLAIT_TEST_SEED=" << seed << "\n"
          << listing(graph);
      ++count;
    }
  }
  return count;
}

TEST(SymbolicShapes, AreThoseOfRandomGraphs) {
  int known = 0;
  for_each_seed(100, [&](uint64_t seed) {
    known += check_shapes(random_graph(DType::f32, seed), seed);
    known += check_shapes(random_attention(seed), seed);
  });
  EXPECT_GT(known, 100);
}

TEST(SymbolicShapes, AreThoseOfEveryOperation) {
  for (const OperationSubject& subject : operation_subjects()) {
    for (uint64_t seed = 0; seed < 8 && subject.dtype == DType::f32; ++seed) {
      check_shapes(random_operation(subject, seed), seed);
    }
  }
}

// Vectors of lengths, and all that exporters do with them.
Net random_shape_arithmetic(uint64_t seed) {
  Random random(seed);
  Net net;
  const Encoding indices{random.pick({DType::i32, DType::i64})};
  const auto numbers = [&](const Values& values) {
    return net.constant(array({std::ssize(values)}, values, indices));
  };
  const TensorId x = net.input(pattern({2, 3, 4}));
  const TensorId split =
      net.add(Reshape{Reshape::Kind::to_shape_keeping}, {x, numbers({0, -1, 2})});
  const TensorId turned = net.add(Transpose{}, {x, numbers({2, 0, 1})});
  std::vector<TensorId> lists{numbers({2}), numbers({-1}), numbers({4, 1, 3})};
  for (const TensorId each : {x, split, turned})
    lists.push_back(net.add(ShapeOf{}, {each}, indices));
  const auto one_of = [&](TensorId list) {
    const auto last = static_cast<double>(random.between(0, net[list].elements() - 1));
    return net.add(Gather{.wraps = true}, {list, numbers({random.pick({last, -1.0})})});
  };
  for (int left = 10; left > 0; --left) {
    const TensorId a = random.pick(lists);
    const TensorId b = one_of(random.pick(lists));
    using enum Binary::Kind;
    switch (random.between(0, 5)) {
      case 0: lists.push_back(net.add(Concat{}, {b, one_of(a)})); break;
      case 1: lists.push_back(net.add(Binary{random.pick({add, multiply})}, {a, b})); break;
      case 2:
        lists.push_back(net.add(Binary{random.pick({divide, floor_divide})}, {a, numbers({2})}));
        break;
      case 3: lists.push_back(net.add(Reverse{}, {a, numbers({0})})); break;
      case 4: lists.push_back(net.add(SliceAxes{}, {a, numbers({-2}), numbers({9})})); break;
      default:
        const TensorId is_same = net.add(Compare{}, {a, b}, Encoding{DType::boolean});
        lists.push_back(net.add(Select{}, {is_same, numbers({1}), a}, indices));
    }
    // An output stays as it was computed, so an operation has to read the list.
    net.output(net.add(Cast{}, {lists.back()}, Encoding{DType::f64}));
  }
  return net;
}

TEST(ShapeArithmetic, GivesTheSameOnceItIsSimplified) {
  for_each_seed(200, [](uint64_t seed) {
    const Net net = random_shape_arithmetic(seed);
    Session session(compile(seed % 4 == 0 ? net.model() : with_open_axes(net), {.threads = 1}));
    for (const int64_t length : {2, 1, 6, 10}) {
      const Net other = resized(net, seed + length, length).value_or(net);
      ASSERT_EQ(faults(session, other), "") << "PLAIT_TEST_SEED=" << seed << "\n"
                                            << listing(net.model().main());
    }
  });
}

// The list is a shuffle of x's own lengths, so an empty axis puts a 0 in it. With two empty
// axes the run may be refused.
TEST(ShapeArithmetic, KnowsThatAZeroKeepsALength) {
  int runs = 0;
  for_each_seed(300, [&](uint64_t seed) {
    const auto shuffled = [&](const Shape& shape) {
      Random random(seed);
      Net net;
      const TensorId x = net.input(pattern(shape));
      const TensorId lengths = net.add(ShapeOf{}, {x}, Encoding{DType::i32});
      const TensorId choices = net.add(Concat{}, {lengths, net.integers({-1, 1, 0})});
      Values picks(3);
      for (double& pick : picks) pick = static_cast<double>(random.between(0, 5));
      const TensorId list = net.add(Gather{}, {choices, net.integers(picks)});
      const TensorId y = net.add(Reshape{Reshape::Kind::to_shape_keeping}, {x, list});
      const TensorId measured = net.add(ShapeOf{}, {y}, Encoding{DType::i32});
      net.output(net.add(Cast{}, {measured}, Encoding{DType::f64}));
      return net;
    };
    for (const Shape& shape : {Shape{0, 2, 3}, Shape{2, 0, 3}, Shape{2, 3, 0}, Shape{0, 0, 3},
                               Shape{0, 2, 0}, Shape{2, 0, 0}}) {
      Net net;
      if (error_of([&] { net = shuffled(shape); }) != error_of([] {})) continue;
      std::string fault;
      const std::string refusal = error_of([&] {
        Session session(compile(with_open_axes(net), {.threads = 1}));
        fault = faults(session, net);
      });
      if (std::ranges::count(shape, 0) > 1 && refusal.find("another length") != std::string::npos)
        continue;
      ASSERT_EQ(refusal, error_of([] {})) << "PLAIT_TEST_SEED=" << seed;
      ASSERT_EQ(fault, "") << "PLAIT_TEST_SEED=" << seed;
      ++runs;
    }
  });
  EXPECT_GT(runs, 30);
}

TEST(Reshape, FindsAMissingLengthBesideAnEmptyAxis) {
  EXPECT_EQ(Reshape::completed({0, 5, 12}, {0, 5, -1, 4}), (Shape{0, 5, 3, 4}));
}

// The mask's lengths may differ from the scores', so their sum is the first tensor with its
// lengths.
TEST(ShapeArithmetic, DoesNotMeasureWhatCouldBeFusedAway) {
  Net net;
  const auto matrices = [&] { return net.input(pattern({2, 3, 3})); };
  const TensorId scores = net.add(BatchMatMul{}, {matrices(), matrices()});
  const TensorId weights = net.add(Softmax{}, {net.add(Binary{}, {scores, matrices()})});
  const TensorId y = net.add(BatchMatMul{}, {weights, matrices()});
  const TensorId lengths = net.add(ShapeOf{}, {y}, Encoding{DType::i32});
  const TensorId rows = net.add(Gather{}, {lengths, net.integers({1})});
  net.output(net.add(Reshape{}, {y, net.add(Concat{}, {rows, net.integers({-1})})}));
  const Graph graph = optimize(with_open_axes(net).main(), reference::ConstantEvaluator{});
  EXPECT_TRUE(std::ranges::any_of(graph.operations, &Operation::is_one_of<Attention>));
}

class SpeltAttention : public Rewrites {
 protected:
  TensorId matrices(const Shape& shape) {
    return net.input(generate(shape, {}, [](int64_t i) { return std::sin(i); }));
  }
  TensorId scores() {
    return net.add(BatchMatMul{.transpose_b = true}, {matrices({2, 3, 4}), matrices({2, 5, 4})});
  }
  TensorId halved(TensorId x) {
    return net.add(Binary{Binary::Kind::multiply}, {x, net.constant(array({}, {0.5}))});
  }
  TensorId masked(TensorId x) { return net.add(Binary{}, {x, matrices({5})}); }
  TensorId weighed(TensorId weights) {
    return net.add(BatchMatMul{}, {weights, matrices({2, 5, 4})});
  }
  TensorId softmax(TensorId x) { return net.add(Softmax{}, {x}); }
};

TEST_F(SpeltAttention, BecomesOneOperation) {
  ASSERT_EQ(left({weighed(softmax(masked(halved(scores()))))}), "ATTENTION");
  EXPECT_EQ(operation(0).as<Attention>()->scale, 0.5F);
  EXPECT_EQ(operation(0).origins.size(), 5);
}

TEST_F(SpeltAttention, StaysIfAMaskIsScaled) {
  EXPECT_EQ(left({weighed(softmax(halved(masked(scores()))))}),
            "BATCH_MATMUL BINARY BINARY SOFTMAX BATCH_MATMUL");
}

TEST_F(SpeltAttention, StaysIfItsWeightsAreWanted) {
  const TensorId weights = softmax(scores());
  EXPECT_EQ(left({weighed(weights), weights}), "BATCH_MATMUL SOFTMAX BATCH_MATMUL");
}

TEST_F(SpeltAttention, StaysIfAReshapeMayMixItsRows) {
  const TensorId mixed = net.add(Reshape{}, {scores(), net.integers({2, 3, 5})});
  EXPECT_EQ(left({weighed(softmax(mixed))}), "BATCH_MATMUL RESHAPE SOFTMAX BATCH_MATMUL");
}

}  // namespace
}  // namespace plait::test
