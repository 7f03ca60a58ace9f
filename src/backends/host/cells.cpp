// The plain RNN and SVDF, and what all cells share.

#include "backends/host/cells.h"

#include <cstring>

#include "backends/host/fixed_point.h"
#include "backends/host/sequence_walk.h"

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

int64_t steps_per_band(const CellGeometry& cell, Traversal traversal) {
  constexpr int64_t kFewestRows = 96;
  constexpr int64_t kCachedSums = 32 << 10;
  const int64_t rows = std::max(kFewestRows, kCachedSums / cell.sums);
  // Where the batch comes first, each item has a product of its own.
  const int64_t rows_per_step = traversal.time_major ? std::max<int64_t>(cell.batch, 1) : 1;
  return std::min(cell.steps, divide_up(rows, rows_per_step));
}

// Enough for any of the cells. A GRU's gates and memory take the place of an LSTM's sums.
size_t cell_scratch_bytes(const CellGeometry& cell, Traversal traversal) {
  const int64_t band_rows = steps_per_band(cell, traversal) * cell.batch;
  size_t bytes = 0;
  for (const int64_t words : {band_rows * cell.sums, cell.batch * cell.sums, cell.sums, cell.units,
                              cell.batch * cell.units, cell.batch * cell.outputs}) {
    bytes += HostCall::room_for<int32_t>(words);
  }
  return bytes;
}

void run_cell(const Rnn& rnn, HostCall& call, const CellMath& math) {
  const CellGeometry cell = rnn.geometry(call);
  SequenceWalk<float, float> walk(cell, rnn.traversal, call, Rnn::kLengths);
  const auto* bias = call.in<float>(Rnn::kBias);
  auto* hidden = call.out<float>(Rnn::kHidden);
  auto* recurrent = call.take<float>(cell.batch * cell.units);
  const auto advance_item = [&](int64_t item, const float* from_x, float* y) {
    const float* from_hidden = recurrent + item * cell.units;
    for (int64_t i = 0; i < cell.units; ++i) y[i] = from_x[i] + (bias[i] + from_hidden[i]);
    math.apply(rnn.nonlinearity, y, cell.units);
    std::copy_n(y, cell.units, hidden + item * cell.units);
  };
  copy_bytes(hidden, call.in(Rnn::kHidden), call.input(Rnn::kHidden).bytes());
  walk.run([&](const float* rows, int64_t count,
               float* sums) { math.multiply(Rnn::kWeights, rows, count, sums); },
           [&] {
             math.multiply(Rnn::kRecurrentWeights, hidden, cell.batch, recurrent);
             walk.for_each_item(advance_item);
           });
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
