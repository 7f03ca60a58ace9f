// All that a translator sees: one call's operands, and the graph to extend.
#pragma once

#include "base/function_ref.h"
#include "compat/nnapi/translate/definition.h"
#include "graph/value.h"

namespace plait::nnapi {

// The tensor for each operand of a Definition, made when it is first asked for.
class OperandTensors {
 public:
  OperandTensors(const Definition& definition, GraphBuilder& builder);

  const Definition& definition() const { return definition_; }
  GraphBuilder& builder() const { return builder_; }

  TensorId operator[](uint32_t index);

  // Checks the shapes that the client states against those inferred for the graph.
  void check_shapes(const Graph& inferred) const;

 private:
  const Definition& definition_;
  GraphBuilder& builder_;
  std::vector<TensorId> tensors_;
};

// The graph for a referenced model. Its last `passed_on` inputs become further outputs.
using GraphFinder = FunctionRef<GraphId(const Definition& model, size_t passed_on)>;

class Context {
 public:
  Context(const Call& call, OperandTensors& tensors, GraphFinder graph_for)
      : call_(call), tensors_(tensors), graph_for_(graph_for) {}

  size_t input_count() const { return call_.inputs.size(); }
  size_t output_count() const { return call_.outputs.size(); }
  // As the client declared them.
  const Operand& operand(size_t i) const { return operand_at(call_.inputs.at(i)); }
  const Operand& result(size_t i = 0) const { return operand_at(call_.outputs.at(i)); }

  // False if it is omitted, or left off the list.
  bool has_input(size_t i) const;
  // As far as the client states it.
  void expect_rank(size_t i, size_t rank) const;
  // kAbsent if there is none. The signature has made sure of those that are required.
  TensorId input(size_t i = 0) { return has_input(i) ? tensors_[call_.inputs[i]] : kAbsent; }
  std::vector<TensorId> inputs(size_t first, size_t end);
  TensorId output(size_t i = 0) { return tensors_[call_.outputs.at(i)]; }
  std::vector<TensorId> outputs();

  // The same operands, for a formula.
  Value value(size_t i = 0) { return {builder(), input(i)}; }
  Values values(size_t first, size_t end) { return values_of(builder(), inputs(first, end)); }
  Value output_value(size_t i = 0) { return {builder(), output(i)}; }

  // The values of scalar inputs.
  int32_t integer(size_t i) const;
  int32_t integer(size_t i, int32_t absent) const { return has_input(i) ? integer(i) : absent; }
  float real(size_t i) const;
  bool flag(size_t i) const;  // false if there is none
  Activation fused(size_t i) const;

  GraphBuilder& builder() const { return tensors_.builder(); }
  Tensor& tensor(TensorId id) const { return builder().graph().tensors[id]; }
  GraphId graph_for(size_t i, size_t passed_on = 0) const;

  // One operation that writes the call's outputs.
  void emit(const Attributes& attributes, std::vector<TensorId> inputs) {
    builder().add(attributes, std::move(inputs), outputs());
  }
  // The same for one that may drop every axis. NNAPI has no tensor of rank 0, and makes it a
  // vector.
  void emit_tensor(const Attributes& attributes, const std::vector<TensorId>& inputs);
  // The same for an operation from one NHWC image, its first input, to another.
  void emit_on_image(const Attributes& attributes, std::vector<TensorId> inputs, bool is_nchw);
  // Input i, as NHWC.
  TensorId image(size_t i, bool is_nchw);

 private:
  const Operand& operand_at(uint32_t index) const { return tensors_.definition().operands[index]; }
  template <class T>
  T option(size_t i) const;

  const Call& call_;
  OperandTensors& tensors_;
  GraphFinder graph_for_;
};

}  // namespace plait::nnapi
