// The fixture of the rewrites' tests.
#pragma once

#include <gtest/gtest.h>

#include "backends/reference/reference.h"
#include "graph/verify.h"
#include "optimize/optimize.h"
#include "support/run.h"

namespace plait::test {

inline const Unary kRelu{.activation = Activation::relu()};

// Each test builds a net on an image and a filter, and says what is left of it.
class Rewrites : public testing::Test {
 protected:
  // The names of the optimized graph's operations, once it has given the right outputs.
  std::string left(std::initializer_list<TensorId> outputs) {
    for (const TensorId id : outputs) net.output(id);
    EXPECT_EQ(faults(net, {.backends = {"reference"}}), "");
    EXPECT_EQ(faults(net), "");
    graph = verified(optimize(net.model().main(), reference::ConstantEvaluator{}));
    EXPECT_EQ(graph.inputs, net.inputs());
    std::vector<const char*> names;
    for (const Operation& operation : graph.operations) {
      names.push_back(std::visit([](const auto& op) { return op.kName; }, operation.attributes));
    }
    return join(names, " ");
  }

  TensorId image(const Encoding& encoding = {}) {
    return net.input(pattern({1, 5, 6, 2}, encoding));
  }
  TensorId conv(TensorId x, const Conv& op = {}) {
    const Encoding encoding = net[x].is_quantized() ? int8(1 / 32.0F) : Encoding{};
    return net.add(op, {x, net.constant(pattern({2, 3, 3, net[x].shape[3]}, encoding))});
  }
  TensorId pad(TensorId x, const Values& amounts = {0, 0, 1, 2, 3, 0, 0, 0}) {
    return net.add(Pad{}, {x, net.integers(amounts)});
  }
  Operation& operation(int index) { return graph.operations[static_cast<OperationId>(index)]; }

  Net net;
  Graph graph;
};

}  // namespace plait::test
