// Turns a frame into an input's elements in one pass.
//
// Only the pixels that the filter weighs are read. Each row of the frame that is needed is sampled
// once, straight to colours at the input's width, and kept while the filter spans it. Each row of
// the input is then blended from those, encoded and stored, all within the cache. Nothing is
// rounded before the end, and neither the threads nor the instruction set change a bit.
#pragma once

#include "base/budget.h"
#include "base/thread_pool.h"
#include "frames/conversion.h"
#include "frames/filter.h"
#include "frames/frame.h"

namespace plait::frames {

// Red, green and blue, from 0 to 255, and a finite number that is ignored.
using Pixel = std::array<float, 4>;

// Keeps its tables and scratch from one frame to the next.
class Converter {
 public:
  explicit Converter(MemoryBudget memory = {}, const RowKernels& kernels = *usable_row_kernels()[0])
      : memory_(std::move(memory)), kernels_(&kernels) {}

  // Does all that can fail or allocate for a Crew of so many threads.
  void prepare(const Conversion& conversion, int threads);

  // These write what was prepared `to` the input, for a frame of the size that was planned.
  void convert(const Frame& frame, std::byte* to, Crew& crew);
  // For a picture that is never in memory whole: `read` fills each of its rows in turn.
  void convert(FunctionRef<void(std::span<Pixel>)> read, std::byte* to);

 private:
  // What each thread works in.
  struct Scratch {
    ChargedBytes bytes;
    float* window;   // sampled rows, each in the slot of its number modulo their count
    float* values;   // one row of the input
    uint8_t* spare;  // two rows of the frame
    std::vector<const float*> blended;
  };
  using RowSource = FunctionRef<SourceRow(int64_t row)>;

  void prepare_scratch(Scratch& scratch) const;
  void prepare_bar();
  void write_rows(int64_t begin, int64_t end, RowSource source, Scratch& scratch,
                  std::byte* to) const;
  void write_bars(int64_t row, std::byte* to) const;
  void store(const float* values, int64_t count, std::byte* to) const;
  // Of a pixel of the input.
  size_t offset_of(int64_t plane, int64_t row, int64_t column) const;

  MemoryBudget memory_;
  const RowKernels* kernels_;
  Conversion conversion_{};
  PairedFilter across_;
  Filter down_;
  std::vector<Scratch> scratch_;
  std::vector<std::byte> bar_;  // a row of padding for each plane
};

}  // namespace plait::frames
