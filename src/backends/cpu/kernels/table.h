// What drivers and micro-kernels know of each other: argument structs, and a table of functions.
//
// The units are compiled once for each instruction set, and each fills one table. This header is on
// both sides of that line, so it holds plain data only: an inline function here could be compiled
// with instructions that the machine lacks and then be chosen by the linker for everyone.
//
// No kernel reads or writes past the ends of a tensor. Arrays with one value for each channel
// belong to the driver, which pads them by a vector. Strides are in elements unless named pitch.
#pragma once

#include <cstddef>
#include <cstdint>

namespace plait::cpu {

// A float result's activation; or the Rounding of a quantized one, from graph/quantized.h.
struct Limits {
  float low;
  float high;
  int32_t zero_point;
};

// A sum of int16 by int8 products is exact in two 32-bit parts: high * 2^kLowBits + low. This many
// products can be added to the low part before it has to carry.
inline constexpr int kLowBits = 24;
inline constexpr int64_t kWideTerms = 480;

// What happens to a sum of products on its way to memory.
struct Epilogue {
  const void* initial;          // per channel: the bias, and the terms that zero points bring
  const int32_t* initial_high;  // int16 only: its high part
  const float* multipliers;     // per channel; quantized only
  const float* real_bias;       // per channel; if there, an int8 product gives float32
  Limits limits;

  // An optional addition of a dense tensor with the output's pixels, with limits of its own.
  const void* residual;
  int64_t residual_channels;  // any further ones are zero
  int32_t residual_zero_point;
  float own_multiplier;
  float residual_multiplier;
  Limits sum_limits;

  const float* slopes;  // per channel: an optional PReLU; float only

  void* output;
  int64_t output_stride;
};

// A lone pixel waits for its weights to come from memory, and a core fetches half as much again
// when it follows this many long streams as when it follows one.
inline constexpr int kPanelsAbreast = 4;

// Some output channels, whose packed weights lie together.
struct Panel {
  int64_t channel;  // the first
  int64_t channels;
  int64_t group;
  int64_t width;  // `channels`, rounded up to whole vectors
  size_t offset;  // in bytes
};

// Some pixels times one panel of packed weights. The depth is counted in 32-bit words of input: one
// float, two int16, or `ProductKernels::depth` staged int8.
struct ProductArgs {
  const std::byte* input;
  const int64_t* pixel_offsets;  // in bytes, to each pixel's window
  int64_t pixels;
  const int64_t* segment_offsets;  // in bytes, from there to each contiguous run of the window
  int64_t segments;
  int64_t words;  // in each segment

  const void* panel;  // [segment][word][vector][lane]
  int64_t channel;    // the first
  int64_t channels;

  // Only for weights with a zero point, where the format cannot absorb it.
  const int32_t* weight_zero_points;
  const int32_t* window_sums;

  Epilogue epilogue;  // at channel 0 of the first pixel
};

// Some output rows of a depthwise convolution.
struct DepthwiseArgs {
  // For each output row, its window's rows, padding among them, and more to fill the last word.
  const std::byte* const* windows;
  const std::byte* padding;  // that row, which a float kernel never reads
  int64_t rows;
  int64_t height;  // of the window
  int64_t input_width;
  int64_t output_width;
  int64_t channels;
  int64_t first_channel;  // a multiple of the lanes
  int64_t end_channel;
  int64_t size;  // these four are along the width
  int64_t stride;
  int64_t dilation;
  int64_t pad;
  int32_t input_zero_point;

  const void* weights;  // [vector][column][word][lane], where a word spans rows

  Epilogue epilogue;
};

// Windows of one size, each combined into a pixel.
struct PoolArgs {
  const void* input;
  int64_t windows;
  int64_t window_stride;
  const int64_t* row_offsets;
  int64_t rows;
  int64_t columns;  // pixels in each row, `channels` apart
  int64_t channels;
  int64_t first_channel;
  int64_t end_channel;

