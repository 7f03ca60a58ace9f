// Builds recurrent layers from the loose operands that model formats give them.
//
// Gates are stacked, an auxiliary input is joined to x, and the weights of a float layer are
// dequantized, all by ordinary operations that fold away where the weights are constant.
#pragma once

#include "base/function_ref.h"
#include "graph/value.h"

namespace plait {

// By Lstm::Gate.
using GateTensors = std::array<TensorId, 4>;
inline constexpr GateTensors kNoGates = {kAbsent, kAbsent, kAbsent, kAbsent};

struct LstmOperands {
  TensorId x = kAbsent;
  TensorId hidden = kAbsent;
  TensorId cell = kAbsent;
  GateTensors weights = kNoGates;
  GateTensors recurrent_weights = kNoGates;
  GateTensors biases = kNoGates;
  GateTensors peepholes = kNoGates;
  GateTensors norms = kNoGates;
  TensorId projection = kAbsent;
  TensorId projection_bias = kAbsent;
  TensorId auxiliary = kAbsent;
  GateTensors auxiliary_weights = kNoGates;
};

struct RnnOperands {
  TensorId x = kAbsent;
  TensorId hidden = kAbsent;
  TensorId weights = kAbsent;
  TensorId recurrent_weights = kAbsent;
  TensorId bias = kAbsent;
  TensorId auxiliary = kAbsent;
  TensorId auxiliary_weights = kAbsent;
};

// TFLite and NNAPI list a layer's operands alike, with x first. This gives the one at a position.
using OperandAt = FunctionRef<TensorId(size_t)>;

// Listed as input, forget, candidate and output.
GateTensors listed_gates(OperandAt operand, size_t first);
// The 17 weights and biases from `first` on, and the two states from `states` on.
LstmOperands listed_lstm(OperandAt operand, size_t first, size_t states);
// The weights, recurrent weights, bias and state from `first` on.
RnnOperands listed_rnn(OperandAt operand, size_t first);

// An auxiliary input that has no weights is the backward layer's own input.
template <class Operands>
void route_auxiliary(TensorId input, bool reversed, Operands& operands) {
  if (operands.auxiliary_weights != Operands{}.auxiliary_weights) {
    operands.auxiliary = input;
  } else if (reversed && input != kAbsent) {
    operands.x = input;
  }
}

// Calls `add` for each direction. `results` has a y for each, or one that joins the two.
void add_both_ways(GraphBuilder& builder, const std::vector<TensorId>& results,
                   FunctionRef<void(bool reversed, TensorId y)> add);

// The rest of a plain float32 step, given the `sums` of its gates side by side: input, candidate,
// forget and output.
void add_lstm_gates(Value sums, Value cell, Value next_hidden, Value next_cell);

// Works out `coupled` and the scales of the weights. Those of inner values are the caller's to set.
void add_lstm(GraphBuilder& builder, Lstm lstm, const LstmOperands& operands,
              std::vector<TensorId> outputs);
void add_rnn(GraphBuilder& builder, const Rnn& rnn, const RnnOperands& operands,
             std::vector<TensorId> outputs);
void add_svdf(GraphBuilder& builder, const Svdf& svdf, std::vector<TensorId> inputs,
              std::vector<TensorId> outputs);

}  // namespace plait
