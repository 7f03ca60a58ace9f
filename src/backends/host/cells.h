// The recurrent layers on the host: the walk through time, and the order of a cell's operations.
//
// A back end supplies the costly parts, as a CellMath. The products with x do not depend on the
// state, so they are made for all steps at once.
#pragma once

#include "backends/host/host_call.h"
#include "graph/activation.h"
#include "graph/ops/recurrent.h"

namespace plait {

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
};

// The clamp that a nonlinearity is, or none.
Activation clamp_of(Nonlinearity nonlinearity);

size_t cell_scratch_bytes(const CellGeometry& cell);

void run_cell(const Rnn& rnn, HostCall& call, const CellMath& math);
void run_cell(const Lstm& lstm, HostCall& call, const CellMath& math);
void run_cell(const Svdf& svdf, HostCall& call, const CellMath& math);

}  // namespace plait
