// How a dense product is cut into tasks.
//
// The threads form a grid, of groups of pixels by groups of panels. What a core lacks comes from
// memory or from another core at a few bytes a cycle, so the grid is the one in which each fetches
// least. A thread's cell is cut further, into bands that suit its cache and, so that a faster
// thread has something to steal, into slices of its panels.
#pragma once

#include <optional>

#include "backends/cpu/packing/packing.h"
#include "base/thread_pool.h"

namespace plait::cpu {

// Weights up to this size stay in the second-level cache.
inline constexpr int64_t kResidentWeightBytes = 256 << 10;
// What a core fetches in a cycle from beyond its own caches.
inline constexpr int64_t kFetchedBytesPerCycle = 4;

class Tiling {
 public:
  // Some of the pixels in one band of rows, and some of their channels.
  struct Piece {
    int64_t image;
    int64_t first_row;
    int64_t rows;
    int64_t begin;  // counted from the band's first pixel
    int64_t end;
    std::span<const Panel> panels;
  };

  // It refers to the layout's panels.
  Tiling(const WeightLayout& layout, int threads);

  // The most that a piece has.
  int64_t band_rows() const { return band_rows_; }
  int64_t most_pixels() const { return most_pixels_; }
  bool is_parallel() const { return pixel_groups_ * panel_groups_ > 1; }

  void run(Crew& crew, FunctionRef<void(const Piece&, int thread)> work) const;

 private:
  void cut_pixels(const WeightLayout& layout, int64_t fewest_pieces);
  int64_t pieces() const { return images_ * parts_ * bands_; }
  int64_t pieces_in_cell() const { return divide_up(pieces(), pixel_groups_); }
  int64_t pixels_before(int64_t part) const {
    return rows_ * width_ / unit_ * part / parts_ * unit_;
  }
  // Every cell has as many tasks, so that the pool's shares are the cells. Some may be empty.
  std::optional<Piece> piece_of(int64_t task) const;

  std::span<const Panel> panels_;
  int64_t images_;
  int64_t rows_;
  int64_t width_;
  int64_t pixel_groups_ = 1;
  int64_t panel_groups_ = 1;
  int64_t slices_ = 1;       // of a group of panels
  int64_t parts_ = 1;        // of an image, nearly equal
  int64_t unit_ = 1;         // parts end at multiples of so many pixels
  int64_t bands_ = 1;        // in a part
  int64_t band_pixels_ = 1;  // but the last band takes what remains
  int64_t most_pixels_ = 1;
  int64_t band_rows_ = 1;
};

// A product that reads each pixel once, seen as one image that is one pixel wide. Its bands can
// then end anywhere. Any other comes back as it is.
ConvGeometry flattened(const ConvGeometry& conv);

// An estimate, for one thread.
int64_t product_cycles(const WeightLayout& layout);

// A band is at least a whole row, and that of a long sound may take seconds. So it is computed in
// slices of so many pixels, between which the run can be cancelled.
int64_t pixels_in_slice(const WeightLayout& layout);

// With narrower panels than the kernels' widest, if those of large weights would not go round. It
// heeds no input shape, so all Plans share the packed weights.
WeightLayout layout_for_threads(const Blocking& blocking, const Tensor& weights,
                                const ProductKernels& kernels, int threads);

}  // namespace plait::cpu
