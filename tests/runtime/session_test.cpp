#include <gtest/gtest.h>

#include <thread>

#include "support/errors.h"
#include "support/run.h"

namespace plait::test {
namespace {

const Unary kTanh{Unary::Kind::tanh};

// `variant` changes the input's values alone.
Net classifier(int64_t batch, int64_t side, int variant = 0) {
  Net net;
  const TensorId x = net.input(generate({batch, side, side, 8}, int8(0.5F), [&](int64_t i) {
    return static_cast<double>((i * 5 + variant) % 23 - 11);
  }));
  const TensorId filter = net.constant(pattern({24, 3, 3, 8}, int8(0.05F)));
  const TensorId features = net.add(Conv{.activation = Activation::relu()}, {x, filter});
  const TensorId rows = net.add(Reshape{}, {features, net.integers({-1, 24})});
  net.output(net.add(FullyConnected{}, {rows, net.constant(pattern({5, 24}, int8(0.05F)))}));
  return net;
}

TEST(Shapes, FollowAResizedInputUpDownAndToNothing) {
  Session session(compile(classifier(1, 5).model()));
  for (const auto& [batch, side] : {std::pair{1, 5}, {2, 30}, {1, 3}, {0, 4}, {2, 30}, {1, 5}}) {
    EXPECT_EQ(faults(session, classifier(batch, side)), "") << batch << " x " << side;
  }
}

TEST(Shapes, MayOutnumberTheCachedPlans) {
  Session session(compile(classifier(1, 3).model()));
  for (int run = 0; run < 100; ++run) ASSERT_EQ(faults(session, classifier(run % 50, 3)), "");
}

// Reshapes to a shape that is an input, or that the graph computes from one.
Net reshaper(const Values& shape, bool computed) {
  Net net;
  const TensorId x = net.add(kTanh, {net.input(pattern({12}))});
  TensorId list = net.input(array({2}, shape, {DType::i32}));
  if (computed) list = net.add(Binary{Binary::Kind::maximum}, {list, net.integers({-1})});
  net.output(net.add(Softmax{}, {net.add(Reshape{}, {x, list})}));
  return net;
}

TEST(Shapes, FollowTheValuesOfAShapeOperand) {
  for (const bool computed : {false, true}) {
    Session session(compile(reshaper({3, 4}, computed).model()));
    for (const Values& shape : {Values{3, 4}, {6, 2}, {-1, 12}, {3, 4}}) {
      EXPECT_EQ(faults(session, reshaper(shape, computed)), "");
    }
  }
}

TEST(Inputs, WeightsAreReadAnewInEachRun) {
  const auto with_weights = [](double factor) {
    Net net;
    const TensorId x = net.input(pattern({1, 4, 4, 3}));
    const auto weight = [&](int64_t i) { return factor * static_cast<double>(i % 5); };
    const TensorId filter = net.input(generate({7, 2, 2, 3}, {}, weight));
    net.output(net.add(Conv{}, {x, filter, net.input(generate({7}, {}, weight))}));
    return net;
  };
  Session session(compile(with_weights(1).model()));
  for (const double factor : {1, -2, 3}) EXPECT_EQ(faults(session, with_weights(factor)), "");
}

class Edges : public testing::Test {
 protected:
  void TearDown() override {
    for (const bool optimize : {true, false}) {
      EXPECT_EQ(faults(net, {.optimize = optimize}), "") << "optimize: " << optimize;
    }
  }

  Net net;
  TensorId x = net.input(pattern({2, 3}, uint8(0.25F, 8)));
};

TEST_F(Edges, AnUnusedInput) { net.output(net.add(kTanh, {net.input(pattern({5}))})); }

TEST_F(Edges, ConstantOutputs) {
  const TensorId constant = net.constant(pattern({4}));
  for (const TensorId id : {constant, net.add(kTanh, {constant}), net.add(kTanh, {x})})
    net.output(id);
}

TEST_F(Edges, AnInputThatIsAlsoAnOutput) {
  net.output(x);
  net.output(net.add(kTanh, {x}));
}

TEST_F(Edges, NoOperationAtAll) { net.output(x); }

TEST_F(Edges, ARepeatedOutput) {
  const TensorId y = net.add(kTanh, {x});
  for (const TensorId id : {y, net.add(kTanh, {y}), y, y}) net.output(id);
}

TEST_F(Edges, OutputsThatAreViewsOfAnInputAndOfEachOther) {
  const TensorId y = net.add(kTanh, {x});
  const TensorId flat = net.integers({6});
  for (const TensorId id : {net.add(Reshape{}, {x, flat}), net.add(Reshape{}, {y, flat}), y}) {
    net.output(id);
  }
}

// Two outputs of four floats each: x + x, and x * x.
class Binding : public testing::Test {
 protected:
  static Model model() {
    Net net;
    const TensorId x = net.input(pattern({4}));
    net.output(net.add(Binary{}, {x, x}));
    net.output(net.add(Binary{Binary::Kind::multiply}, {x, x}));
    return net.model();
  }

