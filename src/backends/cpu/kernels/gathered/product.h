// The loops round a gathered product's tiles, and its epilogue.
//
// A panel is taken a block of words at a time, which stays in the cache while all the pixels pass.
// Between blocks the sums wait in memory, and the epilogue finds them there, so that one copy of it
// serves every form and height of tile.
//
// A form has the constants and functions that `kernels_of` reads, and a Tile<Pixels, Vectors>. That
// holds `sums`, takes one step in `add`, and puts the sums in order in `swap_order`.
#pragma once

#include <type_traits>

#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/gathered/rows.h"
#include "backends/cpu/kernels/lookahead.h"

namespace plait::cpu {
namespace {

// All the rows times one panel.
struct PanelProduct {
  const ProductArgs& args;
  const GatheredRows& rows;
  const Panel& panel;
  const std::byte* weights;
  PanelNotes<const float> notes;  // where the weights end; only a scaled form has any

  PLAIT_INLINE Part last_vector(int vectors) const {
    return {static_cast<int>(panel.channels - (vectors - 1) * kLanes)};
  }
};

template <int Vectors, class Body>
PLAIT_INLINE void with_vectors(const PanelProduct& product, const Body& body) {
  if constexpr (Vectors > 1) {
    if (product.panel.width < Vectors * kLanes) return with_vectors<Vectors - 1>(product, body);
  }
  body.template operator()<Vectors>(product);
}

template <bool IsScaled, int Vectors>
HWY_NOINLINE void finish_sums(const PanelProduct& product, const Floats (*sums)[Vectors],
                              int64_t pixel, int64_t pixels) {
  const int64_t channel = product.panel.channel;
  const Part last = product.last_vector(Vectors);
  const RowNote* const notes = product.rows.notes + pixel;
  Floats bias[Vectors];
  Floats scales[Vectors];
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
    bias[v] = load(static_cast<const float*>(product.args.epilogue.initial) + channel + v * kLanes);
    if constexpr (IsScaled) scales[v] = load(product.notes.scales + v * kLanes);
  }
  with_finish<float>(product.args.epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    for (int64_t p = 0; p < pixels; ++p) {
      const auto total = [&](int v) PLAIT_INLINE_LAMBDA {
        if constexpr (!IsScaled) return sums[p][v] + bias[v];
        return hn::MulAdd(sums[p][v] * scales[v], splat(notes[p].scale), bias[v]);
      };
      finish.template run<Vectors>(total, pixel + p, channel, last);
    }
  });
}

// Some words of a panel.
struct WordBlock {
  const std::byte* weights;
  int64_t begin;
  int64_t end;
  Lookahead ahead;
};

// A tile that is higher than these repeats the last of them.
struct TileRows {
  int64_t first;
  int64_t count;
};

// For a form that has only its Tile.
struct WithoutShortcut {
  static bool add_by_shortcut(const auto&... /*block*/) { return false; }
};

template <class Form, int Vectors>
constexpr int kStepBytes = Form::kStep* Form::kWeightBytes* Vectors* kLanes;

// One for each line of a step's weights, if four tiles share the work.
template <class Form, int Vectors>
constexpr int kStepFetches = (kStepBytes<Form, Vectors> + 255) / 256;

template <class Tile>
PLAIT_INLINE void clear(Tile& tile) {
  PLAIT_UNROLL for (auto& row : tile.sums) {
    PLAIT_UNROLL for (auto& sum : row) sum = hn::Zero(hn::DFromV<std::decay_t<decltype(sum)>>());
  }
}

template <class Form, class Tile, int Pixels, int Vectors>
HWY_NOINLINE void add_block(const PanelProduct& product, WordBlock& block, TileRows pixels,
                            Floats (*totals)[Vectors]) {
  const std::byte* rows[Pixels];
  PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
    rows[p] = row_at<std::byte>(product.rows, pixels.first + lesser(p, pixels.count - 1));
  }
  const std::byte* weights = block.weights;
  const int64_t end = block.end * Form::kInputBytes;
  int64_t offset = block.begin * Form::kInputBytes;
  Lookahead ahead = block.ahead;
  Tile tile;
  clear(tile);
  do {
    tile.add(rows, offset, weights);
    PLAIT_UNROLL for (int i = 0; i < kStepFetches<Form, Vectors>; ++i) ahead.fetch();
    offset += Form::kStep * Form::kInputBytes;
    weights += kStepBytes<Form, Vectors>;
  } while (offset != end);
  block.ahead = ahead;
  tile.swap_order();
  const bool is_first = block.begin == 0;
  PLAIT_UNROLL for (int p = 0; p < Pixels; ++p) {
    PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Floats sum = hn::BitCast(kFloats, tile.sums[p][v]);
      totals[p][v] = is_first ? sum : totals[p][v] + sum;
    }
  }
}

// As in kernels/product.h, a lone pixel follows both halves of the panel at once.
template <class Form, int Vectors>
HWY_NOINLINE void multiply_one_pixel(const PanelProduct& product) {
  typename Form::template Tile<1, Vectors> halves[2];
  const auto add = [&](auto& tile, int64_t step) PLAIT_INLINE_LAMBDA {
    tile.add(&product.rows.data, step * Form::kStep * Form::kInputBytes,
             product.weights + step * kStepBytes<Form, Vectors>);
  };
  PLAIT_UNROLL for (auto& half : halves) clear(half);
  const int64_t steps = product.rows.words / Form::kStep;
  for (int64_t step = 0; step < steps / 2; ++step) {
    add(halves[0], step);
    add(halves[1], steps / 2 + step);
  }
  if (steps % 2 != 0) add(halves[1], steps - 1);
  PLAIT_UNROLL for (auto& half : halves) half.swap_order();
  Floats totals[1][Vectors];
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
    totals[0][v] =
        hn::BitCast(kFloats, halves[0].sums[0][v]) + hn::BitCast(kFloats, halves[1].sums[0][v]);
  }
  finish_sums<Form::kIsScaled>(product, totals, 0, 1);
}

