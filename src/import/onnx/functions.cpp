#include "import/onnx/functions.h"

#include <tuple>

namespace plait::onnx {
namespace {

constexpr int kMaxCallDepth = 64;  // of calls and subgraphs together
// Functions that each call the next twice grow exponentially.
constexpr size_t kMaxInlinedBytes = size_t{1} << 28;
constexpr size_t kTextBytes = 32;  // that a string takes besides its characters

// Copies a function's nodes for one call, with the caller's operands and attributes.
class Instance {
 public:
  Instance(const NodeDef& signature, const NodeDef& call, std::string prefix, size_t& copied_bytes)
      : signature_(signature),
        call_(call),
        prefix_(std::move(prefix)),
        copied_bytes_(copied_bytes) {
    expect(call.inputs.size() <= signature.inputs.size() &&
               call.outputs.size() <= signature.outputs.size(),
           "a call of the function {} has too many operands", call.type);
    for (size_t i = 0; i < signature.inputs.size(); ++i) {
      bind(signature.inputs[i], i < call.inputs.size() ? call.inputs[i] : std::string_view());
    }
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (!call.outputs[i].empty()) bind(signature.outputs[i], call.outputs[i]);
    }
  }

  std::vector<NodeDef> copy(std::vector<NodeDef> nodes) {
    for (NodeDef& node : nodes) {
      charge(sizeof node + node.type.size() + node.domain.size() + node.overload.size());
      for (std::string& name : node.inputs) rename(name);
      for (std::string& name : node.outputs) rename(name);
      for (AttributeDef& attribute : std::exchange(node.attributes, {})) {
        charge(attribute);
        if (resolve(attribute)) node.attributes.push_back(std::move(attribute));
      }
    }
    return nodes;
  }

 private:
  void charge(size_t bytes) {
    expect_supported((copied_bytes_ += bytes) <= kMaxInlinedBytes,
                     "its functions grow to over {} MiB once inlined", kMaxInlinedBytes >> 20);
  }

  void charge(const AttributeDef& attribute) {
    charge(sizeof attribute + attribute.name.size() + attribute.reference.size());
    charge(sizeof(int64_t) * (attribute.integers.size() + attribute.reals.size()));
    for (const std::string& text : attribute.texts) charge(kTextBytes + text.size());
    if (attribute.tensor) charge(*attribute.tensor);
  }

  // Calls share its bytes, but each copies them if they turn out to be misaligned.
  void charge(const TensorDef& tensor) {
    charge(sizeof tensor + sizeof(int64_t) * tensor.dims.size() + tensor.bytes.size());
  }

  void bind(std::string_view formal, std::string_view actual) {
    charge(kTextBytes + formal.size());
    actuals_[formal] = actual;
  }

  void rename(std::string& name) {
    if (const auto actual = actuals_.find(name); actual != actuals_.end()) {
      name = actual->second;
    } else if (!name.empty()) {
      name.insert(0, prefix_);
    }
    charge(kTextBytes + name.size());
  }

  // Returns false if it refers to an attribute that the caller leaves out.
  bool resolve(AttributeDef& attribute) {
    if (attribute.reference.empty()) {
      if (attribute.graph) attribute.graph = copy(*attribute.graph);
      return true;
    }
    const AttributeDef* given = call_.attribute(attribute.reference);
    if (given == nullptr) given = signature_.attribute(attribute.reference);
    if (given == nullptr) return false;
    expect_supported(!given->graph, "the function {} is passed a graph", call_.type);
    charge(*given);
    std::string name = std::move(attribute.name);
    attribute = *given;
    attribute.name = std::move(name);
    return true;
  }

  std::shared_ptr<GraphDef> copy(const GraphDef& original) {
    auto graph = std::make_shared<GraphDef>(original);
    graph->nodes = copy(std::move(graph->nodes));
    for (TensorDef& tensor : graph->initializers) {
      charge(tensor);
      rename(tensor.name);
    }
    for (auto* values : {&graph->inputs, &graph->outputs, &graph->values}) {
      for (ValueDef& value : *values) {
        charge(sizeof value + (value.dims ? sizeof(int64_t) * value.dims->size() : 0));
        rename(value.name);
      }
    }
    return graph;
  }

  const NodeDef& signature_;
  const NodeDef& call_;
  std::string prefix_;
  size_t& copied_bytes_;
  std::map<std::string_view, std::string_view> actuals_;
};

class Inliner {
 public:
  explicit Inliner(const Document& document) : model_opsets_(document.opsets) {
    for (const FunctionDef& function : document.functions) {
      functions_[key_of(function.signature)] = &function;
    }
  }

  void expand(GraphDef& graph, const Opsets& opsets, int depth) {
    expand(std::exchange(graph.nodes, {}), opsets, depth, graph.nodes);
  }

 private:
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

  static Key key_of(const NodeDef& node) { return {node.domain, node.type, node.overload}; }

  int64_t opset_of(const NodeDef& node, const Opsets& opsets) const {
    for (const Opsets* each : {&opsets, &model_opsets_}) {
      if (const auto found = each->find(node.domain); found != each->end()) return found->second;
    }
    return 0;
  }

  void expand(std::vector<NodeDef> nodes, const Opsets& opsets, int depth,
              std::vector<NodeDef>& flat) {
    expect_supported(depth <= kMaxCallDepth, "its functions nest over {} deep, or call themselves",
                     kMaxCallDepth);
    for (NodeDef& node : nodes) {
      if (const auto called = functions_.find(key_of(node)); called != functions_.end()) {
        const FunctionDef& function = *called->second;
        Instance instance(function.signature, node, format("{}#{}/", node.type, calls_++),
                          copied_bytes_);
        expand(instance.copy(function.nodes), function.opsets, depth + 1, flat);
        continue;
      }
      for (AttributeDef& attribute : node.attributes) {
        if (attribute.graph) expand(*attribute.graph, opsets, depth + 1);
      }
      node.opset = opset_of(node, opsets);
      flat.push_back(std::move(node));
    }
  }

  const Opsets& model_opsets_;
  std::map<Key, const FunctionDef*> functions_;
  size_t calls_ = 0;
  size_t copied_bytes_ = 0;
};

}  // namespace

GraphDef with_functions_inlined(Document document) {
  Inliner(document).expand(document.graph, document.opsets, 0);
  return std::move(document.graph);
}

}  // namespace plait::onnx
