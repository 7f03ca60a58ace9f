// Products that first gather each pixel's window into a row of its own.
//
// That pass costs little beside a large layer's arithmetic, and it lets a kernel have its input in
// any form: rounded to 16 bits, scaled, or spaced as a matrix unit loads it. Each such form also
// converts the ordinary panels of packing.h into its own. As in kernels/table.h, only plain data
// may be here.
#pragma once

#include "backends/cpu/kernels/table.h"

namespace plait::cpu {

// A matrix unit reads, and ignores, the rows up to a multiple of this.
inline constexpr int64_t kGatheredRowMultiple = 16;

// What gathering has learnt about a row, in the forms that scale it.
struct RowNote {
  float scale;         // a power of two, by which the results are multiplied
  float pair_sums[2];  // these two: see pairs.h
  float spread;
};

// A scaled form has more floats after a panel's weights: two for each lane, and then one.
inline constexpr int kNotesPerLane = 2;

// An ordinary panel, with zeros after its own words up to a whole step.
struct PlainPanel {
  std::byte* data;  // may be overwritten
  int64_t own_words;
  int64_t words;
  int64_t channels;
  int64_t width;
};

struct GatheredRows {
  std::byte* data;
  int64_t pitch;  // with a vector to spare
  int64_t words;  // of the window, and then of zeros up to a whole step
  RowNote* notes;
  // Each has a float for each lane of the widest panel, for each row and each word of a block.
  void* sums;
  void* widened;
  bool may_pair;
};

// A word is what the ordinary product calls one: a float32, or four bytes.
struct GatheredKernels {
  const char* name;  // for profiles
  int panel_vectors;
  int tile_pixels;
  int step;          // a row has a multiple of so many words
  int block;         // the most words that it takes from a panel at a time
  int input_bytes;   // of a word, once it is gathered
  int weight_bytes;  // of a word, once it is converted
  bool is_scaled;
  bool widens;
  int speed;  // of its inner loop, in percent of the ordinary product's

  void (*convert)(const PlainPanel&, std::byte* panel);
  // Of the arguments, these two take the windows and the epilogue.
  void (*gather)(const ProductArgs&, const GatheredRows&);
  void (*multiply)(const ProductArgs&, const GatheredRows&, const std::byte* weights,
                   const Panel* panels, int64_t count);
};

// The forms that a unit has compiled. The others are null.
struct GatheredForms {
  const GatheredKernels* paired;
  const GatheredKernels* widened_bfloat16;
  const GatheredKernels* widened_float16;
  const GatheredKernels* bfloat16;
  const GatheredKernels* float16;
  const GatheredKernels* amx_bfloat16;
  const GatheredKernels* amx_int8;
};

extern const GatheredForms kBaselineGatheredKernels, kAvx2GatheredKernels, kAvx512GatheredKernels;
extern const GatheredForms kArmv82GatheredKernels;

}  // namespace plait::cpu
