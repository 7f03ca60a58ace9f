#include "quantize/other_graphs.h"

#include "quantize/rewrite.h"

namespace plait::quantize {
namespace {

void expect_no_layers(const Graph& graph) {
  const auto layer = std::ranges::find_if(graph.operations, &Operation::has_weights);
  if (layer == graph.operations.end()) return;
  const bool has_constant_weights = graph.node(*layer).is_known(1);
  fail(ErrorCode::unsupported,
       "cannot calibrate {}, which is in a loop, a branch or a second signature{}", *layer,
       has_constant_weights ? "; quantize the weights alone instead" : "");
}

}  // namespace

Form narrow_other_graphs(Model& model, Scheme scheme, Form least) {
  Form narrowest = Form::unchanged;
  for (const GraphId graph_id : model.graphs.ids()) {
    if (graph_id == GraphId::main) continue;
    Graph& graph = model.graphs[graph_id];
    if (quantizes_activations(scheme)) {
      expect_no_layers(graph);
      continue;
    }
    Blueprint blueprint{wanted_forms(graph, scheme)};
    for (const OperationId id : graph.operations.ids()) {
      Form& form = blueprint.forms[id];
      while (form < least) form = wider_form(graph, graph.operations[id], form);
      narrowest = std::min(narrowest, form);
    }
    graph = quantized_graph(graph, Statistics(graph), blueprint);
  }
  return narrowest;
}

}  // namespace plait::quantize
