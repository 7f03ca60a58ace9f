#include "import/onnx/onnx.h"

#include "graph/limits.h"
#include "import/onnx/alignment.h"
#include "import/onnx/functions.h"
#include "import/onnx/parse.h"
#include "import/onnx/scope.h"
#include "import/onnx/tensors.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// Before this one, broadcasting had other rules.
constexpr int64_t kOldestOpset = 7;

void check_opset(const NodeDef& node) {
  if (!node.domain.empty()) return;
  expect(node.opset != 0, "the model names no opset; the file may be truncated");
  expect_supported(node.opset >= kOldestOpset && node.opset <= kNewestOpset,
                   "the model uses opset {}; expected {} to {}", node.opset, kOldestOpset,
                   kNewestOpset);
}

// Counts on through the subgraphs, the main one first.
std::vector<Origin> number_nodes(GraphDef& main) {
  std::vector<Origin> origins;
  std::vector<GraphDef*> graphs{&main};
  for (size_t graph = 0; graph < graphs.size(); ++graph) {
    check_operation_count(origins.size() + graphs[graph]->nodes.size());
    for (NodeDef& node : graphs[graph]->nodes) {
      check_opset(node);
      node.origin = {static_cast<int>(origins.size()), node.type, static_cast<int>(graph)};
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

Tensor declared_input(const ValueDef& declared) {
  Tensor tensor{.name = declared.name, .dtype = dtype_of(declared.type), .open_shape = true};
  if (!declared.dims) return tensor;
  const std::vector<int64_t>& dims = *declared.dims;
  tensor.shape = placeholder_shape(dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    tensor.open_axes |= int{dims[axis] == ValueDef::kOpen} << axis;
  }
  tensor.open_shape = tensor.open_axes != 0;
  tensor.fixed_axes = ~tensor.open_axes & ((1 << dims.size()) - 1);
  return tensor;
}

// An input that has an initializer is taken to be that constant.
std::vector<TensorId> bind_inputs(const GraphDef& graph, Scope& scope) {
  std::vector<TensorId> inputs;
  for (const ValueDef& declared : graph.inputs) {
    if (scope.has_initializer(declared.name)) continue;
    Tensor tensor = with_context([&] { return format("input '{}'", declared.name); },
                                 [&] { return declared_input(declared); });
    const Knowledge knowledge{declared.dims ? Rank(tensor.rank()) : std::nullopt,
                              !tensor.open_shape};
    inputs.push_back(scope.emitter().add_tensor(std::move(tensor), knowledge));
    scope.bind(declared.name, {scope.emitter(), inputs.back()});
  }
  return inputs;
}

// Each output is a tensor of its own, since callers find it by its name.
TensorId named_output(const ValueDef& declared, Scope& scope) {
  Value value = scope.find(declared.name);
  expect(declared.type == ElementType::none || dtype_of(declared.type) == value.dtype(),
         "the output '{}' is declared with another type than the {} that it has", declared.name,
         value.dtype());
  if (value.tensor().name != declared.name) {
    value = emit(Reshape{Reshape::Kind::same}, {value});
    scope.emitter().rename(value.id(), declared.name);
    scope.take_declaration(declared.name, value);
  }
  return value.id();
}

Graph read_main_graph(const GraphDef& graph, Model& model) {
  Refusals refusals;
  refuse_unknown_operators(graph, refusals);
  Emitter emitter(model);
  Scope scope(graph, emitter, refusals);
  std::vector<TensorId> inputs;
  try {
    inputs = bind_inputs(graph, scope);
    scope.translate_nodes();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported || refusals.empty()) throw;
  }
  refusals.throw_if_any();
  std::vector<TensorId> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueDef& declared : graph.outputs) outputs.push_back(named_output(declared, scope));
  return emitter.finish(std::move(inputs), std::move(outputs));
}

}  // namespace

// A protocol buffer that opens with a small IR version, followed by another field of a model.
bool recognizes(const SharedBytes& bytes) {
  const std::string_view head = bytes.text();
  return head.size() > 2 && head[0] == 0x08 && head[1] > 0 && head[1] < 32 &&
         std::string_view("\x12\x1a\x22\x28\x32\x3a\x42").find(head[2]) != std::string_view::npos;
}

Model read_model(const SharedBytes& bytes, ExternalFiles& external) {
  GraphDef graph = with_functions_inlined(parse(bytes, external));
  external.check_coverage();
  expect(!graph.outputs.empty(), "the model has no output");
  Model model{.format = "ONNX",
              .operators = number_nodes(graph),
              .file_bytes = bytes.size() + external.total_bytes()};
  Graph main = read_main_graph(graph, model);
  model.main() = std::move(main);
  return verified(with_aligned_constants(std::move(model)));
}

}  // namespace plait::onnx
