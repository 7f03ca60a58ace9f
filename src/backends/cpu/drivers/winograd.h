// Winograd's convolution, for dense float32 layers of stride 1: fewer products, larger weights.
//
// The output is cut into small tiles. Once a tile's input and the filter are transformed, each
// point of the transform is a pointwise product, which the ordinary kernel computes for a block of
// tiles at a time. Tiles with values of very different sizes take the plain sum: see
// uneven_tiles.h.
#pragma once

#include "backends/cpu/job.h"
#include "backends/cpu/packing/packing.h"
#include "backends/cpu/winograd_forms.h"

namespace plait::cpu {

// A form, and how a convolution in it is cut into tasks: blocks of tiles, times groups of panels.
struct WinogradPlan {
  int form_index;
  WeightLayout layout;  // of the filter before its transform
  int64_t blocks = 1;
  int64_t panel_groups = 1;
  bool parallel = false;

  const WinogradForm& form() const { return kWinogradForms[form_index]; }
  const ConvGeometry& conv() const { return layout.conv(); }
  int64_t points() const { return int64_t{form().height.points} * form().width.points; }
  int64_t tile_rows() const { return divide_up(conv().height.output, form().height.outputs); }
  int64_t tile_columns() const { return divide_up(conv().width.output, form().width.outputs); }
  int64_t tiles() const { return conv().batch * tile_rows() * tile_columns(); }
  // The product kernel takes this many tiles at once, and is slower on a remainder.
  int64_t strip_tiles() const { return widest_panel() / layout.lanes() > 3 ? 6 : 8; }
  int64_t strips() const { return divide_up(tiles(), strip_tiles()); }
  int64_t most_block_tiles() const { return divide_up(strips(), blocks) * strip_tiles(); }
  int64_t tiles_before(int64_t block) const {
    return std::min(tiles(), strips() * block / blocks * strip_tiles());
  }
  int64_t padded_inputs() const { return round_up(conv().input_channels, layout.lanes()); }
  int64_t widest_panel() const { return layout.panels().front().width; }
  // Transformed weights are [panel][point][input channel][lane]. These come before a channel.
  int64_t weights_before(int64_t channel) const {
    return points() * conv().input_channels * round_up(channel, layout.lanes());
  }
  int64_t weight_bytes() const { return weights_before(conv().output_channels) * 4; }
};

// For a Conv. Nothing unless some form fits and clearly beats the direct product.
std::optional<WinogradPlan> plan_winograd(const Job& job);

std::unique_ptr<Step> winograd_product(const WinogradPlan& plan, const Job& job);

}  // namespace plait::cpu
