#include "import/onnx/order.h"

#include <unordered_map>
#include <unordered_set>

namespace plait::onnx {
namespace {

using ReadNames = std::vector<std::string_view>;

ReadNames outer_names_read_by(const GraphDef& graph);

// Its inputs, and what its subgraphs read from around them.
ReadNames names_read_by(const NodeDef& node) {
  ReadNames names(node.inputs.begin(), node.inputs.end());
  for (const AttributeDef& attribute : node.attributes) {
    if (!attribute.graph) continue;
    std::ranges::copy(outer_names_read_by(*attribute.graph), std::back_inserter(names));
  }
  return names;
}

ReadNames outer_names_read_by(const GraphDef& graph) {
  std::unordered_set<std::string_view> seen;  // the graph's own names, and then those found
  for (const ValueDef& input : graph.inputs) seen.insert(input.name);
  for (const TensorDef& initializer : graph.initializers) seen.insert(initializer.name);
  for (const NodeDef& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());

  ReadNames names;
  const auto note = [&](std::string_view name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const NodeDef& node : graph.nodes) std::ranges::for_each(names_read_by(node), note);
  for (const ValueDef& output : graph.outputs) note(output.name);
  return names;
}

// A depth-first walk, on a stack of its own since a chain may be a million nodes long.
class NodeSorter {
 public:
  explicit NodeSorter(const GraphDef& graph) : nodes_(graph.nodes), is_met_(nodes_.size()) {
    writers_.reserve(nodes_.size());
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const std::string& name : nodes_[i].outputs) {
        if (!name.empty()) writers_.emplace(name, i);
      }
    }
  }

  std::vector<const NodeDef*> sorted() {
    std::vector<const NodeDef*> order;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      meet(i);
      while (!waiting_.empty()) {
        auto& [node, unread] = waiting_.back();
        if (unread.empty()) {
          order.push_back(node);
          waiting_.pop_back();
          continue;
        }
        const auto writer = writers_.find(unread.back());
        unread.pop_back();
        if (writer != writers_.end()) meet(writer->second);
      }
    }
    return order;
  }

 private:
  void meet(size_t i) {
    if (is_met_[i]) return;
    is_met_[i] = true;
    waiting_.emplace_back(&nodes_[i], names_read_by(nodes_[i]));
  }

  const std::vector<NodeDef>& nodes_;
  std::unordered_map<std::string_view, size_t> writers_;
  std::vector<bool> is_met_;
  std::vector<std::pair<const NodeDef*, ReadNames>> waiting_;
};

}  // namespace

std::vector<const NodeDef*> nodes_in_data_order(const GraphDef& graph) {
  return NodeSorter(graph).sorted();
}

}  // namespace plait::onnx
