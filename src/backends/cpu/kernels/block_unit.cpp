// The products of block_table.h. Compiled once for each instruction set, with PLAIT_TABLE naming
// the table that it fills.

#include "backends/cpu/kernels/block_tiles.h"

namespace plait::cpu {
namespace {

template <Codes Kind, int Inputs>
CodeKernels kernels_of(const PanelFormat& format) {
  using Step = StepCodes<Kind, Inputs>;
  constexpr int kFloatStreams = Step::kAreFloats ? kStreamedPanels : 1;
  CodeKernels kernels{.float_row = multiply_row<Step, FloatTerms, kFloatStreams>,
                      .decode = decode_panel<Step>};
  if constexpr (!Step::kAreFloats) {
    kernels.round = round_row<Inputs, Step::kCentre>;
    kernels.rounded_row = is_simple(format)
                              ? multiply_row<Step, RoundedTerms, kStreamedPanels, Inputs == 32>
                              : multiply_row<Step, RoundedTerms, kStreamedPanels>;
    kernels.rounded_tiles = multiply_rows<Step>;
  }
  return kernels;
}

template <Codes Kind>
CodeKernels with_either_step(const PanelFormat& format) {
  return format.step == 16 ? kernels_of<Kind, 16>(format) : kernels_of<Kind, 32>(format);
}

CodeKernels choose(const PanelFormat& format) {
  switch (format.codes) {
    case Codes::two: return with_either_step<Codes::two>(format);
    case Codes::four: return with_either_step<Codes::four>(format);
    case Codes::five: return kernels_of<Codes::five, 32>(format);
    case Codes::six: return kernels_of<Codes::six, 16>(format);
    case Codes::eight: return with_either_step<Codes::eight>(format);
    case Codes::levels: return kernels_of<Codes::levels, 32>(format);
    case Codes::float16: return kernels_of<Codes::float16, 32>(format);
    case Codes::bfloat16: break;
  }
  return kernels_of<Codes::bfloat16, 32>(format);
}

}  // namespace

constinit const BlockKernels PLAIT_TABLE{kLanes, sizeof(StagedStep<8>), choose};

}  // namespace plait::cpu
