// How one axis of a convolution is cut into the tiles of Winograd's method.
//
// A dilated convolution is that many dense ones, interleaved. So a tile's outputs are one dilation
// apart, as are its inputs, and the tiles that start at neighbouring outputs form a group.
//
// A filter with more taps than the form is cut into pieces, the last of which is filled with zeros.
// Each piece reads a patch of input of its own, and their products are added up before the
// transform back, as those of the channels are.
#pragma once

#include "backends/cpu/winograd_forms.h"
#include "base/arithmetic.h"
#include "graph/window.h"

namespace plait::cpu {

// A tile along one axis.
struct TileSpan {
  int64_t output;  // the first
  int32_t phase;   // its place in its group
  int32_t outputs;
  // Of the inputs that its windows read, counted from 0, these are no padding.
  int32_t begin;
  int32_t end;
};

struct TileAxis {
  SlidingAxis window;
  WinogradAxis form;

  int64_t pieces() const { return divide_up<int64_t>(window.size, form.taps); }
  // How many inputs a whole tile reads.
  int64_t inputs() const { return form.outputs + window.size - 1; }
  int64_t tiles() const {
    const int64_t rest = window.output % group_outputs();
    return (window.output - rest) / form.outputs + std::min(rest, window.dilation);
  }

  TileSpan tile(int64_t index) const {
    const int64_t phase = index % window.dilation;
    return starting_at((index - phase) * form.outputs + phase, phase);
  }
  // Moves on to the next tile. After the last it comes back to the first, and returns false.
  bool advance(TileSpan& span) const {
    const bool ends_group = span.phase + 1 == window.dilation;
    const int64_t output = span.output + (ends_group ? group_outputs() - span.phase : 1);
    const bool goes_on = output < window.output;
    span = starting_at(goes_on ? output : 0, goes_on && !ends_group ? span.phase + 1 : 0);
    return goes_on;
  }

  // The position of one of a tile's inputs.
  int64_t source(const TileSpan& span, int64_t input) const {
    return span.output + input * window.dilation - window.pad;
  }
  // What exists of the patch that starts at that input.
  Patch::Part part_from(const TileSpan& span, int64_t input) const {
    const auto bound = [&](int64_t at) {
      return static_cast<int16_t>(std::clamp<int64_t>(at - input, 0, form.points));
    };
    return {bound(span.begin), bound(span.end)};
  }

 private:
  int64_t group_outputs() const { return form.outputs * window.dilation; }

  // Of `count` positions, one dilation apart, how many come before `bound`.
  int32_t count_before(int64_t first, int64_t count, int64_t bound) const {
    if (first >= bound) return 0;
    const bool all_do = first + (count - 1) * window.dilation < bound;
    return static_cast<int32_t>(all_do ? count : divide_up(bound - first, window.dilation));
  }

  TileSpan starting_at(int64_t output, int64_t phase) const {
    const int32_t outputs = count_before(output, form.outputs, window.output);
    const int64_t read = outputs + window.size - 1;
    return {output, static_cast<int32_t>(phase), outputs,
            count_before(output - window.pad, read, 0),
            count_before(output - window.pad, read, window.input)};
  }
};

struct WinogradTile {
  int64_t image;
  TileSpan down;
  TileSpan across;
};

}  // namespace plait::cpu
