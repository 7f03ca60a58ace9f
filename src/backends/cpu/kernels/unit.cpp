// All kernels but the products. Compiled once for each instruction set, with PLAIT_TABLE naming the
// table that it fills.

#include "backends/cpu/kernels/attention.h"
#include "backends/cpu/kernels/elementwise.h"
#include "backends/cpu/kernels/gates.h"
#include "backends/cpu/kernels/logic.h"
#include "backends/cpu/kernels/pool.h"
#include "backends/cpu/kernels/quantizers.h"
#include "backends/cpu/kernels/resize.h"
#include "backends/cpu/kernels/rows.h"
#include "backends/cpu/kernels/spectra.h"
#include "backends/cpu/kernels/staging.h"

namespace plait::cpu {
namespace {

template <class T>
constexpr TypedKernels kTyped{
    .max_pool = pool<Largest<T>, T>,
    .min_pool = pool<Smallest<T>, T>,
    .sum_pool = pool<Total<T>, T>,
    .binary = binary<T>,
    .blend_columns = blend_columns<T>,
    .blend_rows = blend_rows<T>,
    .softmax = kIsQuantized<T> ? softmax_i8 : softmax_f32,
};

constexpr TypedKernels kWideKernels{
    .max_pool = pool<Largest<int16_t>, int16_t>,
    .sum_pool = pool<Total<int16_t>, int16_t>,
    .blend_columns = blend_columns<int16_t>,
    .blend_rows = blend_rows<int16_t>,
};

}  // namespace

constinit const Kernels PLAIT_TABLE{
    .lanes = kLanes,
    .f32 = kTyped<float>,
    .i8 = kTyped<int8_t>,
    .i16 = kWideKernels,
    .binary_i16 = binary<int16_t>,
    .multiply_add = multiply_add,
    .compare = compare,
    .select_bytes = select_as<int8_t>,
    .select_words = select_as<int32_t>,
    .cast = cast,
    .magnitude = magnitude,
    .real_fft = real_fft,
    .log_softmax = log_softmax,
    .l2_normalize = l2_normalize,
    .layer_norm = layer_norm,
    .exponentiate_rows = exponentiate_rows,
    .scale_row = scale_row,
    .cache = &PLAIT_CACHE_TABLE,
    .rotate = rotate,
    .unary = unary,
    .look_up = look_up,
    .convert = convert,
    .largest_size = largest_size,
    .widen_range = widen_range,
    .quantize = quantize,
    .flip_sign = flip_sign,
    .arg_max_i8 = arg_max_i8,
    .open_gru_gates = open_gru_gates,
    .advance_gru = advance_gru,
    .advance_lstm = advance_lstm,
};

}  // namespace plait::cpu
