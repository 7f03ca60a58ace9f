// What a GRU or an LSTM does between its products, for one item of the batch.
#pragma once

#include "backends/cpu/kernels/transcendental.h"

namespace plait::cpu {
namespace {

// Stores `value(index, extent)` for each vector of the output, which it may read. A gate is one
// long chain of latencies, so two vectors are put side by side for the compiler to interleave.
template <class Value>
PLAIT_INLINE void fill_in_pairs(float* output, int64_t count, const Value& value) {
  int64_t i = 0;
  for (; kLanes > 1 && i + 2 * kLanes <= count; i += 2 * kLanes) {
    const Floats first = value(i, Whole{});
    const Floats second = value(i + kLanes, Whole{});
    store(first, output + i, Whole{});
    store(second, output + i + kLanes, Whole{});
  }
  for (; i < count; i += kLanes) {
    const Part rest{static_cast<int>(lesser(count - i, kLanes))};
    store(value(i, rest), output + i, rest);
  }
}

inline void open_gru_gates(const GruArgs& given) {
  const GruArgs args = given;  // a copy, which no store can change
  fill_in_pairs(args.gates, 2 * args.units, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    return logistic((load(args.from_x + i, extent) + load(args.bias + i, extent)) +
                    (load(args.gates + i, extent) + load(args.recurrent_bias + i, extent)));
  });
}

inline void advance_gru(const GruArgs& given) {
  const GruArgs args = given;
  fill_in_pairs(args.hidden, args.units, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const int64_t at = 2 * args.units + i;
    Floats memory = load(args.memory + i, extent) + load(args.recurrent_bias + at, extent);
    if (args.resets_after) memory *= load(args.gates + args.units + i, extent);
    const Floats candidate =
        tanh(load(args.from_x + at, extent) + load(args.bias + at, extent) + memory);
    const Floats update = load(args.gates + i, extent);
    return hn::MulAdd(update, load(args.hidden + i, extent), (splat(1.0F) - update) * candidate);
  });
}

inline void advance_lstm(const LstmArgs& given) {
  enum Gate : uint8_t { kOutput, kForget, kCandidate, kInput };
  const LstmArgs args = given;
  const auto sum = [&](Gate gate, int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    const int64_t at = gate * args.units + i;
    return load(args.from_x + at, extent) + load(args.from_hidden + at, extent) +
           load(args.bias + at, extent);
  };
  fill_in_pairs(args.cell, args.units, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    return hn::MulAdd(logistic(sum(kForget, i, extent)), load(args.cell + i, extent),
                      logistic(sum(kInput, i, extent)) * tanh(sum(kCandidate, i, extent)));
  });
  fill_in_pairs(args.emitted, args.units, [&](int64_t i, auto extent) PLAIT_INLINE_LAMBDA {
    return logistic(sum(kOutput, i, extent)) * tanh(load(args.cell + i, extent));
  });
}

}  // namespace
}  // namespace plait::cpu
