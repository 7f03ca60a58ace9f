// Appends tensors and operations to a graph. Importers share it, and so do rewrites and tests.
// Formulas are written over it with graph/value.h.
//
// This builder checks nothing, and knows the shapes of constants alone, since any other in a Model
// is a hint. A formula that must know ranks needs a TrackingBuilder.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace plait {

using Rank = std::optional<size_t>;

// What holds whatever the open dimensions turn out to be.
struct Knowledge {
  Rank rank;
  bool is_exact = false;   // the tensor's shape is more than a hint
  bool is_static = false;  // it follows from constants alone, so it will be folded
  std::optional<OperationId> producer;
};

class GraphBuilder {
 public:
  explicit GraphBuilder(Graph& graph) : graph_(graph) {}
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;
  virtual ~GraphBuilder() = default;

  Graph& graph() const { return graph_; }

  // The operator that the following operations are made for.
  void set_origin(Origin origin) { origins_ = {std::move(origin)}; }

  // An int32 vector.
  TensorId integers(std::span<const int32_t> values);
  TensorId integers(std::initializer_list<int32_t> values) { return integers(std::span(values)); }
  // A float32 scalar.
  TensorId real(float value);
  // A scalar with the encoding of `model`, stored as `value`, which only an integer may have
  // nonzero.
  TensorId stored_scalar(int64_t value, const Tensor& model);
  // A new variable with the name and shape of `id` and the encoding of `model`.
  TensorId reencoded(TensorId id, const Tensor& model);

  void add(const Attributes& attributes, std::vector<TensorId> inputs,
           std::vector<TensorId> outputs);

  // `id` itself if it already has the encoding of `model`, otherwise a conversion of it.
  TensorId converted(TensorId id, const Tensor& model);
  // Inputs may differ from the output in scale and zero point.
  void concat(int32_t axis, std::vector<TensorId> inputs, TensorId output, Activation activation);

  // ---- For Value ----

  // Takes note of all that has been added. The two queries below do so first.
  virtual void catch_up() {}
  const Tensor& tensor(TensorId id);
  virtual Knowledge knowledge(TensorId id);

  // How many graphs lie around this one, whose tensors it may read.
  virtual int depth() const { return 0; }
  // A tensor of `owner`'s graph, which is this one or one around it, as a tensor of this graph.
  virtual TensorId capture(GraphBuilder& owner, TensorId id);

  // Results that are worked out once for a tensor, however many formulas ask for them.
  std::map<TensorId, TensorId> shapes;
  std::map<TensorId, TensorId> float_forms;  // what a cast to float32 gives, if not a conversion

 private:
  Graph& graph_;
  std::vector<Origin> origins_;
};

}  // namespace plait