  int32_t input_zero_point;
  float multiplier;
  bool is_mean;  // of floats: equal values then give exactly that value
  Limits limits;
  void* output;
};

enum class BinaryKind : uint8_t {
  add,
  subtract,
  multiply,
  maximum,
  minimum,
  prelu,
  divide,
  squared_difference
};
enum class CompareKind : uint8_t { equal, not_equal, less, less_equal };

struct BinaryOperand {
  const void* data;
  int64_t row_stride;
  bool repeats;  // one value serves a whole row
  int32_t zero_point;
  float multiplier;
};

struct BinaryArgs {
  BinaryKind kind;
  BinaryOperand a;
  BinaryOperand b;
  float product_multiplier;
  Limits limits;
  int64_t rows;
  int64_t columns;
  void* output;
};

// a * b + c in float32, rounded after each. No operand repeats.
struct MultiplyAddArgs {
  BinaryOperand a;
  BinaryOperand b;
  BinaryOperand c;
  Limits limits;
  int64_t rows;
  int64_t columns;
  void* output;
};

// `a` where the condition holds, and otherwise `b`.
struct SelectArgs {
  BinaryOperand condition;
  BinaryOperand a;
  BinaryOperand b;
  int64_t rows;
  int64_t columns;
  void* output;
};

enum class UnaryKind : uint8_t {
  identity,
  zero,
  abs,
  negate,
  sign,
  square,
  ceil,
  floor,
  round,
  sqrt,
  rsqrt,
  exp,
  log,
  sin,
  cos,
  logistic,
  tanh,
  hard_swish,
  swish,
  elu,
  gelu,
  gelu_tanh,
  leaky_relu,
  erf
};

// The function, times a factor, plus a term, and then within the limits. Each step is rounded.
struct UnaryArgs {
  UnaryKind kind;
  float slope;
  Limits limits;
  float factor = 1;
  float term = -0.0F;  // which leaves either zero as it is
};

enum class Storage : uint8_t { f32, i8, u8, i16, i32, boolean };

struct ConvertArgs {
  Storage from;
  Storage to;
  int32_t zero_point;
  float factor;
  Limits limits;
};

struct Range {
  float least;
  float most;
};

// Each output pixel of a row blends two input pixels.
struct ColumnBlend {
  int32_t low;
  int32_t high;
  float weight;
};

struct ResizeArgs {
  const ColumnBlend* columns;
  int64_t width;
  int64_t channels;
  int32_t input_zero_point;
  float multiplier;
  Limits limits;
};

struct SoftmaxArgs {
  int64_t rows;
  int64_t length;
  float beta;
  const int32_t* table;
  float reciprocal_unit;
  Limits limits;
};

struct LayerNormArgs {
  int64_t length;
  float epsilon;
  bool centres;
  const float* gamma;  // either may be null
  const float* beta;
};

// A few rows times a matrix as it lies, where packing it would cost more than it saves.
struct UnpackedArgs {
  const float* input;
  int64_t input_stride;
  int64_t rows;
  int64_t depth;
  const void* matrix;
  int64_t matrix_stride;
  int64_t columns;
  float* output;  // dense
};

// For a matrix of one type, which is [columns, depth] for the first and [depth, columns] for the
// second.
struct UnpackedKernels {
  void (*multiply_by_columns)(const UnpackedArgs&);
  void (*multiply_by_rows)(const UnpackedArgs&);
};

// A panel of queries has a lane for each, in up to this many vectors, and meets this many keys at a
// time.
inline constexpr int kQueryVectors = 3;
inline constexpr int kTileKeys = 64;
inline constexpr int kMostTileRows = 8;

// What is added to the scores of some keys: a row for each, or one value for all the queries.
struct KeyBias {
  const float* data;
  int64_t key_stride;
  bool repeats;
};

// One step of an online softmax: a panel of queries takes up some more keys. Each array but the
// keys and values has rows as wide as the widest panel.
struct QueryPanelArgs {
  const float* queries;  // a row for each element of the depth
  int64_t depth;
  const float* keys;
  int64_t key_stride;
  const float* values;
  int64_t value_stride;
  int64_t width;
  int32_t first;  // of these keys, among all
  int32_t count;
  const int32_t* spans;  // two rows: where each query's keys begin and end. Null if it sees these.
  float scale;           // what the queries have not had yet
  float cap;
  float* scores;   // kTileKeys rows, to work in
  float* softmax;  // two rows: the largest score so far, and the sum of exp(score - that)
  float* results;  // undivided; `width` rows, rounded up to kMostTileRows
  int vectors = kQueryVectors;      // those in use
  const KeyBias* biases = nullptr;  // added in turn, after the cap
  int64_t bias_count = 0;
  bool starts = false;  // `softmax` and `results` hold nothing yet
};

// Rows outside a panel, one for each of its lanes.
struct PanelRows {
  int64_t count;
  int64_t stride;
  int64_t length;
  int64_t step;  // within a row
};

// Those that read keys and values as they lie.
struct CacheKernels {
  UnpackedKernels f32;
  UnpackedKernels f16;
  // Rows of float16 become dense ones of float32.
  void (*widen_rows)(const void* halves, int64_t rows, int64_t stride, int64_t length,
                     float* output);
  void (*attend_panel)(const QueryPanelArgs&);
  // Each column of the input, times the factor, becomes a row of the panel.
  void (*open_panel)(const PanelRows&, const float* input, float factor, float* panel);
  // The other way, into contiguous rows, each divided by its sum. False unless all is finite.
  bool (*close_panel)(const PanelRows&, const float* panel, const float* sums, float* output);
};

// One row of a Rotary.
struct RotaryArgs {
  const float* cosines;
  const float* sines;
  int64_t pairs;
  bool interleaved;
};

// At most one row for each lane. The transform's length is 2 * half, a power of two.
struct FftArgs {
  const float* input;
  int64_t rows;
  int64_t input_stride;
  int64_t samples;  // in each row; zeros follow
  int64_t half;
  const float* cosines;  // of -pi * k / half, for k up to and with half
  const float* sines;
  const int32_t* reversed;  // each index below half, with its bits in reverse order
  float* work;              // 4 * half + 2 vectors
  float* output;            // half + 1 complex numbers for each row
};

// See integer_winograd.h.
inline constexpr int kSquarePoints = 16;
inline constexpr int kSquarePixels = 4;

struct SquareSums {
  const int32_t* points;  // [point][square][channel], in whole vectors
  int64_t point_stride;
  int64_t square_stride;
  const int64_t* pixels;  // of each square; negative if the output has no such pixel
  int64_t squares;
  int64_t channel;  // the first
  int64_t channels;
};

struct WinogradKernels;

// The kernels that multiply one type of input by weights.
struct ProductKernels {
  int lanes;
  int panel_vectors;  // the widest panel
  // How many inputs a word holds: 1 float, 2 int16, or 4 bytes, which meet int8 weights.
  int depth;
  int32_t input_offset;  // what `stage` adds: 128 where those bytes are unsigned

