// The forms for AMX, Intel's matrix unit, in bfloat16 and int8. One instruction multiplies 16
// pixels by 16 words by 16 channels. Of the eight tile registers, four hold sums and two each the
// factors.
#pragma once

#include "backends/cpu/kernels/gathered/bfloat16.h"

namespace plait::cpu {
namespace {

constexpr int kMatrixSide = 16;  // in pixels and in words; its channels are a vector's lanes
static_assert(kGatheredRowMultiple % kMatrixSide == 0);

#ifndef PLAIT_EMULATED_BFLOAT16
// The tile registers, for as long as it lives. Once they are released, the system need not save
// them.
struct MatrixUnit {
  MatrixUnit() {
    alignas(64) static constexpr uint8_t kFullTiles[64] = {
        1,  0,  0,  0,  0,  0,  0,  0, 0,  0, 0,  0, 0,  0, 0,  0,  // the palette
        64, 0,  64, 0,  64, 0,  64, 0, 64, 0, 64, 0, 64, 0, 64, 0,  // bytes in a row
        0,  0,  0,  0,  0,  0,  0,  0, 0,  0, 0,  0, 0,  0, 0,  0,  //
        16, 16, 16, 16, 16, 16, 16, 16};                            // rows
    asm volatile("ldtilecfg %0" : : "m"(kFullTiles));
  }
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;
  ~MatrixUnit() { asm volatile("tilerelease"); }

  template <int Tile>
  PLAIT_INLINE static void clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
  }
  template <int Tile>
  PLAIT_INLINE static void load(const void* from, int64_t pitch) {
    asm volatile("tileloadd (%1,%2,1), %%tmm%c0" : : "i"(Tile), "r"(from), "r"(pitch) : "memory");
  }
  template <int Tile>
  PLAIT_INLINE static void store(void* to, int64_t pitch) {
    asm volatile("tilestored %%tmm%c0, (%1,%2,1)" : : "i"(Tile), "r"(to), "r"(pitch) : "memory");
  }
  // Of unsigned by signed bytes, or of bfloat16.
  template <bool IsInteger, int Sums, int Inputs, int Weights>
  PLAIT_INLINE static void multiply() {
    if constexpr (IsInteger) {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Inputs), "i"(Weights));
    } else {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                   :
                   : "i"(Sums), "i"(Inputs), "i"(Weights));
    }
  }
};
#endif

template <int Vectors>
HWY_NOINLINE void finish_integer_sums(const PanelProduct& product, const Ints (*sums)[Vectors],
                                      int64_t pixel, int64_t pixels) {
  const ProductArgs& args = product.args;
  const int64_t channel = product.panel.channel;
  const Part last = product.last_vector(Vectors);
  const int32_t* const window_sums = args.window_sums;
  Ints initial[Vectors];
  Ints zero_points[Vectors];
  PLAIT_UNROLL for (int v = 0; v < Vectors; ++v) {
    const int64_t first = channel + v * kLanes;
    initial[v] = load(static_cast<const int32_t*>(args.epilogue.initial) + first);
    zero_points[v] = window_sums != nullptr ? load(args.weight_zero_points + first) : splat(0);
  }
  const auto write = [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    for (int64_t p = 0; p < pixels; ++p) {
      const auto total = [&](int v) PLAIT_INLINE_LAMBDA {
        const Ints sum = sums[p][v] + initial[v];
        return window_sums == nullptr ? sum : sum - zero_points[v] * splat(window_sums[pixel + p]);
      };
      finish.template run<Vectors>(total, pixel + p, channel, last);
    }
  };
  if (args.epilogue.real_bias != nullptr) return write(Finish<float, RealResults>(args.epilogue));
  with_finish<int8_t>(args.epilogue, write);
}

