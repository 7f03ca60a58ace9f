// Compiled once for each instruction set, with PLAIT_TABLE naming the table that it fills.

#include "backends/cpu/kernels/depthwise.h"
#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/logic.h"
#include "backends/cpu/kernels/pool.h"
#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/product_sums.h"
#include "backends/cpu/kernels/resize.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/spectra.h"
#include "backends/cpu/kernels/staging.h"

#ifdef PLAIT_EXPECTED_TARGET
// Highway falls back to an older target without a word if one flag is missing.
static_assert(HWY_TARGET == PLAIT_EXPECTED_TARGET);
#endif

namespace plait::cpu {
namespace {

template <class T>
constexpr TypedKernels kTyped{
    .product = product<T>,
    .depthwise = depthwise<T>,
    .max_pool = pool<Largest<T>, T>,
    .min_pool = pool<Smallest<T>, T>,
    .sum_pool = pool<Total<T>, T>,
    .binary = binary<T>,
    .blend_columns = blend_columns<T>,
    .blend_rows = blend_rows<T>,
    .softmax = kIsQuantized<T> ? softmax_i8 : softmax_f32,
};

constexpr TypedKernels kWideKernels{
    .product = product<int16_t>,
    .depthwise = depthwise<int16_t>,
    .max_pool = pool<Largest<int16_t>, int16_t>,
    .sum_pool = pool<Total<int16_t>, int16_t>,
    .blend_columns = blend_columns<int16_t>,
    .blend_rows = blend_rows<int16_t>,
};

}  // namespace

constinit const Kernels PLAIT_TABLE{
    .lanes = kLanes,
    .panel_vectors = kPanelVectors,
    .dot_depth = kDotDepth,
    .f32 = kTyped<float>,
    .i8 = kTyped<int8_t>,
    .i16 = kWideKernels,
    .product_sums = product_sums<>,
    .stage = stage,
    .window_sums = window_sums,
    .binary_i16 = binary<int16_t>,
    .compare = compare,
    .select_bytes = select_as<int8_t>,
    .select_words = select_as<int32_t>,
    .cast = cast,
    .magnitude = magnitude,
    .real_fft = real_fft,
    .log_softmax = log_softmax,
    .l2_normalize = l2_normalize,
    .unary = unary,
    .convert = convert,
    .flip_sign = flip_sign,
    .arg_max_i8 = arg_max_i8,
};

}  // namespace plait::cpu
