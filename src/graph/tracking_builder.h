// A builder that validates each operation, and keeps track of what is known of its results before
// any run: the rank, the whole shape where no open dimension touches it, and the elements of short
// lists. Formulas use that to choose operations, so most need no shape arithmetic.
#pragma once

#include "graph/builder.h"

namespace plait {

class TrackingBuilder : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  // For an input of the graph.
  TensorId add_tensor(Tensor tensor, Knowledge knowledge);

  void catch_up() override;
  // After a refusal: what has been added since is of no interest, and the graph will never run.
  void drop_unchecked() { seen_operations_ = graph().operations.size(); }
  Knowledge knowledge(TensorId id) override;
  // Null for an input or a constant. Valid until the next operation is added.
  const Operation* producer(TensorId id);

  // For the outputs of control flow.
  void set_rank(TensorId id, Rank rank);
  // Supplies the rank where that is unknown, and a better hint where the shape is.
  void suggest_shape(TensorId id, const Shape& shape);

  // Comes last. It removes the operations whose results have become constants.
  void remove_folded();

 private:
  // Whether that constant must stay what its readers read.
  virtual bool is_kept(TensorId /*id*/) const { return false; }
  void learn_from(const Operation& operation);
  bool infer_exactly(const Operation& operation);
  void set_shape(TensorId id, const Shape& shape, bool is_exact);

  IdVector<TensorId, Knowledge> knowledge_;
  size_t seen_operations_ = 0;
};

}  // namespace plait
