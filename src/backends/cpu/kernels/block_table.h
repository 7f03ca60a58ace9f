// The kernels for weights that stay in the panels of backends/panel_format.h. Like table.h, this
// holds plain data only.
#pragma once

#include "backends/cpu/kernels/table.h"
#include "backends/panel_format.h"

namespace plait::cpu {

// One step of one row of input, rounded to 8 bits. Its codes follow it.
struct RoundedStep {
  float scale;
  float sum;      // of the real values that the codes stand for
  int32_t start;  // of a dot product, which then takes half the range from each weight
  int32_t padding;
};

// Rounded rows come in tiles, where the same step of all rows lies together. Fewer rows than this
// are a tile each.
inline constexpr int kRoundedRows = 6;

// A lone row goes through this many distant panels at once, for the reason in table.h.
inline constexpr int kStreamedPanels = kPanelsAbreast;

struct BlockArgs {
  const PanelFormat* format;
  const std::byte* panels;  // the first
  int64_t channel;          // the first, as the epilogue counts
  int64_t channels;
  const void* input;  // rounded, or floats that are padded to whole steps
  int64_t rows;
  std::byte* scratch;
  Epilogue epilogue;  // its bias may be null, and need not be padded
};

// Those for one kind of codes and length of step. 16-bit floats have only the last two.
struct CodeKernels {
  // Each step is `pitch` bytes after the one before. False if a value is not finite, or if a step
  // is so near zero that it has no scale.
  bool (*round)(const float* row, int64_t length, std::byte* rounded, int64_t pitch);
  void (*rounded_row)(const BlockArgs&);
  // The last tile of rows is read whole. The scratch has `staged_bytes` for each step.
  void (*rounded_tiles)(const BlockArgs&);
  void (*float_row)(const BlockArgs&);
  // Writes a panel's real values: a vector for each input, `stride` floats apart.
  void (*decode)(const PanelFormat&, const std::byte* panel, float* values, int64_t stride);
};

struct BlockKernels {
  int lanes;
  int staged_bytes;
  CodeKernels (*choose)(const PanelFormat&);
};

extern const BlockKernels kBaselineBlockKernels, kAvx2BlockKernels, kAvxVnniBlockKernels;
extern const BlockKernels kAvx512BlockKernels, kAvx512VnniBlockKernels;
extern const BlockKernels kDotprodBlockKernels, kI8mmBlockKernels;

}  // namespace plait::cpu
