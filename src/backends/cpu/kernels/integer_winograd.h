// The transforms of integer_winograd.h, one level up. Both need only sums and differences.
#pragma once

#include "backends/cpu/kernels/epilogue.h"

namespace plait::cpu {
namespace {

template <class Vector>
PLAIT_INLINE void to_points(Vector& a, Vector& b, Vector& c, Vector& d) {
  const Vector second = b;
  a = a - c;
  d = second - d;
  b = second + c;
  c = c - second;
}

inline void transform_square(const int8_t* const* pixels, int64_t channels, int16_t* points,
                             int64_t point_stride) {
  static constexpr Lanes<int16_t> kWide;
  static constexpr hn::Rebind<int8_t, decltype(kWide)> kHalf;
  for_each_vector<hn::MaxLanes(kWide)>(
      0, channels, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
        hn::Vec<decltype(kWide)> x[kSquarePoints];
        PLAIT_UNROLL for (int i = 0; i < kSquarePoints; ++i) {
          x[i] = hn::PromoteTo(kWide, load_lanes(kHalf, pixels[i] + at, extent));
        }
        PLAIT_UNROLL for (int i = 0; i < 4; ++i) to_points(x[i], x[4 + i], x[8 + i], x[12 + i]);
        PLAIT_UNROLL for (int i = 0; i < kSquarePoints; i += 4)
            to_points(x[i], x[i + 1], x[i + 2], x[i + 3]);
        PLAIT_UNROLL for (int i = 0; i < kSquarePoints; ++i) {
          store_lanes(kWide, x[i], points + i * point_stride + at, extent);
        }
      });
}

// Four times the sums of a square's four pixels, for one vector of channels.
PLAIT_INLINE void from_points(const int32_t* points, int64_t stride, Ints (&sums)[kSquarePixels]) {
  Ints rows[2][4];
  PLAIT_UNROLL for (int i = 0; i < 4; ++i) {
    const auto at = [&](int row)
                        PLAIT_INLINE_LAMBDA { return load(points + (4 * row + i) * stride); };
    rows[0][i] = at(0) + at(1) + at(2);
    rows[1][i] = at(1) - at(2) - at(3);
  }
  PLAIT_UNROLL for (int row = 0; row < 2; ++row) {
    sums[2 * row] = rows[row][0] + rows[row][1] + rows[row][2];
    sums[2 * row + 1] = rows[row][1] - rows[row][2] - rows[row][3];
  }
}

inline void finish_squares(const SquareSums& args, const Epilogue& epilogue) {
  const auto* initial = static_cast<const int32_t*>(epilogue.initial) + args.channel;
  with_finish<int8_t>(epilogue, [&](const auto& finish) PLAIT_INLINE_LAMBDA {
    for (int64_t square = 0; square < args.squares; ++square) {
      const int64_t* pixels = args.pixels + square * kSquarePixels;
      for_each_vector(0, args.channels, [&](int64_t at, auto extent) PLAIT_INLINE_LAMBDA {
        Ints sums[kSquarePixels];
        from_points(args.points + square * args.square_stride + at, args.point_stride, sums);
        PLAIT_UNROLL for (int i = 0; i < kSquarePixels; ++i) {
          if (pixels[i] < 0) continue;
          finish(hn::ShiftRight<2>(sums[i]) + load(initial + at), pixels[i], args.channel + at,
                 extent);
        }
      });
    }
  });
}

}  // namespace
}  // namespace plait::cpu
