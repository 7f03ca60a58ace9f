// Only a convolution can take the padding. A pool ignores its own, whereas a padded zero would win
// a maximum over negative values and would count towards an average.

#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

// Far below what could overflow a window's fields.
constexpr int64_t kMaxFoldedPadding = 1 << 16;

bool pads_rows_and_columns_with_zeros(const Node& pad) {
  if (pad.has_input(2) || !pad.input(1).is_constant() || pad.input(1).elements() != 8) return false;
  for (int64_t axis = 0; axis < 4; ++axis) {
    const int64_t limit = axis == 1 || axis == 2 ? kMaxFoldedPadding : 0;
    for (const int64_t amount : {Pad::before(pad, axis), Pad::after(pad, axis)}) {
      if (amount < 0 || amount > limit) return false;
    }
  }
  return true;
}

bool has_own_padding(const Window& window) {
  const auto pads = [](const WindowAxis& axis) {
    return axis.pad_before > 0 || axis.pad_after > 0;
  };
  return window.same || pads(window.height) || pads(window.width);
}

void take_padding(WindowAxis& window, const Node& pad, int64_t axis) {
  window.pad_before = static_cast<int32_t>(Pad::before(pad, axis));
  window.pad_after = static_cast<int32_t>(Pad::after(pad, axis));
}

}  // namespace

Graph fold_padding(Graph graph, MayFold may_fold) {
  const Uses uses(graph);
  for (Operation& operation : graph.operations) {
    auto* conv = operation.as<Conv>();
    if (conv == nullptr || has_own_padding(conv->window)) continue;
    if (is_dynamic_product(graph.node(operation))) continue;  // a stored zero is no real one
    const auto producer = uses.producer(operation.inputs[0]);
    if (!producer) continue;
    const Operation& pad = graph.operations[*producer];
    if (pad.as<Pad>() == nullptr || !pads_rows_and_columns_with_zeros(graph.node(pad))) continue;
    if (!may_fold(pad, operation)) continue;
    take_padding(conv->window.height, graph.node(pad), 1);
    take_padding(conv->window.width, graph.node(pad), 2);
    operation.inputs[0] = pad.inputs[0];
    operation.adopt_origins(pad);
  }
  return graph;
}

}  // namespace plait
