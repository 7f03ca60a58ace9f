// Layers that carry state through time. The state is functional: it comes in as the inputs after x,
// and its next value goes out as the outputs after y.
//
// A sequence x is [batch, time, features], or [time, batch, features], or one step of [batch,
// features]. Its y has the same form. The integer forms do not follow graph/quantized.h, since
// rounding feeds back: they are defined in fixed point, in backends/host/cells.h.
//
// Rnn, Gru and a float32 Lstm take optional lengths: an int32 for each item of the batch, from 0 to
// the number of steps. An item's sequence is then its first so many steps, in either direction. Its
// y is zero after those, and its next state is the one that its own steps leave.
#pragma once

#include <array>

#include "graph/node.h"

namespace plait {

enum class Nonlinearity : uint8_t { none, relu, relu1, relu6, tanh, logistic };

struct CellGeometry {
  int64_t steps;
  int64_t batch;
  int64_t inputs;
  int64_t sums;  // rows of the weights that meet x
  int64_t units;
  int64_t outputs;
  int64_t weights;  // all that one step multiplies by

  int64_t rows() const { return steps * batch; }
  int64_t multiply_adds() const { return rows() * weights; }
};

struct Traversal {
  bool time_major = false;
  bool reversed = false;
};

// hidden = nonlinearity(weights * x + recurrent weights * hidden + bias), in float32.
struct Rnn {
  static constexpr const char* kName = "RNN";
  enum Input : uint8_t { kX, kHidden, kWeights, kRecurrentWeights, kBias, kLengths };

  Traversal traversal;
  Nonlinearity nonlinearity = Nonlinearity::tanh;

  static void validate(const Node& node);
  CellGeometry geometry(const Node& node) const;
  Shape infer(const Node& node, size_t output) const;
};

// A gated recurrent unit, in float32:
//
//   update, reset = logistic(weights * x + bias + gate weights * hidden + recurrent bias)
//   candidate     = tanh(weights * x + bias + memory)
//   hidden        = (1 - update) * candidate + update * hidden
//
// The memory is candidate weights * (reset * hidden) + recurrent bias, as in the first paper. With
// `resets_after` it is reset * (candidate weights * hidden + recurrent bias), as in cuDNN.
//
// The weights and both biases are stacked in the order of Gate. The recurrent weights are two
// matrices, those of the two gates and those of the candidate, since they may meet different rows.
struct Gru {
  static constexpr const char* kName = "GRU";
  enum Input : uint8_t {
    kX,
    kHidden,
    kWeights,
    kGateWeights,
    kCandidateWeights,
    kBias,
    kRecurrentBias,
    kLengths,
  };
  enum Gate : uint8_t { kUpdateGate, kResetGate, kCandidate, kGates };

  Traversal traversal;
  bool resets_after = false;

  static void validate(const Node& node);
  CellGeometry geometry(const Node& node) const;
  Shape infer(const Node& node, size_t output) const;
};

// Weights, biases and norms are stacked by gate, in the order of Gate. So are the peepholes, where
// the candidate has none. Peepholes, norms, the projection and its bias are optional.
//
// All is float32, or else: x, y and the hidden state are quantized int8; the cell state is int16
// with a scale that is a power of two; matrices are plain int8, peepholes and norms plain int16 and
// biases plain int32, with their scales in `scales`.
struct Lstm {
  static constexpr const char* kName = "LSTM";
  enum Input : uint8_t {
    kX,
    kHidden,
    kCell,
    kWeights,
    kRecurrentWeights,
    kBias,
    kPeepholes,
    kNorms,
    kProjection,
    kProjectionBias,
    kLengths,
  };
  enum Gate : uint8_t { kOutputGate, kForgetGate, kCandidate, kInputGate };

  struct GateScales {
    float weights = 0;
    float recurrent_weights = 0;
    float peephole = 0;
    float norm = 0;
    float sum = 0;  // before it is normalized; unused without norms
  };
  struct Scales {
    std::array<GateScales, 4> gates;
    float projection = 0;
    float unprojected = 0;  // of the output gate times the squashed cell
    int32_t unprojected_zero_point = 0;
  };

  Traversal traversal;
  Nonlinearity nonlinearity = Nonlinearity::tanh;
  bool coupled = false;  // the input gate is one less the forget gate, and has no operands
  float cell_clip = 0;   // a clip applies if it is positive
  float projection_clip = 0;
  Scales scales;

  int gates() const { return coupled ? 3 : 4; }
  // Where a gate other than the candidate is among the peepholes.
  static int peephole_of(int gate) { return gate == kInputGate ? 2 : gate; }
  // How many of an integer cell state's 15 bits lie before the binary point.
  static int cell_integer_bits(const Node& node);

  void validate(const Node& node) const;
  CellGeometry geometry(const Node& node) const;
  Shape infer(const Node& node, size_t output) const;
};

// One step of a low-rank filter over time. Each row of the weights makes a feature of x, the memory
// [batch, filters * length] keeps the latest of them, and the time weights [filters, length] sum
// those up. A unit adds `rank` such filters and an optional bias.
//
// All is float32, or else: x, y and the weights are quantized int8, the memory and the time weights
// quantized int16, and the bias int32.
struct Svdf {
  static constexpr const char* kName = "SVDF";
  enum Input : uint8_t { kX, kMemory, kWeights, kTimeWeights, kBias };

  int32_t rank = 1;
  Nonlinearity nonlinearity = Nonlinearity::none;

  void validate(const Node& node) const;
  CellGeometry geometry(const Node& node) const;
  Shape infer(const Node& node, size_t output) const;
};

using RecurrentOps = OpList<Rnn, Gru, Lstm, Svdf>;

}  // namespace plait
