#include "import/onnx/onnx.h"

#include "graph/limits.h"
#include "import/onnx/alignment.h"
#include "import/onnx/custom.h"
#include "import/onnx/functions.h"
#include "import/onnx/parse.h"
#include "import/onnx/ports.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

void check_opset(const NodeDef& node) {
  if (!node.domain.empty()) return;
  expect(node.opset != 0, "the model names no opset; the file may be truncated");
  expect_supported(node.opset > 0 && node.opset <= kNewestOpset,
                   "the model uses opset {}; expected 1 to {}", node.opset, kNewestOpset);
}

// Counts on through the subgraphs, the main one first.
std::vector<Origin> number_nodes(GraphDef& main) {
  std::vector<Origin> origins;
  std::vector<GraphDef*> graphs{&main};
  for (size_t graph = 0; graph < graphs.size(); ++graph) {
    check_operation_count(origins.size() + graphs[graph]->nodes.size());
    for (NodeDef& node : graphs[graph]->nodes) {
      check_opset(node);
      node.origin = {static_cast<int>(origins.size()),
                     is_custom(node) ? custom_name(node) : node.type, static_cast<int>(graph)};
      origins.push_back(node.origin);
      for (const AttributeDef& attribute : node.attributes) {
        if (attribute.graph) graphs.push_back(attribute.graph.get());
      }
    }
  }
  return origins;
}

// Ahead of translation, which may never reach some of them.
void refuse_unknown_operators(const GraphDef& graph, Refusals& refusals) {
  for (const NodeDef& node : graph.nodes) {
    if (find_translator(node) == nullptr) {
      refusals.add(node.origin, node.domain.empty()
                                    ? "not implemented"
                                    : format("not implemented, in the domain {}", node.domain));
    }
    for (const AttributeDef& attribute : node.attributes) {
      if (attribute.graph) refuse_unknown_operators(*attribute.graph, refusals);
    }
  }
}

// Their outputs' types and ranks may be guesses, so they can be why a later node fails.
void list_custom_operators(const GraphDef& graph, Refusals& refusals) {
  for (const NodeDef& node : graph.nodes) {
    if (is_custom(node)) refusals.add_custom_operator(node.origin);
    for (const AttributeDef& attribute : node.attributes) {
      if (attribute.graph) list_custom_operators(*attribute.graph, refusals);
    }
  }
}

[[noreturn]] void fail_with_hint(const Error& error, const GraphDef& graph) {
  Refusals customs;
  list_custom_operators(graph, customs);
  if (customs.empty()) throw error;
  fail(error.code(),
       "{}; the model has custom operators, and the file must declare the type of each output "
       "that differs from their first input's",
       error.what());
}

Graph read_main_graph(const GraphDef& graph, const Ports& ports, Model& model) {
  Refusals refusals;
  refuse_unknown_operators(graph, refusals);
  Emitter emitter(model, ports.keeps_stored_floats);
  Scope scope(graph, emitter, refusals);
  std::vector<TensorId> inputs;
  try {
    inputs = bind_inputs(graph, ports, scope);
    scope.translate_nodes();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported || refusals.empty()) fail_with_hint(error, graph);
  }
  if (!refusals.empty()) list_custom_operators(graph, refusals);
  refusals.throw_if_any();
  return emitter.finish(std::move(inputs), find_outputs(graph, ports, scope));
}

// `outline` has all that does not depend on the ports.
Model translated(const std::shared_ptr<const GraphDef>& graph,
                 const std::shared_ptr<const Model>& outline, const Ports& ports) {
  check_ports(*graph, ports);
  Model model = *outline;
  Graph main = read_main_graph(*graph, ports, model);
  model.main() = std::move(main);
  model.translate = std::bind_front(translated, graph, outline);
  return verified(with_aligned_constants(std::move(model)));
}

}  // namespace

// A protocol buffer that opens with a small IR version, followed by another field of a model.
bool recognizes(const SharedBytes& bytes) {
  const std::string_view head = bytes.text();
  return head.size() > 2 && head[0] == 0x08 && head[1] > 0 && head[1] < 32 &&
         std::string_view("\x12\x1a\x22\x28\x32\x3a\x42").find(head[2]) != std::string_view::npos;
}

Model read_model(const SharedBytes& bytes, ExternalFiles& external) {
  Document document = parse(bytes, external);
  external.check_coverage();
  Model outline{.format = "ONNX",
                .file_bytes = bytes.size() + external.total_bytes(),
                .metadata = std::move(document.metadata),
                .provenance = std::move(document.provenance)};
  // Before that version every initializer had to be listed as an input, so that says nothing.
  if (document.ir_version >= 4) outline.overridable = overridable_inputs(document.graph);
  const auto graph = std::make_shared<GraphDef>(with_functions_inlined(std::move(document)));
  expect(!graph->outputs.empty(), "the model has no output");
  outline.operators = number_nodes(*graph);
  return translated(graph, std::make_shared<Model>(std::move(outline)), {});
}

}  // namespace plait::onnx
