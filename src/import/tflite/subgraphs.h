// Reads the subgraphs that a model can reach, and keeps what they share: variables and refusals.
#pragma once

#include "graph/verify.h"
#include "import/tflite/schema.h"

namespace plait::tflite {

class TensorTable;
class Context;

class ModelReader {
 public:
  ModelReader(flat::File& file, Dialect dialect, Model& model, size_t& state_bytes);

  // The graph that this subgraph of the file will become.
  GraphId graph_for(int32_t subgraph);
  // Reads every subgraph that was asked for, and those that they ask for. Throws all refusals.
  void read_graphs();
  // Spells the operator in `outer` as the operators of a subgraph.
  void inline_subgraph(int32_t subgraph, Context& outer);

  // The index of the resource variable with this name.
  int32_t named_variable(const std::string& name);
  int32_t add_variable(Tensor initial);
  // Before memory is taken for a variable tensor. Throws if they have become too large together.
  void count_state(const Tensor& tensor);

  flat::File& file() const { return file_; }
  Dialect dialect() const { return dialect_; }

 private:
  flat::Table subgraph_at(int32_t index) const;
  Graph read_graph(int32_t index);

  flat::File& file_;
  Dialect dialect_;
  Model& model_;
  Refusals refusals_;
  std::vector<int32_t> subgraphs_;  // by GraphId
  std::map<int32_t, GraphId> graph_ids_;
  std::map<std::string, int32_t> named_variables_;
  size_t& state_bytes_;
  int inlining_depth_ = 0;
};

}  // namespace plait::tflite
