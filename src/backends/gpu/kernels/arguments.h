// What the host passes to kernels by value. It is compiled both as C++ and in each kernel dialect,
// and holds only 32-bit fields, so the two agree on every layout.
#pragma once

#if defined __cplusplus && !defined KERNEL
namespace plait::gpu {
#endif

// The values of DType, for kernels that look at a type as they run.
enum Type { kF32, kF16, kI8, kU8, kI16, kI32, kI64, kBoolean, kBF16 = 12 };

enum UnaryCode {
  kIdentity,
  kAbs,
  kNegate,
  kSquare,
  kSqrt,
  kRsqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kErf,
  kLogistic,
  kTanh,
  kHardSwish,
  kSwish,
  kElu,
  kGelu,
  kGeluTanh,
  kLeakyRelu
};
enum BinaryCode {
  kAdd,
  kSubtract,
  kMultiply,
  kMaximum,
  kMinimum,
  kPrelu,
  kDivide,
  kSquaredDifference
};
enum CompareCode { kEqual, kNotEqual, kLess, kLessEqual };
enum ReduceCode { kSum, kLargest, kSmallest };
enum MaskCode { kBias, kKeeps, kHides, kNoMask };
enum ZeroesCode { kZeroMaskedRows = 1, kZeroNanWeights };

// A float's activation, or a quantized value's Rounding.
struct Limits {
  float low;
  float high;
  int zero;
};

// A float Unary.
struct Function {
  int code;
  float slope;
  struct Limits limits;
};

// How an output's runs along its last axis are spaced, in elements.
struct Rows {
  int length;
  int pitch;
};

// Turns a row-major index into an offset. The innermost axis comes first.
struct Walk {
  int rank;
  int sizes[8];
  int strides[8];
};

// A SlidingAxis.
struct Axis {
  int input;
  int output;
  int size;
  int stride;
  int dilation;
  int pad;
  int overhang;
};

struct Product {
  struct Axis height;
  struct Axis width;
  int pixels;  // of the output, in all images
  int groups;
  int depth;    // input channels in a group
  int outputs;  // output channels in a group
  int input_zero;
  int transposed;  // each input pixel is spread over a window of the output
};

// Where the elements of a batch of float matrices are.
struct Matrices {
  int first;
  struct Walk batch;
  int row_stride;
  int column_stride;
  int is_aligned;  // every row is made of whole vectors of four, each on a multiple of its size
};

struct MaskTerms {
  int kind;
  float fill;
  struct Matrices at;
};

// An Attention. The types, `back` and `ahead` are -1 for what it lacks.
struct AttentionTerms {
  int rows;
  int run;  // the rows of as many heads as share their keys and values
  int depth;
  int length;
  int width;
  float scale_before;  // of the queries
  float scale_after;   // of their products with the keys
  float cap;
  int back;
  int ahead;
  int zeroes;
  int count_type;
  int position_type;
  struct Matrices queries;
  struct Matrices keys;
  struct Matrices values;
  struct Matrices results;
  struct Matrices counts;
  struct Matrices positions;
  struct MaskTerms masks[3];
};

// What follows a product's sum.
struct EpilogueTerms {
  int bias_type;
  struct Limits product;
  float product_multiplier;  // these three serve a residual add
  float residual_multiplier;
  int residual_zero;
  struct Limits sum;
  struct Function function;  // comes last, in a program that has one
};

// Where a filter's weights are, and the [tap][depth][group][block] array of vectors that they go
// to. A block is four output channels of one group.
struct Packing {
  int taps;
  int depth;
  int groups;
  int outputs;
  int tap_stride;
  int input_stride;
  int output_stride;
};

// Rows of `depth` elements, each of which is to be lengthened to `padded`.
struct Lengthening {
  int depth;
  int padded;
  int zero;
};

struct BinaryTerms {
  int code;
  int a_zero;
  int b_zero;
  float a_multiplier;
  float b_multiplier;
  float product_multiplier;
};

// The value of a conversion's input, or of a weight, is (stored - zero) * factor.
struct Decoding {
  float zero;
  float factor;
};

// An IndexedSlices.
struct Gathering {
  int outer;
  int rank;
  int axes[8];
  int inner;
  int tuples;
  int wraps;
};

// A PanelFormat, and the size of its matrix. The zero point is -1 if each group has its own.
struct Panels {
  int channels;
  int inputs;
  int scale_type;
  int has_offsets;
  int zero_point;
  int group_steps;
  int group_bytes;
  int part_bytes;
  int bytes;
};

struct Appending {
  int tokens;
  int heads;
  int size;
  int capacity;
  int start_stride;  // 0 if one serves the whole batch
  int type;          // of the cache
};

// The shapes of a block and of the tensor that it goes into. The outermost axis comes first.
struct Update {
  int rank;
  int block[8];
  int whole[8];
};

// The innermost axis comes first.
struct Padding {
  int rank;
  int output[8];
  int input[8];
  int before[8];
};

#if defined __cplusplus && !defined KERNEL
}  // namespace plait::gpu
#endif
