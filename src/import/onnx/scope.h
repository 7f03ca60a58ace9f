// The names of one ONNX graph, and the translation of its nodes.
#pragma once

#include <unordered_map>

#include "graph/verify.h"
#include "import/onnx/document.h"
#include "import/onnx/sequence.h"

namespace plait::onnx {

class Scope {
 public:
  // The graph outlives it.
  Scope(const GraphDef& graph, Emitter& emitter, Refusals& refusals);
  // For a subgraph, which sees the names around it.
  Scope(const GraphDef& graph, Emitter& emitter, Scope& outer);

  Emitter& emitter() const { return emitter_; }

  bool has_initializer(std::string_view name) const { return initializers_.contains(name); }
  // `name` is a string of the graph's.
  void bind(std::string_view name, Value value);
  void bind_datum(std::string_view name, Datum datum);
  Value find(std::string_view name);
  Datum find_datum(std::string_view name);
  // Null if it is none.
  const Sequence* find_sequence(std::string_view name) const;
  // Null if the graph has none for that name.
  const ValueDef* declaration(std::string_view name) const;
  // Takes the shape that the file declares under that name, if any, as a hint.
  void take_declaration(std::string_view name, Value value);

  // A node that is refused is recorded, and those that depend on it are passed over.
  void translate_nodes();

 private:
  void translate(const NodeDef& node);
  // Returns whether it could be.
  bool try_to_translate(const NodeDef& node);

  const GraphDef& graph_;
  Emitter& emitter_;
  Refusals& refusals_;
  Scope* outer_ = nullptr;
  std::unordered_map<std::string_view, Value> values_;  // empty where a node was passed over
  std::unordered_map<std::string_view, Sequence> sequences_;
  std::unordered_map<std::string_view, const TensorDef*> initializers_;
  std::unordered_map<std::string_view, const ValueDef*> declarations_;
};

}  // namespace plait::onnx
