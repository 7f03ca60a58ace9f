// What the product kernels share: arithmetic on blocks of four channels, and all that follows the
// sum. The last block of a group may have fewer channels, which `count` says. The host defines:
//
//   ALIGNED_INPUT    1 if every block of the input is whole, and lies on a multiple of its size
//   ALIGNED_OUTPUT   the same for the output and the residual
//   FUNCTION         the code of a function that comes last, or -1; quantized, any means a table
//   SHAPE            (optional) the fields of the one Product that this program is for

#ifdef SHAPE
#define SPECIALIZE(product, fields) \
  product = (struct Product) { fields }
#else
#define SPECIALIZE(product, fields)
#endif

// A packed weight is a float, or a 9-bit integer that has lost its zero point.
#if QUANTIZED
typedef short4 Weights;
typedef char4 Element4;
typedef int4 Number4;
#define NUMBER4(elements, zero) (convert_int4(elements) - (zero))
#define SETTLED ROUNDED

// Unsigned, so that it wraps as every other back end's sum does.
Number4 plus(Number4 a, Number4 b) { return as_int4(as_uint4(a) + as_uint4(b)); }
Number4 multiply_add(Number4 x, Number4 w, Number4 sum) { return plus(x * w, sum); }
#else
typedef float4 Weights;
typedef float4 Element4;
typedef float4 Number4;
#define NUMBER4(elements, zero) (elements)
#define SETTLED CLAMPED

Number4 plus(Number4 a, Number4 b) { return a + b; }
#ifdef FP_FAST_FMAF
Number4 multiply_add(Number4 x, Number4 w, Number4 sum) { return fma(x, w, sum); }
#else
Number4 multiply_add(Number4 x, Number4 w, Number4 sum) { return mad(x, w, sum); }
#endif
#endif

#define WIDENED(weights) NUMBER4(weights, 0)

// Lanes past `count` repeat an earlier one.
#define LANES(count) min((int4)(0, 1, 2, 3), (int4)((count)-1))

// Some drivers make four narrow accesses of vload4, since it promises no alignment.
Element4 load_block(global const Element* from, int count, bool is_aligned) {
  if (is_aligned) return *(global const Element4*)from;
  if (count >= 4) return vload4(0, from);
  const int4 at = LANES(count);
  return (Element4)(from[0], from[at.y], from[at.z], from[at.w]);
}

void store_block(Element4 block, global Element* to, int count) {
  if (ALIGNED_OUTPUT) {
    *(global Element4*)to = block;
    return;
  }
  if (count >= 4) {
    vstore4(block, 0, to);
    return;
  }
  to[0] = block.x;
  if (count > 1) to[1] = block.y;
  if (count > 2) to[2] = block.z;
}

// The operands of what follows a sum. `factors` has a number for each channel and three to spare:
// quantized multipliers, or the slopes of a float PReLU.
#define ENDING(name) \
  struct Epilogue name, INPUT(name##_bias), INPUT(name##_factors), INPUT(name##_table)

// The parameters that every product kernel ends with.
#define EPILOGUE_PARAMETERS ENDING(epilogue), INPUT(residual), OUTPUT(y), struct Rows rows

// What an ending needs for one block of channels, whatever the pixel.
struct Block {
  int channel;
  int count;
  Number4 bias;
  float4 factors;
  global const char* table;
};

#define BLOCK_AT(name, channel, count)                                                          \
  (struct Block) {                                                                              \
    channel, count,                                                                             \
        load_bias(name.bias_type, name##_bias_buffer, name##_bias_offset, channel, count),      \
        name##_factors_buffer ? vload4(0, IN(float, name##_factors) + (channel)) : (float4)(1), \
        IN(char, name##_table)                                                                  \
  }

Number4 load_bias(int type, global const uchar* buffer, ulong offset, int channel, int count) {
  if (!buffer) return (Number4)(0);
  const int4 at = channel + LANES(count);
#if QUANTIZED
  global const int* bias = (global const int*)(buffer + offset);
  return (int4)(bias[at.x], bias[at.y], bias[at.z], bias[at.w]);
#else
  global const uchar* bias = buffer + offset;
  return (float4)(load_as_float(type, bias, at.x), load_as_float(type, bias, at.y),
                  load_as_float(type, bias, at.z), load_as_float(type, bias, at.w));
#endif
}

// Keeps each rounding that the operations would make if they were not fused. `residual` is null, or
// points at the pixel's.
Element4 ended(Number4 sum, const struct Block* block, const struct Epilogue* epilogue,
               global const Element* residual, int function) {
  float4 value = convert_float4(plus(sum, block->bias));
  if (QUANTIZED) value *= block->factors;
  value = SETTLED(value, epilogue->product);
  if (residual) {
    const Element4 stored = load_block(residual + block->channel, block->count, ALIGNED_OUTPUT);
    const float4 addend = convert_float4(NUMBER4(stored, epilogue->residual_zero));
    value = value * epilogue->product_multiplier + addend * epilogue->residual_multiplier;
    value = SETTLED(value, epilogue->sum);
  }
#if QUANTIZED
  const int zero = residual ? epilogue->sum.zero : epilogue->product.zero;
  const char4 result = convert_char4(convert_int4(value) + zero);
  if (function < 0) return result;
  const uchar4 at = as_uchar4(result);
  return (char4)(block->table[at.x], block->table[at.y], block->table[at.z], block->table[at.w]);
#else
  value = value >= 0 ? value : value * block->factors;
  if (function < 0) return value;
  struct Function known = epilogue->function;
  known.code = function;  // a constant, so that the other functions are not compiled
  return apply(known, value);
#endif
}

// Ends a sum and writes it, in a kernel that has the EPILOGUE_PARAMETERS.
#define FINISH(sum, pixel, block)                                                                 \
  store_block(ended(sum, &(block), &epilogue,                                                     \
                    residual_buffer ? IN(Element, residual) + (pixel)*rows.length : 0, FUNCTION), \
              OUT(Element, y) + (pixel)*rows.pitch + (block).channel, (block).count)