// One or two tiles of pixels by one or two of channels. The sums are tiles 0 to 3, in that order.
template <class Form, int Rows, int Vectors>
HWY_NOINLINE void multiply_matrices(const PanelProduct& product, int64_t pixel, void* sums,
                                    Lookahead& lookahead, int64_t fetches) {
  using Unit = MatrixUnit;
  constexpr bool kIsInteger = Form::kWeightBytes == 4;
  constexpr int64_t kPitch = int64_t{Vectors} * kByteLanes;
  const int64_t pitch = product.rows.pitch;
  const std::byte* inputs = row_at<std::byte>(product.rows, pixel);
  const std::byte* weights = product.weights;
  Lookahead ahead = lookahead;
  Unit::clear<0>();
  if constexpr (Vectors > 1) Unit::clear<1>();
  if constexpr (Rows > 1) Unit::clear<2>();
  if constexpr (Rows > 1 && Vectors > 1) Unit::clear<3>();
  for (int64_t left = product.rows.words; left > 0; left -= Form::kStep) {
    Unit::load<4>(inputs, pitch);
    Unit::load<6>(weights, kPitch);
    Unit::multiply<kIsInteger, 0, 4, 6>();
    if constexpr (Vectors > 1) Unit::load<7>(weights + kByteLanes, kPitch);
    if constexpr (Vectors > 1) Unit::multiply<kIsInteger, 1, 4, 7>();
    if constexpr (Rows > 1) Unit::load<5>(inputs + kMatrixSide * pitch, pitch);
    if constexpr (Rows > 1) Unit::multiply<kIsInteger, 2, 5, 6>();
    if constexpr (Rows > 1 && Vectors > 1) Unit::multiply<kIsInteger, 3, 5, 7>();
    for (int64_t i = 0; i < fetches; ++i) ahead.fetch();
    inputs += kMatrixSide * sizeof(int32_t);
    weights += kMatrixSide * kPitch;
  }
  lookahead = ahead;
  auto* const upper = static_cast<std::byte*>(sums);
  std::byte* const lower = upper + kMatrixSide * kPitch;
  Unit::store<0>(upper, kPitch);
  if constexpr (Vectors > 1) Unit::store<1>(upper + kByteLanes, kPitch);
  if constexpr (Rows > 1) Unit::store<2>(lower, kPitch);
  if constexpr (Rows > 1 && Vectors > 1) Unit::store<3>(lower + kByteLanes, kPitch);
}

template <class Form, int Vectors>
HWY_NOINLINE void multiply_panel_on_matrices(const PanelProduct& product) {
  const int64_t pixels = product.args.pixels;
  const int64_t tiles = (pixels + Form::kPixels - 1) / Form::kPixels;
  const int64_t fetches = (kStepBytes<Form, Vectors> / 64 + tiles - 1) / tiles;
  Lookahead ahead(product.notes.scales, 64);
  auto* const sums = static_cast<typename Form::Sums(*)[Vectors]>(product.rows.sums);
  for (int64_t pixel = 0; pixel < pixels; pixel += Form::kPixels) {
    const int64_t count = lesser(Form::kPixels, pixels - pixel);
    if (count > kMatrixSide) {
      multiply_matrices<Form, 2, Vectors>(product, pixel, sums, ahead, fetches);
    } else {
      multiply_matrices<Form, 1, Vectors>(product, pixel, sums, ahead, fetches);
    }
    if constexpr (std::is_same_v<typename Form::Sums, Ints>) {
      finish_integer_sums(product, sums, pixel, count);
    } else {
      finish_sums<false>(product, sums, pixel, count);
    }
  }
}

template <class Form>
void multiply_on_matrices(const ProductArgs& args, const GatheredRows& rows,
                          const std::byte* weights, const Panel* panels, int64_t count) {
  const MatrixUnit unit;
  for_each_panel<Form>(args, rows, weights, panels, count,
                       []<int Vectors>(const PanelProduct& product) PLAIT_INLINE_LAMBDA {
                         multiply_panel_on_matrices<Form, Vectors>(product);
                       });
}

struct BrainMatrixForm : BrainForm {
  using Sums = Floats;
  static constexpr const char* kName = "in bfloat16 on AMX";
  static constexpr int kVectors = 2;
  static constexpr int kPixels = 2 * kMatrixSide;
  static constexpr int kStep = 2 * kMatrixSide;
  static constexpr int kBlock = 0;  // all at once
  static constexpr int kSpeed = 600;
};

// It takes the bytes as VNNI does: the input is unsigned by the time that it is gathered.
struct ByteMatrixForm {
  using Sums = Ints;
  static constexpr const char* kName = "on AMX";
  static constexpr int kVectors = 2;
  static constexpr int kPixels = 2 * kMatrixSide;
  static constexpr int kStep = kMatrixSide;
  static constexpr int kBlock = 0;  // all at once
  static constexpr int kInputBytes = sizeof(int32_t);
  static constexpr int kWeightBytes = sizeof(int32_t);
  static constexpr bool kIsScaled = false;
  static constexpr int kSpeed = 300;

  static void convert(const PlainPanel& plain, std::byte* panel) {
    __builtin_memcpy(panel, plain.data, plain.words * plain.width * kWeightBytes);
  }

  static void gather(const ProductArgs& args, const GatheredRows& rows) {
    for (int64_t pixel = 0; pixel < args.pixels; ++pixel) {
      auto* const row = row_at<int32_t>(rows, pixel);
      for_each_gathered<int32_t>(args, pixel, rows.words,
                                 [&](int64_t i, Ints words)
                                     PLAIT_INLINE_LAMBDA { store(words, row + i, Whole{}); });
    }
  }
};

template <class Form>
constexpr GatheredKernels kMatrixKernelsOf = kernels_of<Form>(multiply_on_matrices<Form>);

}  // namespace
}  // namespace plait::cpu
