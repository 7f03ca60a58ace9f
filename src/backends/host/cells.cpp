// The plain RNN and SVDF, and what all cells share.

#include "backends/host/cells.h"

#include <cstring>

#include "backends/host/fixed_point.h"

namespace plait {
namespace {

// Each filter forgets its oldest feature and learns `feature(filter)`.
template <class T, class Feature>
const T* advance_memory(const HostCall& call, int64_t filters, int64_t length,
                        const Feature& feature) {
  T* memory = call.out<T>(1);
  std::memmove(memory, call.in<T>(Svdf::kMemory) + 1, (filters * length - 1) * sizeof(T));
  for (int64_t i = 0; i < filters; ++i) memory[(i + 1) * length - 1] = feature(i);
  return memory;
}

// Calls `write(index, sum)` for each unit of each item. A unit's filters are adjacent.
template <class Sum, class T, class Write>
void filter_memory(const HostCall& call, const CellGeometry& cell, const T* memory,
                   const Write& write) {
  const int64_t terms = call.input(Svdf::kTimeWeights).elements() / cell.units;
  const Sum* bias = call.in<Sum>(Svdf::kBias);
  for (int64_t item = 0; item < cell.batch; ++item) {
    const T* weights = call.in<T>(Svdf::kTimeWeights);
    for (int64_t unit = 0; unit < cell.units; ++unit, weights += terms, memory += terms) {
      Sum sum = bias != nullptr ? bias[unit] : 0;
      for (int64_t i = 0; i < terms; ++i) sum += weights[i] * memory[i];
      write(item * cell.units + unit, sum);
    }
  }
}

void run_integer_svdf(const CellGeometry& cell, HostCall& call, const CellMath& math) {
  const Tensor& time_weights = call.input(Svdf::kTimeWeights);
  const float memory_scale = call.input(Svdf::kMemory).scale();
  const fixed::Factor to_memory(call.input().scale() * call.input(Svdf::kWeights).scale() /
                                memory_scale);
  const fixed::Factor to_output(memory_scale * time_weights.scale() / call.output().scale());
  const int32_t zero_point = call.output().zero_point();

  auto* features = call.take<int32_t>(cell.batch * cell.sums);
  math.multiply(Svdf::kWeights, call.in<int8_t>(), call.input().zero_point(), cell.batch, features);
  const auto* memory = advance_memory<int16_t>(
      call, cell.batch * cell.sums, time_weights.shape[1],
      [&](int64_t i) { return fixed::saturate<int16_t>(to_memory(features[i])); });
  filter_memory<uint32_t>(call, cell, memory, [&](int64_t i, uint32_t sum) {
    call.out<int8_t>()[i] =
        fixed::saturate<int8_t>(to_output(static_cast<int32_t>(sum)) + zero_point);
  });
}

}  // namespace

Activation clamp_of(Nonlinearity nonlinearity) {
  switch (nonlinearity) {
    case Nonlinearity::relu: return Activation::relu();
    case Nonlinearity::relu1: return {-1, 1};
    case Nonlinearity::relu6: return Activation::relu6();
    default: return {};
  }
}

// Enough for an LSTM, which needs the most.
size_t cell_scratch_bytes(const CellGeometry& cell) {
  size_t bytes = 0;
  for (const int64_t words : {cell.rows() * cell.sums, cell.batch * cell.sums, cell.sums,
                              cell.units, cell.batch * cell.units, cell.batch * cell.outputs}) {
    bytes += HostCall::room_for<int32_t>(words);
  }
  return bytes;
}

void run_cell(const Rnn& rnn, HostCall& call, const CellMath& math) {
  const CellGeometry cell = rnn.geometry(call);
  const auto* bias = call.in<float>(Rnn::kBias);
  auto* hidden = call.out<float>(1);
  auto* recurrent = call.take<float>(cell.batch * cell.units);
  copy_bytes(hidden, call.in(Rnn::kHidden), call.output(1).bytes());
  math.multiply(Rnn::kWeights, call.in<float>(), cell.rows(), call.out<float>());
  for (int64_t step = 0; step < cell.steps; ++step) {
    math.multiply(Rnn::kRecurrentWeights, hidden, cell.batch, recurrent);
    for (int64_t item = 0; item < cell.batch; ++item) {
      float* y = call.out<float>() + rnn.traversal.row(cell, step, item) * cell.units;
      for (int64_t i = 0; i < cell.units; ++i) y[i] += bias[i] + recurrent[item * cell.units + i];
      math.apply(rnn.nonlinearity, y, cell.units);
      std::copy_n(y, cell.units, hidden + item * cell.units);
    }
  }
}

void run_cell(const Svdf& svdf, HostCall& call, const CellMath& math) {
  const CellGeometry cell = svdf.geometry(call);
  if (call.input().is_quantized()) return run_integer_svdf(cell, call, math);
  auto* features = call.take<float>(cell.batch * cell.sums);
  math.multiply(Svdf::kWeights, call.in<float>(), cell.batch, features);
  const auto* memory =
      advance_memory<float>(call, cell.batch * cell.sums, call.input(Svdf::kTimeWeights).shape[1],
                            [&](int64_t i) { return features[i]; });
  auto* y = call.out<float>();
  filter_memory<float>(call, cell, memory, [&](int64_t i, float sum) { y[i] = sum; });
  math.apply(svdf.nonlinearity, y, cell.batch * cell.units);
}

}  // namespace plait
