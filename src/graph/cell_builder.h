// Builds recurrent layers from the loose operands that model formats give them.
//
// Gates are stacked, an auxiliary input is joined to x, and the weights of a float layer are
// dequantized, all by ordinary operations that fold away where the weights are constant.
#pragma once

#include "graph/builder.h"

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

// Works out `coupled` and the scales of the weights. Those of inner values are the caller's to set.
void add_lstm(GraphBuilder& builder, Lstm lstm, const LstmOperands& operands,
              std::vector<TensorId> outputs);
void add_rnn(GraphBuilder& builder, const Rnn& rnn, const RnnOperands& operands,
             std::vector<TensorId> outputs);
void add_svdf(GraphBuilder& builder, const Svdf& svdf, std::vector<TensorId> inputs,
              std::vector<TensorId> outputs);

}  // namespace plait