  float last_of(size_t output) const {
    return element_as<float>(DType::f32, session.output_bytes(output).data(), 3);
  }

  static constexpr size_t kBytes = 4 * sizeof(float);
  Session session{compile(model())};
  std::vector<float> input = {1, 2, 3, 4};
  std::vector<float> spare = std::vector<float>(8, -1);
};

TEST_F(Binding, AnInputIsReadWhereItLiesInEachRun) {
  session.bind_input(0, input.data(), kBytes);
  session.run();
  EXPECT_EQ(last_of(1), 16);
  input[3] = 5;
  session.run();
  EXPECT_EQ(last_of(1), 25);
}

TEST_F(Binding, AnUnboundInputIsRefused) {
  EXPECT_ERROR(session.run(), "input 0 ('t0', float32[4]) is not bound");
  session.bind_input(0, input.data(), kBytes);
  session.resize_input(0, {8});
  EXPECT_ERROR(session.run(), "is not bound");
}

TEST_F(Binding, BadArgumentsAreRefused) {
  EXPECT_ERROR(session.bind_input(0, input.data(), 12), "expected 16 bytes, got 12");
  EXPECT_ERROR(session.bind_input(0, reinterpret_cast<char*>(spare.data()) + 1, kBytes), "aligned");
  EXPECT_ERROR(session.bind_input(1, input.data(), kBytes), "there is no input 1");
  EXPECT_ERROR(session.bind_output(2, spare.data(), kBytes), "there is no output 2");
  EXPECT_ERROR(session.resize_input(0, {-4}), "negative dimension");
}

TEST_F(Binding, AnOutputThatIsTooSmallIsRefusedAndLeftAlone) {
  session.bind_input(0, input.data(), kBytes);
  session.bind_output(0, spare.data(), kBytes - 1);
  EXPECT_ERROR(session.run(), "16 bytes");
  EXPECT_EQ(spare, std::vector<float>(8, -1));
  EXPECT_ERROR(session.output(0), "no outputs");

  session.bind_output(0, nullptr, 0);
  session.run();
  EXPECT_EQ(last_of(0), 8);
}

TEST_F(Binding, BuffersMayTouchButNotOverlap) {
  session.bind_input(0, input.data(), kBytes);
  session.bind_output(0, input.data(), kBytes);
  EXPECT_ERROR(session.run(), "overlap");
  session.bind_output(0, spare.data(), kBytes);
  session.bind_output(1, &spare[3], kBytes);
  EXPECT_ERROR(session.run(), "overlap");
  session.bind_output(1, &spare[4], kBytes);
  session.run();
  EXPECT_EQ(spare, (std::vector<float>{2, 4, 6, 8, 1, 4, 9, 16}));
}

TEST_F(Binding, AnOwnedOutputCannotBeFedBack) {
  session.bind_input(0, input.data(), kBytes);
  session.run();
  session.bind_input(0, session.output_bytes(0).data(), kBytes);
  EXPECT_ERROR(session.run(), "overlap");
}

TEST(Sessions, StayUsableAfterAFailedRun) {
  const Net net = classifier(1, 6);
  Session session(compile(net.model()));
  EXPECT_EQ(faults(session, net), "");

  const Tensor tiny = pattern({1, 2, 2, 8}, int8(1));
  session.bind_output(0, nullptr, 0);
  session.resize_input(0, tiny.shape);
  session.bind_input(0, tiny.constant.data(), tiny.bytes());
  EXPECT_ERROR(session.run(), "operator 0 (CONV): a window of 3 does not fit an input of 2");
  EXPECT_FALSE(session.has_outputs());
  EXPECT_EQ(faults(session, net), "");
}

TEST(Sessions, ShareOneProgramAcrossThreads) {
  const auto program = compile(classifier(1, 5).model(), {.threads = 3});
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      const std::vector<Net> nets = {classifier(1, 40, thread), classifier(2, 4 + thread, thread)};
      Session session(program);
      for (int run = 0; run < 20; ++run) EXPECT_EQ(faults(session, nets[run % 2]), "");
    });
  }
}

TEST(Session, KeepsSubnormalNumbers) {
  Net net;
  const TensorId tiny = net.input(generate({64, 64}, {}, [](int64_t) { return 0x1p-140; }));
  const TensorId huge = net.constant(generate({64, 64}, {}, [](int64_t) { return 0x1p127; }));
  net.output(net.add(FullyConnected{}, {tiny, huge}));
  Session session(compile(net.model(), {.threads = 2}));
  EXPECT_EQ(values_of(run(session, net).at(0)), Values(64 * 64, 0x1p-7));
}

}  // namespace
}  // namespace plait::test
