// One row times panels that stay packed. Each weight is used once, so all that matters is to keep
// memory busy, and to take a weight apart in fewer cycles than it takes to arrive.
#pragma once

#include "backends/cpu/kernels/block_rounding.h"
#include "backends/cpu/kernels/epilogue.h"

namespace plait::cpu {
namespace {

// Takes the sums of some rows to the output. Each row has `vectors`, from `first` on among the
// channels of the call. Those beyond its last channel are dropped.
HWY_NOINLINE inline void write_sums(const BlockArgs& args, const Floats* sums, int vectors,
                                    int64_t first, int64_t row, int64_t rows) {
  const auto* const bias = as<float>(args.epilogue.initial);
  const int64_t begin = args.channel + first;
  const int64_t end = args.channel + lesser(first + int64_t{vectors} * kLanes, args.channels);
  with_finish<float>(args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    for_each_vector(begin, end, [&](int64_t channel, auto extent) PLAIT_INLINE_LAMBDA {
      const Floats term = bias != nullptr ? load(bias + channel, extent) : splat(0.0F);
      for (int64_t r = 0; r < rows; ++r) finish(sums[r * vectors] + term, row + r, channel, extent);
      ++sums;
    });
  });
}

template <class Step>
struct RoundedTerms {
  static PLAIT_INLINE Floats add(Floats total, const PanelFormat& format, const void* row,
                                 int64_t step, Step codes, const Factors& factors) {
    using Sum = Dots<Step::kCentre>;
    const RoundedStep& input =
        *as<RoundedStep>(as<std::byte>(row) + step * kRoundedBytes<Step::kInputs>);
    Ints sums = Sum::start(input);
    for_each_index<Step::kWords>([&]<int Word>() PLAIT_INLINE_LAMBDA {
      sums = Sum::template add<Word>(sums, Sum::prepared(codes.template word<Word>()), input);
    });
    Floats term = to_float(Sum::finish(sums)) * (factors.scale * splat(input.scale));
    if (!format.is_centred) term = hn::MulAdd(factors.shift(Step::kCentre), splat(input.sum), term);
    return total + term;
  }
};

// Calls `visit.operator()<Input>(weights)` with the real values for each input of a step.
template <class Step, class Visit>
PLAIT_INLINE void for_each_weight(const PanelFormat& format, Step codes, const Factors& factors,
                                  const Visit& visit) {
  const auto all = [&]([[maybe_unused]] auto finished) PLAIT_INLINE_LAMBDA {
    for_each_index<Step::kInputs>([&]<int Input>() PLAIT_INLINE_LAMBDA {
      if constexpr (Step::kAreFloats) {
        const auto* const from = as<uint16_t>(codes.data) + Input * kLanes;
        visit.template operator()<Input>(
            Step::kIsBfloat16 ? load(reinterpret_cast<const BrainBits*>(from)) : load(from));
      } else {
        const Ints level = byte_of<Input % 4>(codes.template word<Input / 4>());
        visit.template operator()<Input>(
            finished(to_float(level - factors.zero_point) * factors.scale));
      }
    });
  };
  if (!Step::kAreFloats && format.has_offsets)
    return all([&](Floats value) PLAIT_INLINE_LAMBDA { return value + factors.offset; });
  all([](Floats value) PLAIT_INLINE_LAMBDA { return value; });
}

template <class Step>
struct FloatTerms {
  static PLAIT_INLINE Floats add(Floats total, const PanelFormat& format, const void* row,
                                 int64_t step, Step codes, const Factors& factors) {
    const float* const x = as<float>(row) + step * Step::kInputs;
    Floats sums[] = {splat(0.0F), splat(0.0F)};
    for_each_weight(format, codes, factors, [&]<int Input>(Floats weights) PLAIT_INLINE_LAMBDA {
      sums[Input % 2] = hn::MulAdd(weights, splat(x[Input]), sums[Input % 2]);
    });
    return total + (sums[0] + sums[1]);
  }
};

// In bytes. The processor takes too long to find so many short streams by itself.
constexpr int64_t kPanelLookahead = 1024;

// `Count` panels, each `apart` after the one before.
template <class Step, template <class> class Terms, int Count>
PLAIT_INLINE void multiply_panels(const BlockArgs& args, const PanelFormat& format, int64_t panel,
                                  int64_t apart) {
  const void* const row = args.input;
  const int64_t panel_bytes = format.bytes * kLanes;
  Floats totals[Count];
  PLAIT_UNROLL for (Floats& total : totals) total = splat(0.0F);
  for_each_step<Step, Count>(
      format, args.panels + panel * panel_bytes, apart * panel_bytes,
      [&](int p, int64_t step, Step codes, const Factors& factors) PLAIT_INLINE_LAMBDA {
        fetch_ahead<Step::kStoredBytes + kVectorBytes / 2>(codes.data, kPanelLookahead);
        totals[p] = Terms<Step>::add(totals[p], format, row, step, codes, factors);
      });
  PLAIT_UNROLL for (int p = 0; p < Count; ++p) {
    const Floats total = totals[p];
    write_sums(args, &total, 1, (panel + p * apart) * kLanes, 0, 1);
  }
}

template <class Step, template <class> class Terms, int Streams, bool IsSimple = false>
void multiply_row(const BlockArgs& args) {
  const PanelFormat format = IsSimple ? simple_format(*args.format) : *args.format;
  const int64_t panels = (args.channels + kLanes - 1) / kLanes;
  const int64_t in_each = Streams > 1 ? panels / Streams : 0;
  for (int64_t panel = 0; panel < in_each; ++panel)
    multiply_panels<Step, Terms, Streams>(args, format, panel, in_each);
  for (int64_t panel = in_each * Streams; panel < panels; ++panel)
    multiply_panels<Step, Terms, 1>(args, format, panel, 0);
}

template <class Step>
void decode_panel(const PanelFormat& shared, const std::byte* panel, float* values,
                  int64_t stride) {
  const PanelFormat format = shared;
  for_each_step<Step, 1>(
      format, panel, 0,
      [&](int /*panel*/, int64_t /*step*/, Step codes, const Factors& factors) PLAIT_INLINE_LAMBDA {
        for_each_weight(format, codes, factors, [&]<int Input>(Floats weights) PLAIT_INLINE_LAMBDA {
          store(weights, values, Whole{});
          values += stride;
        });
      });
}

}  // namespace
}  // namespace plait::cpu