  // Unless null, it must reorder each segment of a panel for the dense product: so many rows of
  // `width` words.
  using Arrange = void (*)(int32_t* rows, int64_t words, int64_t width);
  Arrange arrange;
  void (*dense)(const ProductArgs&);
  void (*depthwise)(const DepthwiseArgs&);

  // These four are for int8 alone. The first has depth 2, for weights that outgrow an int8.
  void (*depthwise_by_pairs)(const DepthwiseArgs&);
  // A dense product whose output is its int32 sums as they are.
  void (*sums)(const ProductArgs&);
  // Brings int8 values into the form that a dense product reads: widened, or with an offset.
  void (*stage)(const int8_t* input, void* staged, int64_t count);
  // The sum over each pixel's window, of `length` staged bytes in each segment.
  void (*window_sums)(const ProductArgs&, int64_t length, int32_t* sums);

  // Unless null, the dense product needs a byte for each word after each panel, which this writes:
  // see short_sums.h.
  using PlanRuns = void (*)(const int32_t* rows, int64_t segments, int64_t words, int64_t width,
                            uint8_t* runs);
  PlanRuns plan_runs;

  // For int8 with depth 2 alone.
  void (*transform_square)(const int8_t* const* pixels, int64_t channels, int16_t* points,
                           int64_t point_stride);
  void (*finish_squares)(const SquareSums&, const Epilogue&);

  // For float32 alone: see winograd_forms.h.
  const WinogradKernels* winograd;
  // Optional: `dense` for one pixel and one segment, on kPanelsAbreast panels of full width at
  // once.
  void (*dense_abreast)(const ProductArgs* args) = nullptr;
};

// These two are a GruItem and an LstmItem, of backends/host/cells.h.
struct GruArgs {
  int64_t units;
  bool resets_after;
  const float* bias;
  const float* recurrent_bias;
  const float* from_x;
  float* gates;
  const float* memory;
  float* hidden;
};
struct LstmArgs {
  int64_t units;
  const float* bias;
  const float* from_x;
  const float* from_hidden;
  float* cell;
  float* emitted;
};

// The other kernels that exist for both float32 and quantized int8.
struct TypedKernels {
  void (*max_pool)(const PoolArgs&);
  void (*min_pool)(const PoolArgs&);
  void (*sum_pool)(const PoolArgs&);
  void (*binary)(const BinaryArgs&);
  void (*blend_columns)(const ResizeArgs&, const void* row, float* blended);
  void (*blend_rows)(const ResizeArgs&, const float* top, const float* bottom, float weight,
                     void* row);
  void (*softmax)(const SoftmaxArgs&, const void* input, void* output);
};

struct Kernels {
  int lanes;

