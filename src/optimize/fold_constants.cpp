#include "graph/infer.h"
#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

// A few bytes in a file must not become gigabytes that stay for the Program's life.
constexpr int64_t kAlwaysFoldedElements = 1 << 20;
// Nor may many such operations together. Those beyond it are computed in each run, in the arena.
constexpr int64_t kMostGrownElements = 64 << 20;

int64_t total_elements(const Graph& graph, const std::vector<TensorId>& tensors) {
  int64_t total = 0;
  for (const TensorId id : tensors) total += id == kAbsent ? 0 : graph.tensors[id].elements();
  return total;
}

// `grown` counts the elements by which results have outgrown their operands so far.
bool fold_if_small(Graph& graph, const Operation& operation, Evaluator evaluate, int64_t& grown) {
  infer_outputs(graph, operation);
  const int64_t elements = total_elements(graph, operation.outputs);
  if (const int64_t growth = elements - total_elements(graph, operation.inputs); growth > 0) {
    if (elements > kAlwaysFoldedElements || grown + growth > kMostGrownElements) return false;
    grown += growth;
  }
  make_outputs_constant(graph, operation, evaluate);
  return true;
}

// An operation that fails is left to fail in the run, since it may lie in a branch never taken.
bool try_to_fold(Graph& graph, const Operation& operation, Evaluator evaluate, int64_t& grown) {
  if (operation.is_opaque() || !graph.node(operation).reads_only_constants()) return false;
  try {
    return fold_if_small(graph, operation, evaluate, grown);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory || error.code() == ErrorCode::cancelled) throw;
    return false;
  }
}

}  // namespace

Graph fold_constants(Graph graph, Evaluator evaluate) {
  const Uses uses(graph);
  IdVector<TensorId, size_t> folded_reads(graph.tensors.size());
  int64_t grown = 0;
  for (Operation& operation : std::exchange(graph.operations, {})) {
    if (!try_to_fold(graph, operation, evaluate, grown)) {
      graph.operations.add(std::move(operation));
      continue;
    }
    // A chain of operations on a weight must not hold a copy for each link.
    for (const TensorId input : operation.inputs) {
      if (input == kAbsent || !uses.producer(input) || uses.is_output(input)) continue;
      if (++folded_reads[input] == uses.readers(input).size()) graph.tensors[input].constant = {};
    }
  }
  return graph;
}

}  // namespace plait
