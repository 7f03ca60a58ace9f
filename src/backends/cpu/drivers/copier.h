// Carries out one strided copy.
//
// Two of its loops make a plane, which is cut into tiles that fit the first cache. The tiles, at
// each turn of the other loops, are what the threads share.
#pragma once

#include "backends/cpu/drivers/planes.h"
#include "backends/cpu/job.h"

namespace plait::cpu {

class Copier {
 public:
  // The copy is not empty.
  Copier(const StridedCopy& copy, const Job& job);

  // `shift` moves the destination by that many elements.
  void run(const Frame& frame, Crew& crew, int64_t shift = 0) const;

 private:
  int64_t add_tile_loops();
  void copy_tiles(std::byte* to, const std::byte* from, int64_t begin, int64_t end) const;
  int64_t extent(CopyAxis Plane::*side, int64_t tile) const;

  TensorId input_;
  TensorId output_;
  int64_t size_;  // from here on, all is in bytes
  int64_t from_;
  int64_t to_;
  CopyAxes loops_;
  Plane plane_;
  Plane tile_;
  PlaneKernel kernel_;
  Split split_;
};

}  // namespace plait::cpu
