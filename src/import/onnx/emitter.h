// Builds one graph, and keeps track of what is known of its tensors before any run.
#pragma once

#include <map>
#include <optional>

#include "graph/builder.h"
#include "graph/model.h"
#include "import/onnx/quantization/twins.h"

namespace plait::onnx {

using Rank = std::optional<size_t>;

// What holds whatever the open dimensions turn out to be.
struct Knowledge {
  Rank rank;
  bool is_exact = false;   // the tensor's shape is more than a hint
  bool is_static = false;  // it follows from constants alone, so it will be folded
  std::optional<OperationId> producer;
};

class Emitter {
 public:
  // For the model's main graph.
  explicit Emitter(Model& model) : model_(model) {}
  // For a subgraph, whose operations are at first made for `origin`.
  Emitter(Emitter& outer, const Origin& origin);
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  GraphBuilder& builder() { return builder_; }
  int depth() const { return depth_; }

  TensorId add_constant(Tensor tensor);
  TensorId add_tensor(Tensor tensor, Knowledge knowledge);
  // Returns its handle. `initial` is a constant.
  TensorId add_variable(Tensor initial);

  // Validates the operations that the builder has added since, and works out what is known of
  // their outputs. The queries below do so first.
  void catch_up();
  // After a refusal: what that node has added is of no interest, and the graph will never run.
  void drop_unchecked() { seen_operations_ = graph_.operations.size(); }
  const Tensor& tensor(TensorId id);
  Knowledge knowledge(TensorId id);
  // Null for an input or a constant. Valid until the next operation is added.
  const Operation* producer(TensorId id);

  void rename(TensorId id, const std::string& name) { graph_.tensors[id].name = name; }
  // For the outputs of control flow.
  void set_rank(TensorId id, Rank rank);
  // Supplies the rank where that is unknown, and a better hint where the shape is.
  void suggest_shape(TensorId id, const Shape& shape);

  // Results that are worked out once for a tensor, however many nodes ask for them.
  std::map<TensorId, TensorId> shapes;
  std::map<TensorId, TensorId> widened;
  std::map<TensorId, TensorId> signed_forms;  // of plain uint8, less 128
  std::map<TensorId, TensorId> float_forms;   // of integer products
  TwinMap dynamic_twins;

  // A tensor of `owner`'s graph, which is this one or one around it, as a tensor of this graph.
  TensorId capture(Emitter& owner, TensorId id);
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
  void learn_from(const Operation& operation);
  bool infer_exactly(const Operation& operation);
  void set_shape(TensorId id, const Shape& shape, bool is_exact);

  Model& model_;
  Emitter* outer_ = nullptr;
  Totals own_totals_;
  Totals& totals_ = outer_ != nullptr ? outer_->totals_ : own_totals_;
  int depth_ = 0;
  Graph graph_;
  GraphBuilder builder_{graph_};
  IdVector<TensorId, Knowledge> knowledge_;
  size_t seen_operations_ = 0;
  std::map<TensorId, TensorId> captured_;
};

}  // namespace plait::onnx