  TypedKernels f32;
  TypedKernels i8;
  TypedKernels i16;  // without `binary` and `softmax`

  void (*binary_i16)(const BinaryArgs&);
  void (*multiply_add)(const MultiplyAddArgs&);
  // Of float32, int32 or quantized int8, whose multipliers are then its scales.
  void (*compare)(CompareKind, Storage, const BinaryArgs&);
  void (*select_bytes)(const SelectArgs&);
  void (*select_words)(const SelectArgs&);
  // From any integer or boolean to float32, or from float32 to int32.
  void (*cast)(Storage from, const void* input, void* output, int64_t count);
  void (*magnitude)(const void* complex, void* output, int64_t count);
  void (*real_fft)(const FftArgs&);
  void (*log_softmax)(const float* row, float* output, int64_t length);
  void (*l2_normalize)(const float* row, float* output, int64_t length, float least_norm);
  void (*layer_norm)(const LayerNormArgs&, const float* input, float* output, int64_t rows);
  // Each score becomes exp(score - its row's largest), and each row gives that largest and its sum.
  // The sum is 0 if every score is minus infinity.
  void (*exponentiate_rows)(float* scores, int64_t rows, int64_t length, float* tops, float* sums);
  void (*scale_row)(const float* input, float factor, float* output, int64_t length);
  const CacheKernels* cache;
  void (*rotate)(const RotaryArgs&, const float* input, float* output);
  void (*unary)(const UnaryArgs&, const void* input, void* output, int64_t count);
  // Each byte becomes its entry among 256.
  void (*look_up)(const uint8_t* table, const void* input, void* output, int64_t count);
  void (*convert)(const ConvertArgs&, const void* input, void* output, int64_t count);
  // The largest absolute value in some rows: 0 if there is none, and NaN if one is.
  float (*largest_size)(const float* first, int64_t rows, int64_t stride, int64_t length);
  // The range must hold zero already. NaN is passed over.
  void (*widen_range)(const float* input, int64_t count, Range& range);
  // The steps are the inputs divided by the scale.
  void (*quantize)(const float* input, int8_t* output, int64_t count, float scale, const Limits&);
  // Between int8 and uint8 with the same scale.
  void (*flip_sign)(const void* input, void* output, int64_t count);
  // The index of each row's first largest value, after multiplying by `sign`.
  void (*arg_max_i8)(const int8_t* input, int64_t rows, int64_t length, int sign, int32_t* indices);
  void (*open_gru_gates)(const GruArgs&);
  void (*advance_gru)(const GruArgs&);
  void (*advance_lstm)(const LstmArgs&);
};

// The longest row that `arg_max_i8` takes.
inline constexpr int64_t kMaxArgMaxLength = 1 << 22;

// CMakeLists.txt makes a unit for each of these.
extern const Kernels kBaselineKernels, kAvx2Kernels, kAvx512Kernels;
extern const CacheKernels kBaselineCacheKernels, kAvx2CacheKernels, kAvx512CacheKernels;
extern const ProductKernels kBaselineF32Kernels, kBaselineI8Kernels, kBaselineI16Kernels;
extern const ProductKernels kAvx2F32Kernels, kAvx2I8Kernels, kAvx2I16Kernels, kAvxVnniI8Kernels;
extern const ProductKernels kAvx2ShortSumKernels;
extern const ProductKernels kAvx512F32Kernels, kAvx512I8Kernels, kAvx512I16Kernels;
extern const ProductKernels kAvx512VnniI8Kernels, kAvx512VnniI16Kernels;
extern const ProductKernels kAvx512HalfF32Kernels, kAvx512HalfI8Kernels;
extern const ProductKernels kDotprodI8Kernels, kI8mmI8Kernels;

}  // namespace plait::cpu
