// Winograd's convolution, for dense float32 layers of stride 1: fewer products, larger weights.
//
// The output is cut into small tiles (tile_axis.h). Once a tile's input and the filter are
// transformed, each point of the transform is a pointwise product, which the ordinary kernel
// computes for a block of tiles at a time. Tiles with values of very different sizes take the plain
// sum: see uneven_tiles.h.
#pragma once

#include "backends/cpu/drivers/tile_axis.h"
#include "backends/cpu/job.h"
#include "backends/cpu/packing/packing.h"

namespace plait::cpu {

// A form, and how a convolution in it is cut into tasks: blocks of tiles, times groups of panels.
//
// Every block passes over its group's weights, which many threads then fetch many times over. They
// can share the products `by_points` instead, and hand each other the transforms of all the tiles.
struct WinogradPlan {
  int form_index;
  bool is_turned;       // so that the form's width lies along the image's height
  WeightLayout layout;  // of the filter before its transform
  TileAxis down{conv().height, is_turned ? form().width : form().height};
  TileAxis across{conv().width, is_turned ? form().height : form().width};
  int64_t blocks = 1;
  int64_t panel_groups = 1;
  bool parallel = false;
  bool by_points = false;
  bool has_whole_strips = true;  // or else blocks of nearly equal size

  const WinogradForm& form() const { return kWinogradForms[form_index]; }
  const ConvGeometry& conv() const { return layout.conv(); }
  int64_t points() const { return int64_t{form().height.points} * form().width.points; }
  int64_t pieces() const { return down.pieces() * across.pieces(); }
  // The length of a point's sums.
  int64_t depth() const { return pieces() * conv().input_channels; }
  int64_t tiles() const { return conv().batch * down.tiles() * across.tiles(); }
  // The product kernel takes this many tiles at once, and is slower on a remainder.
  int64_t strip_tiles() const {
    if (!has_whole_strips) return 1;
    if (tiles() >= kManyTiles) return 24;  // a multiple of what it takes for any panel
    return widest_panel() / layout.lanes() > 3 ? 6 : 8;
  }
  int64_t strips() const { return divide_up(tiles(), strip_tiles()); }
  int64_t most_block_tiles() const { return divide_up(strips(), blocks) * strip_tiles(); }
  int64_t tiles_before(int64_t block) const {
    return std::min(tiles(), strips() * block / blocks * strip_tiles());
  }
  // Those whose transforms lie together.
  int64_t plane_tiles() const { return by_points ? tiles() : most_block_tiles(); }
  int64_t padded_inputs() const { return round_up(conv().input_channels, layout.lanes()); }
  int64_t widest_panel() const { return layout.panels().front().width; }
  // So many panels are transformed back together, if the form has few points.
  int64_t panels_together() const {
    if (by_points) return std::ssize(layout.panels());
    return std::clamp<int64_t>(kMostSums / (points() * widest_panel()), 1,
                               std::ssize(layout.panels()));
  }
  // Transformed weights are [panel][point][piece][input channel][lane]. These precede a channel.
  int64_t weights_before(int64_t channel) const {
    return points() * depth() * round_up(channel, layout.lanes());
  }
  int64_t weight_bytes() const { return weights_before(conv().output_channels) * 4; }

  // The index of one of a tile's pixels, among those of all images.
  int64_t input_pixel(const WinogradTile& tile, int64_t y, int64_t x) const {
    const int64_t row = tile.image * down.window.input + down.source(tile.down, y);
    return row * across.window.input + across.source(tile.across, x);
  }
  int64_t output_pixel(const WinogradTile& tile, int64_t y, int64_t x) const {
    const int64_t row =
        tile.image * down.window.output + tile.down.output + y * down.window.dilation;
    return row * across.window.output + tile.across.output + x * across.window.dilation;
  }

  static constexpr int64_t kManyTiles = 512;
  static constexpr int64_t kMostSums = 1024;  // of one tile
};

// For a Conv. Nothing unless some form fits and clearly beats the direct product.
std::optional<WinogradPlan> plan_winograd(const Job& job);

std::unique_ptr<Step> winograd_product(const WinogradPlan& plan, const Job& job);

}  // namespace plait::cpu
