// The ways to compute a product, and which one a layer gets.
#pragma once

#include "backends/opencl/workshop.h"
#include "graph/ops/products.h"

namespace plait::opencl {

// See kernels/tiled.cl.
struct Tiling {
  int pixels;
  int blocks;
  int lines;
  int columns;
  int slices;
  int step;

  constexpr int group() const { return lines * columns * slices; }
  constexpr int64_t tile_pixels() const { return int64_t{lines} * pixels; }
  constexpr int64_t tile_channels() const { return int64_t{4} * columns * blocks; }
  // The inputs of one round.
  constexpr int64_t round() const { return int64_t{4} * slices * step; }
  size_t local_bytes() const;
  std::string definitions() const;
};

struct Method {
  const Tiling* tiling = nullptr;  // without one, the kernel is dense.cl's or depthwise.cl's
  int parts = 1;

  // With a tiling: the work-groups of one part, and the rounds of each.
  int64_t tiles(const ConvGeometry& conv) const;
  int64_t rounds(const ConvGeometry& conv) const;
  // Such as "64x32x16 by 4x4, 2 parts". Stored choices have this form.
  std::string name() const;
};

// Those that the device's limits allow and that are not hopeless, the best by estimate first.
std::vector<Method> methods_for(const ConvGeometry& conv, const Device& device);

// `time` gives a method's microseconds, and may throw. `kind` is all but the geometry that they
// depend on.
Method choose_method(const ConvGeometry& conv, std::string_view kind, const Workshop& workshop,
                     const DiskCache& disk, FunctionRef<double(const Method&)> time);

}  // namespace plait::opencl
