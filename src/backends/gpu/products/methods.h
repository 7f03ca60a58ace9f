// The ways to compute a product, and an estimate of which is best.
#pragma once

#include "backends/gpu/device.h"
#include "backends/gpu/kernels/arguments.h"
#include "graph/ops/products.h"

namespace plait::gpu {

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

// See kernels/pipelined.cl.
struct Pipeline {
  int down;
  int across;
  int lines;
  int columns;
  int slices = 1;
  int stages = 3;

  constexpr int group() const { return kWarp * lines * columns * slices; }
  constexpr int64_t tile_pixels() const { return int64_t{16} * down * lines; }
  constexpr int64_t tile_channels() const { return int64_t{16} * across * columns; }
  // For so many rounds in each slice.
  size_t pool_bytes(int64_t rounds) const;
  std::string definitions() const;
};

// The kernels that can compute a product.
enum class Family : uint8_t { portable, pipelined, pipelined_on_matrix_units };

// All that the choice of a method depends on.
struct Problem {
  ConvGeometry conv;
  DType dtype;
  bool transposed = false;
  // A depthwise layer whose result is the input, and is needed nowhere else.
  std::optional<ConvGeometry> inner;
  // For a product of two batches of matrices, which of them are stored transposed. `conv` is then
  // pointwise, and each of its images is one matrix's rows, with a filter of its own.
  std::optional<BatchMatMul> batched;
  Family family = Family::portable;

  bool is_depthwise() const { return conv.is_depthwise() && !transposed && !batched; }
  bool can_be_tiled() const { return conv.groups == 1 && !is_depthwise() && !transposed; }
  // Such as "float32 1x56x56 3x3/1x1 64>64". Stored choices are kept under it.
  std::string key() const;
  // As the kernels take it.
  Product product(int32_t input_zero) const;
};

struct Method {
  // Without one, the kernel is dense.cl's or depthwise.cl's, and an inner layer stays apart.
  const Tiling* tiling = nullptr;
  int parts = 1;
  bool specialized = false;          // the program is built for these shapes alone
  std::optional<Pipeline> pipeline;  // in place of a tiling, for the families that have them

  // With a tiling: the work-groups of one part, and the rounds of each.
  int64_t tiles(const Problem& problem) const;
  int64_t rounds(const ConvGeometry& conv) const;
  // Such as "64x32x16 by 4x4, 2 parts". Stored choices have this form.
  std::string name() const;
};

// Those that the device's limits allow and that are not hopeless, the best by estimate first.
std::vector<Method> methods_for(const Problem& problem, const Capabilities& device);

// The line of source that defines FILTER: see kernels/epilogue.cl.
std::string filter_definition(const Product& product);

}  // namespace plait::gpu
