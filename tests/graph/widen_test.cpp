#include "graph/widen.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "graph/uses.h"
#include "graph/verify.h"
#include "support/listing.h"
#include "support/random_nets.h"
#include "support/run.h"

namespace plait::test {
namespace {

constexpr DType kNarrowTypes[] = {DType::f16, DType::bf16};

// Gives two in three of the float32 values between operations a 16-bit type.
Model with_narrow_values(Model model, uint64_t seed) {
  Graph& graph = model.main();
  const Uses uses(graph);
  for (const Operation& operation : graph.operations) {
    const TensorId id = operation.outputs[0];
    const size_t choice = (seed + index_of(id)) % 3;
    if (graph.tensors[id].dtype != DType::f32 || uses.is_output(id) || choice == 2) continue;
    if (!operation.is_one_of<Cast>()) graph.tensors[id].dtype = kNarrowTypes[choice];
  }
  return verified(std::move(model));
}

TEST(Widening, RoundsNoValueBetweenOperations) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const Net net = seed % 3 == 0 ? random_attention(seed) : random_graph(DType::f32, seed);
    const Model model = with_narrow_values(net.model(), seed);
    for (const char* backend : {"reference", "cpu"}) {
      Session session(compile(model, {.backends = {backend}, .optimize = seed % 2 == 0}));
      EXPECT_EQ(faults(session, net), "") << "seed " << seed << '\n' << listing(model.main());
    }
  }
}

// Each test builds a graph of one 16-bit type, and says what widening makes of it.
class NarrowGraph : public testing::TestWithParam<DType> {
 protected:
  TensorId tensor(const Shape& shape = {}) { return graph_.tensors.add({"t", GetParam(), shape}); }
  TensorId input(const Shape& shape) { return graph_.inputs.emplace_back(tensor(shape)); }
  TensorId constant(const Tensor& value) { return graph_.tensors.add(value); }
  TensorId weights() { return constant(pattern({4, 4}, {GetParam()})); }
  TensorId list(const Values& values) {
    return constant(array({std::ssize(values)}, values, {DType::i32}));
  }
  TensorId add(const Attributes& op, std::vector<TensorId> inputs) {
    const TensorId result = tensor();
    graph_.operations.add({op, std::move(inputs), {result}});
    return result;
  }

  // Each operation's name, and the bits of its result's elements.
  std::string widened_to(TensorId output) {
    graph_.outputs = {output};
    graph_ = verified(widen_floats(verified(std::move(graph_))));
    std::vector<std::string> steps;
    for (const Operation& operation : graph_.operations) {
      const DType dtype = graph_.tensors[operation.outputs[0]].dtype;
      steps.push_back(format("{}:{}", operation, 8 * size_of(dtype)));
    }
    return join(steps, " ");
  }

 private:
  Graph graph_;
};

INSTANTIATE_TEST_SUITE_P(Widening, NarrowGraph, testing::ValuesIn(kNarrowTypes));

TEST_P(NarrowGraph, ConvertsOnceAtEachEdgeAndLeavesTheWeights) {
  const TensorId x = input({2, 4});
  EXPECT_EQ(widened_to(add(Binary{}, {add(FullyConnected{}, {x, weights()}), x})),
            "CONVERT:32 FULLY_CONNECTED:32 BINARY:32 CONVERT:16");
}

TEST_P(NarrowGraph, ConvertsWhatIsGatheredAndNotTheTable) {
  EXPECT_EQ(widened_to(add(Softmax{}, {add(Gather{}, {weights(), list({1})})})),
            "GATHER:16 CONVERT:32 SOFTMAX:32 CONVERT:16");
}

TEST_P(NarrowGraph, ConvertsAnUpdateAndNotTheCache) {
  const TensorId update = add(Softmax{}, {input({1, 4})});
  EXPECT_EQ(widened_to(add(UpdateSlice{}, {input({8, 4}), update, list({2, 0})})),
            "CONVERT:32 SOFTMAX:32 CONVERT:16 UPDATE_SLICE:16");
}

TEST_P(NarrowGraph, ConvertsWhatIsSlicedOutAndNotTheWhole) {
  EXPECT_EQ(widened_to(add(Softmax{}, {add(Slice{}, {input({8}), list({2}), list({3})})})),
            "SLICE:16 CONVERT:32 SOFTMAX:32 CONVERT:16");
}

TEST_P(NarrowGraph, ConvertsWhatIsAppendedIfTheWholeIsOnlyStored) {
  const TensorId appended = add(Softmax{}, {input({1, 4})});
  EXPECT_EQ(widened_to(add(Concat{}, {input({8, 4}), appended})),
            "CONVERT:32 SOFTMAX:32 CONVERT:16 CONCAT:16");
}

TEST_P(NarrowGraph, DoesNotRoundWhatIsAppendedToWeights) {
  const TensorId all = add(Concat{}, {weights(), add(Softmax{}, {input({1, 4})})});
  EXPECT_EQ(widened_to(add(FullyConnected{}, {input({1, 4}), all})),
            "CONVERT:32 SOFTMAX:32 CONVERT:32 CONCAT:32 CONVERT:32 FULLY_CONNECTED:32 CONVERT:16");
}

TEST_P(NarrowGraph, LeavesAMoveAlone) {
  EXPECT_EQ(widened_to(add(Transpose{}, {input({2, 4}), list({1, 0})})), "TRANSPOSE:16");
}

TEST_P(NarrowGraph, WidensAMoveThatIsComputedOn) {
  EXPECT_EQ(widened_to(add(Softmax{}, {add(Transpose{}, {input({2, 4}), list({1, 0})})})),
            "CONVERT:32 TRANSPOSE:32 SOFTMAX:32 CONVERT:16");
}

TEST_P(NarrowGraph, RoundsAtACast) {
  EXPECT_EQ(widened_to(add(Softmax{}, {add(Cast{}, {add(Softmax{}, {input({4})})})})),
            "CONVERT:32 SOFTMAX:32 CAST:16 CONVERT:32 SOFTMAX:32 CONVERT:16");
}

TEST(BFloat16, RoundsToTheNearestAndTiesToEven) {
  const auto rounded = [](uint32_t bits) {
    return std::bit_cast<uint32_t>(static_cast<float>(BFloat16(std::bit_cast<float>(bits))));
  };
  EXPECT_EQ(rounded(0x3f807fff), 0x3f800000);
  EXPECT_EQ(rounded(0x3f808000), 0x3f800000);
  EXPECT_EQ(rounded(0x3f818000), 0x3f820000);
  EXPECT_EQ(rounded(0xff7fffff), 0xff800000);  // overflows
  for (const uint32_t nan : {0x7f800001U, 0xffffffffU}) {
    EXPECT_TRUE(std::isnan(std::bit_cast<float>(rounded(nan))));
  }
}

}  // namespace
}  // namespace plait::test
