// All that a translator sees: one operator's operands and options, and the graph to extend.
#pragma once

#include <vector>

#include "base/function_ref.h"
#include "graph/value.h"
#include "import/flatbuffer.h"
#include "import/tflite/tensors.h"

namespace plait::tflite {

// Which member of the format's union of options a table is.
enum class OptionsTag : uint8_t {};

enum class FusedActivation : uint8_t { none, relu, relu_n1_to_1, relu6, tanh, sign_bit };
enum class Padding : uint8_t { same, valid };

class Context {
 public:
  Context(const flat::Table& op, ModelReader& model, TensorTable& tensors, Graph& graph,
          GraphBuilder& builder);

  // Absent, and so all defaults, if the operator has none or those of another kind.
  flat::Table options(OptionsTag tag) const;
  // The same for the format's second union of options.
  flat::Table second_options(OptionsTag tag) const;
  SharedBytes custom_options() const;

  // A translator may edit these before it emits. An input that is left out is kAbsent.
  std::vector<TensorId>& inputs() { return inputs_; }
  bool has_input(size_t i) const { return i < inputs_.size() && inputs_[i] != kAbsent; }
  const std::vector<TensorId>& outputs() const { return outputs_; }
  // These throw if there is no such operand.
  TensorId input_id(size_t i) const;
  Tensor& input(size_t i = 0);
  Tensor& output(size_t i = 0);
  TensorId only_output() const;
  void expect_float_inputs(size_t count);

  // The operands, for a formula.
  Value value(size_t i = 0) const { return {builder_, input_id(i)}; }
  Values values() const { return values_of(builder_, inputs_); }
  Value result() const { return {builder_, only_output()}; }

  // Tensors that exist only to carry the scales of an integer cell's inner values.
  std::vector<TensorId> intermediates();

  // Input i is a variable tensor. Returns a new tensor for the translator to write, which becomes
  // the variable's value when `store_states` is called, right after the translator.
  TensorId next_state(size_t i);
  void store_states();

  GraphBuilder& builder() { return builder_; }
  Graph& graph() { return graph_; }
  ModelReader& model() { return model_; }
  // Accounts for memory that is spent because of what the file says.
  void charge(size_t bytes);

  // One operation on the operator's operands.
  void emit(const Attributes& attributes) { builder_.add(attributes, inputs_, outputs_); }

  // The same with a fused activation, which becomes an operation of its own if it is no clamp.
  template <class Op>
  void emit(Op op, FusedActivation fused) {
    activate(fused, [&](TensorId result, Activation clamp) {
      op.activation = clamp;
      builder_.add(op, inputs_, {result});
    });
  }

  // `produce` adds the operations that write `result`, clamped.
  void activate(FusedActivation fused,
                FunctionRef<void(TensorId result, Activation clamp)> produce);

 private:
  flat::Table op_;
  ModelReader& model_;
  TensorTable& tensors_;
  Graph& graph_;
  GraphBuilder& builder_;
  std::vector<TensorId> inputs_;
  std::vector<TensorId> outputs_;
  std::vector<std::vector<TensorId>> assignments_;
};

// Throws for an activation that is no clamp.
Activation clamp_of(FusedActivation fused);
Window window_of(Padding padding, WindowAxis height, WindowAxis width);

}  // namespace plait::tflite
