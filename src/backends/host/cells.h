// The recurrent layers on the host: the walk through time, and the order of a cell's operations.
//
// A back end supplies the costly parts, as a CellMath. The products with x do not depend on the
// state, so they are made for a band of steps at once (backends/host/sequence_walk.h).
#pragma once

#include "backends/host/host_call.h"
#include "graph/activation.h"
#include "graph/ops/recurrent.h"

namespace plait {

// One item of a GRU's batch, within a step. Stacked arrays are in the order of Gru::Gate.
struct GruItem {
  int64_t units;
  bool resets_after;
  const float* bias;
  const float* recurrent_bias;
  const float* from_x;
  float* gates;         // the gate weights' products at first, and then the two gates
  const float* memory;  // the candidate weights' products
  float* hidden;
};

// The same for an LSTM with four gates and tanh, and without peepholes, norms or a clip.
struct LstmItem {
  int64_t units;
  const float* bias;
  const float* from_x;
  const float* from_hidden;
  float* cell;
  float* emitted;  // the output gate times the squashed cell
};

class CellMath {
 public:
  virtual ~CellMath() = default;

  // `count` rows times the transpose of the matrix that is the given input. Integer sums wrap.
  virtual void multiply(size_t matrix, const float* rows, int64_t count, float* sums) const = 0;
  virtual void multiply(size_t matrix, const int8_t* rows, int32_t zero_point, int64_t count,
                        int32_t* sums) const = 0;

  // These work in place. The integer ones are those of backends/host/fixed_point.h.
  virtual void apply(Nonlinearity nonlinearity, float* values, int64_t count) const = 0;
  virtual void logistic(int16_t* values, int64_t count) const = 0;
  virtual void tanh(int16_t* values, int64_t count, int integer_bits) const = 0;

  // All that lies between the products of the usual cells. In separate passes over the gates, it
  // would take a small layer longer than the products do.
  virtual void open_gates(const GruItem& item) const = 0;
  virtual void advance(const GruItem& item) const = 0;
  virtual void advance(const LstmItem& item) const = 0;
};

// The clamp that a nonlinearity is, or none.
Activation clamp_of(Nonlinearity nonlinearity);

// How many steps have their products with x made together. It does not grow with the sequence.
int64_t steps_per_band(const CellGeometry& cell, Traversal traversal);

// An Svdf, which takes a single step, has no traversal.
template <class Op>
Traversal traversal_of(const Op& op) {
  if constexpr (requires { op.traversal; }) return op.traversal;
  return {};
}

size_t cell_scratch_bytes(const CellGeometry& cell, Traversal traversal);

void run_cell(const Rnn& rnn, HostCall& call, const CellMath& math);
void run_cell(const Gru& gru, HostCall& call, const CellMath& math);
void run_cell(const Lstm& lstm, HostCall& call, const CellMath& math);
void run_cell(const Svdf& svdf, HostCall& call, const CellMath& math);

}  // namespace plait
