#include "optimize/optimize.h"

namespace plait {

Graph optimize(Graph graph, Evaluator evaluate, MayFold may_fold, const MemoryBudget& memory) {
  graph = absorb_transposed_weights(std::move(graph));
  graph = absorb_stored_weights(std::move(graph));
  graph = remove_dead_code(std::move(graph));
  graph = sign_activations(std::move(graph));
  graph = fold_constants(std::move(graph), evaluate);
  graph = simplify_shapes(std::move(graph), evaluate);
  graph = fold_dynamic_scales(std::move(graph), may_fold);
  graph = fold_attention(remove_dead_code(std::move(graph)), may_fold);
  graph = remove_dead_code(std::move(graph));
  graph = sink_transposes(std::move(graph));
  graph = fold_constants(std::move(graph), evaluate);
  graph = trim_constants(std::move(graph));
  graph = expand_powers(std::move(graph));
  graph = fold_gates(std::move(graph), may_fold);
  graph = fold_layer_norm(std::move(graph), may_fold);
  graph = sink_squeezes(remove_dead_code(std::move(graph)));
  graph = remove_dead_code(std::move(graph));
  graph = fold_channel_arithmetic(std::move(graph), may_fold, memory);
  graph = fold_activations(std::move(graph), may_fold);
  graph = fold_swish(std::move(graph), may_fold);
  graph = fold_look_ups(remove_dead_code(std::move(graph)), evaluate, may_fold, memory);
  graph = fold_padding(std::move(graph), may_fold);
  return remove_dead_code(std::move(graph));
}

}  // namespace plait
