// Builds one graph of an ONNX model. To a TrackingBuilder it adds subgraphs that read the names
// around them, and what quantized operators remember.
#pragma once

#include <set>

#include "graph/model.h"
#include "graph/tracking_builder.h"
#include "graph/value.h"
#include "import/onnx/quantization/twins.h"

namespace plait::onnx {

// A base of Emitter, so that the graph is there before the builder that refers to it.
struct OwnGraph {
  Graph own_graph;
};

class Emitter final : private OwnGraph, public TrackingBuilder {
 public:
  // For the model's main graph.
  explicit Emitter(Model& model, bool keeps_stored_floats = false)
      : TrackingBuilder(own_graph), model_(model), keeps_stored_floats_(keeps_stored_floats) {}
  // For a subgraph, whose operations are at first made for `origin`.
  Emitter(Emitter& outer, const Origin& origin);

  // Returns its handle. `initial` is a constant.
  TensorId add_variable(Tensor initial);
  // Keep the Model's `stored_floats`, for the main graph.
  void note_stored(TensorId id);
  void note_not_learnt(Value constant);
  void rename(TensorId id, const std::string& name) { graph().tensors[id].name = name; }

  // It also holds all of the model's graphs together to the limits on their size.
  void catch_up() override;

  // Results that are worked out once for a tensor, however many nodes ask for them.
  std::map<TensorId, TensorId> signed_forms;  // of plain uint8, less 128
  TwinMap dynamic_twins;

  int depth() const override { return depth_; }
  TensorId capture(GraphBuilder& owner, TensorId id) override;
  // From each tensor of the graph just around this one to the input that stands for it.
  const std::map<TensorId, TensorId>& captured() const { return captured_; }

  Graph finish(std::vector<TensorId> inputs, std::vector<TensorId> outputs);
  // The same, into the model.
  GraphId finish_subgraph(std::vector<TensorId> inputs, std::vector<TensorId> outputs);

 private:
  // What all of the model's graphs have grown to.
  struct Totals {
    size_t operations = 0;
    size_t described_bytes = 0;  // of names and scales, which each tensor has a copy of
  };

  void count(const Tensor& added);
  bool is_kept(TensorId id) const override { return kept_.contains(id); }

  Model& model_;
  bool keeps_stored_floats_ = false;
  std::set<TensorId> kept_;
  Emitter* outer_ = nullptr;
  Totals own_totals_;
  Totals& totals_ = outer_ != nullptr ? outer_->totals_ : own_totals_;
  int depth_ = 0;
  size_t counted_tensors_ = 0;
  size_t counted_operations_ = 0;
  std::map<TensorId, TensorId> captured_;
};

// Every value that a translator meets has one.
inline Emitter& emitter_of(Value x) { return static_cast<Emitter&>(x.builder()); }

// Supplies a rank that a formula knows, and the graph's rules do not.
inline Value with_rank(Value x, Rank rank) {
  if (!x.rank()) emitter_of(x).set_rank(x.id(), rank);
  return x;
}

}  // namespace plait::onnx