// With the lowest of a few tiles that covers the pixels.
template <class Form, int Vectors, int Pixels = Form::kPixels>
PLAIT_INLINE void add_plain_block(const PanelProduct& product, WordBlock& block, TileRows pixels,
                                  Floats (*totals)[Vectors]) {
  if constexpr (Pixels > 1) {
    constexpr int kLower = Pixels <= 3 ? 1 : Pixels == Form::kPixels ? Pixels - 1 : 3;
    if (pixels.count <= kLower) {
      return add_plain_block<Form, Vectors, kLower>(product, block, pixels, totals);
    }
  }
  using Tile = typename Form::template Tile<Pixels, Vectors>;
  add_block<Form, Tile, Pixels>(product, block, pixels, totals);
}

template <class Form, int Vectors>
HWY_NOINLINE void multiply_block(const PanelProduct& product, WordBlock& block) {
  const int64_t count = product.args.pixels;
  const bool is_last = block.end == product.rows.words;
  // A low tile would wait for its own sums, so the last few give up a pixel each instead.
  const int64_t lacking = Form::kPixels - 1 - (count - 1) % Form::kPixels;
  const int64_t lowered = count <= Form::kPixels ? count : count - lacking * (Form::kPixels - 1);
  for (TileRows pixels{}; (pixels.first += pixels.count) < count;) {
    const int64_t pixel = pixels.first;
    pixels.count = lesser(pixel < lowered ? Form::kPixels : Form::kPixels - 1, count - pixel);
    auto* sums = static_cast<Floats(*)[Vectors]>(product.rows.sums);
    if (block.begin > 0 || !is_last) sums += pixel;
    if (!Form::add_by_shortcut(product, block, pixels, sums)) {
      add_plain_block<Form>(product, block, pixels, sums);
    }
    if (is_last) finish_sums<Form::kIsScaled>(product, sums, pixel, pixels.count);
  }
}

// Calls `body(block)` with blocks of nearly equal length. While the tiles of TileForm pass over
// one, they fetch the next.
template <class Form, class TileForm, int Vectors, class Body>
PLAIT_INLINE void for_each_block(const PanelProduct& product, const Body& body) {
  constexpr uint32_t kStride = kStepBytes<Form, Vectors>;
  const auto steps = static_cast<uint32_t>(product.rows.words / Form::kStep);
  const uint32_t length = (steps - 1) / ((steps - 1) / (Form::kBlock / Form::kStep) + 1) + 1;
  const uint32_t tiles = static_cast<uint32_t>(product.args.pixels - 1) / TileForm::kPixels + 1;
  const uint32_t fetched = 1 + kStride / kStepFetches<TileForm, Vectors> / tiles;
  for (int64_t begin = 0; begin < steps; begin += length) {
    const int64_t end = lesser(begin + length, steps);
    WordBlock block{product.weights + begin * kStride,
                    begin * Form::kStep,
                    end * Form::kStep,
                    {product.weights + end * kStride, fetched}};
    body(block);
  }
}

template <class Form, int Vectors>
PLAIT_INLINE void multiply_panel(const PanelProduct& product) {
  if (product.args.pixels == 1) return multiply_one_pixel<Form, Vectors>(product);
  for_each_block<Form, Form, Vectors>(product, [&](WordBlock& block) PLAIT_INLINE_LAMBDA {
    multiply_block<Form, Vectors>(product, block);
  });
}

// Calls `body.operator()<Vectors>(product)` for each.
template <class Form, class Body>
PLAIT_INLINE void for_each_panel(const ProductArgs& args, const GatheredRows& rows,
                                 const std::byte* weights, const Panel* panels, int64_t count,
                                 const Body& body) {
  for (const Panel* panel = panels; panel < panels + count; ++panel) {
    const std::byte* const start = weights + panel->offset;
    const std::byte* const end = start + rows.words * panel->width * Form::kWeightBytes;
    with_vectors<Form::kVectors>(
        {args, rows, *panel, start, {reinterpret_cast<const float*>(end), panel->width}}, body);
  }
}

template <class Form>
void multiply_panels(const ProductArgs& args, const GatheredRows& rows, const std::byte* weights,
                     const Panel* panels, int64_t count) {
  for_each_panel<Form>(args, rows, weights, panels, count,
                       []<int Vectors>(const PanelProduct& product)
                           PLAIT_INLINE_LAMBDA { multiply_panel<Form, Vectors>(product); });
}

template <class Form>
consteval GatheredKernels kernels_of(decltype(GatheredKernels::multiply) multiply) {
  return {.name = Form::kName,
          .panel_vectors = Form::kVectors,
          .tile_pixels = Form::kPixels,
          .step = Form::kStep,
          .block = Form::kBlock,
          .input_bytes = Form::kInputBytes,
          .weight_bytes = Form::kWeightBytes,
          .is_scaled = Form::kIsScaled,
          .speed = Form::kSpeed,
          .convert = Form::convert,
          .gather = Form::gather,
          .multiply = multiply};
}

template <class Form>
constexpr GatheredKernels kKernelsOf = kernels_of<Form>(multiply_panels<Form>);

}  // namespace
}  // namespace plait::cpu
