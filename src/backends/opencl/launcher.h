// Which program computes a product by a given method, and with what launches.
#pragma once

#include "backends/opencl/job.h"
#include "backends/opencl/methods.h"

namespace plait::opencl {

// All that a product's kernels take after the weights, but for the output.
struct Ending {
  Epilogue epilogue{};
  Input bias;
  Input factors;
  Input residual;
  Input table;
};

// A product, apart from where its operands are.
class ProductLauncher {
 public:
  // Whether the input, and the output and residual, lie where vectors of four can reach them.
  struct Alignment {
    bool input = true;
    bool output = true;
  };

  ProductLauncher(const ConvGeometry& conv, bool transposed, const Job& job)
      : conv_(conv),
        quantized_(job.quantized()),
        workshop_(job.workshop),
        disk_(job.context.disk),
        team_(job.team()) {
    const int64_t groups = conv.is_depthwise() ? 1 : conv.groups;
    product_ = {.height = axis_of(conv.height),
                .width = axis_of(conv.width),
                .pixels = narrow(conv.output_pixels()),
                .groups = narrow(groups),
                .depth = narrow(conv.group_inputs()),
                .outputs = narrow(conv.output_channels / groups),
                .input_zero = job.node().input().zero_point(),
                .transposed = int{transposed}};
  }

  bool can_be_tiled() const {
    return conv_.groups == 1 && !is_depthwise() && product_.transposed == 0;
  }

  size_t part_bytes(const Method& method) const {
    return method.parts > 1 ? method.parts * vectors() * kVectorBytes : 0;
  }

  std::string name(const Method& method) const {
    if (method.tiling != nullptr) return "tiles of " + method.name();
    return is_depthwise() ? "depthwise" : in_teams() ? "dense in teams" : "dense";
  }

  Kernel kernel(const Method& method, Alignment alignment, std::optional<int> function) const {
    Variant variant{"dense.cl", quantized_, 1, "functions.cl epilogue.cl"};
    if (function) variant.definitions += format(" -DFUNCTION={}", *function);
    if (alignment.output && (alignment.input || !is_depthwise()) && product_.outputs % 4 == 0) {
      variant.definitions += " -DALIGNED";
    }
    if (method.tiling != nullptr) {
      variant.file = "tiled.cl";
      variant.group = variant.team = method.tiling->group();
      variant.definitions += method.tiling->definitions();
      if (alignment.input && product_.depth % 4 == 0) variant.definitions += " -DWHOLE_QUADS";
      return workshop_.kernel(variant, "tiled", disk_);
    }
    if (!is_depthwise()) {
      variant.team = in_teams() ? team_ : 1;
      return workshop_.kernel(variant, "dense", disk_);
    }
    variant.file = "depthwise.cl";
    const int side = product_.height.size;
    if (side == product_.width.size && (side == 3 || side == 5))
      variant.definitions += format(" -DSIDE={}", side);
    return workshop_.kernel(variant, "depthwise", disk_);
  }

  // `output` is an Output, or else an Address and its Rows.
  template <class... Target>
  void add(Launches& launches, const Method& method, const Kernel& kernel, Address x,
           Address weights, Address parts, const Ending& end, const Target&... output) const {
    const auto launch = [&](const Kernel& which, int64_t results, const auto&... operands) {
      launches.add(which, results, product_, operands..., end.epilogue, end.bias, end.factors,
                   end.residual, end.table, output...);
    };
    if (method.tiling == nullptr)
      return launch(kernel, is_depthwise() ? vectors() : dense_tiles(), x, weights);
    launch(kernel, method.tiles(conv_) * method.parts, narrow(method.rounds(conv_)), x, weights,
           method.parts > 1 ? parts : Address{});
    if (method.parts > 1)
      launch({kernel.program, "join_parts", 1, kernel.group}, vectors(), method.parts, parts);
  }

 private:
  static constexpr int64_t kTilePixels = 4;  // as in dense.cl
  // With fewer tiles than this for each compute unit, a long sum is shared out within a team.
  static constexpr int64_t kTilesToFillUnit = 128;

  bool is_depthwise() const { return conv_.is_depthwise() && product_.transposed == 0; }
  int64_t blocks() const { return product_.groups * divide_up<int64_t>(product_.outputs, 4); }
  int64_t vectors() const { return product_.pixels * blocks(); }
  int64_t dense_tiles() const {
    return divide_up<int64_t>(product_.pixels, kTilePixels) * blocks();
  }
  bool in_teams() const {
    return dense_tiles() < kTilesToFillUnit * workshop_.device().compute_units() &&
           product_.depth >= 2 * team_;
  }

  ConvGeometry conv_;
  bool quantized_;
  Workshop& workshop_;
  const DiskCache& disk_;
  int team_;
  Product product_{};
};

}  // namespace plait::opencl
