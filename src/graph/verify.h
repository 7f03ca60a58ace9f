// The verifier, which every imported graph passes through, in release builds too.
#pragma once

#include "graph/model.h"

namespace plait {

// Checks the tensors, the wiring, each operation's types and attributes and, unless an input's
// shape is open, all shapes that can be known. Returns the graph with those shapes inferred.
// Unsupported operations are reported all at once.
Graph verified(Graph graph);
// The same for every graph, and checks the calls between them.
Model verified(Model model);

// An operation's types and attributes, given that its tensor ids are in range.
void validate(const Graph& graph, const Operation& operation);

// Collects refusals, so that one message can tell the user all that a model lacks.
class Refusals {
 public:
  void add(const Origin& origin, const std::string& reason);
  void add_custom_operator(const Origin& origin);
  // Those that have no kernel in its registry.
  void add_custom_operators(const Model& model);
  bool empty() const { return kinds_.empty(); }
  // The message says that the model has operators that plait cannot `verb`.
  void throw_if_any(std::string_view verb = "run") const;

 private:
  struct Kind {
    Origin first;
    std::string reason;
    int count;
  };

  std::vector<Kind> kinds_;  // one for each operator name
};

}  // namespace plait
