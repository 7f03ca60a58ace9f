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
Number4 multiply_add(Number4 x, Number4 w, Number4 sum) { return MULTIPLY_ADD(x, w, sum); }
#endif

#define WIDENED(weights) NUMBER4(weights, 0)

// Lanes past `count` repeat an earlier one.
#define LANES(count) min(VECTOR(int4, 0, 1, 2, 3), SPLAT(int4, (count)-1))

// Some drivers make four narrow accesses of vload4, since it promises no alignment.
Element4 load_block(GLOBAL const Element* from, int count, bool is_aligned) {
  if (is_aligned) return *(GLOBAL const Element4*)from;
  if (count >= 4) return vload4(0, from);
  const int4 at = LANES(count);
  return VECTOR(Element4, from[0], from[at.y], from[at.z], from[at.w]);
}

void store_block(Element4 block, GLOBAL Element* to, int count) {
  if (ALIGNED_OUTPUT) {
    *(GLOBAL Element4*)to = block;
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
#define EPILOGUE(name) \
  struct EpilogueTerms name, INPUT(name##_bias), INPUT(name##_factors), INPUT(name##_table)

// The parameters that every product kernel ends with.
#define EPILOGUE_PARAMETERS EPILOGUE(epilogue), INPUT(residual), OUTPUT(y), struct Rows rows

// What an epilogue needs for one block of channels, whatever the pixel.
struct Block {
  int channel;
  int count;
  Number4 bias;
  float4 factors;
  GLOBAL const char* table;
};

#define BLOCK_AT(name, channel, count)                                                             \
  (struct Block) {                                                                                 \
    channel, count,                                                                                \
        load_bias(name.bias_type, HAS(name##_bias), IN(uchar, name##_bias), channel, count),       \
        HAS(name##_factors) ? vload4(0, IN(float, name##_factors) + (channel)) : SPLAT(float4, 1), \
        IN(char, name##_table)                                                                     \
  }

Number4 load_bias(int type, bool is_present, GLOBAL const uchar* data, int channel, int count) {
  if (!is_present) return SPLAT(Number4, 0);
  const int4 at = channel + LANES(count);
#if QUANTIZED
  GLOBAL const int* bias = (GLOBAL const int*)data;
  return VECTOR(int4, bias[at.x], bias[at.y], bias[at.z], bias[at.w]);
#else
  return VECTOR(float4, load_as_float(type, data, at.x), load_as_float(type, data, at.y),
                load_as_float(type, data, at.z), load_as_float(type, data, at.w));
#endif
}

// Keeps each rounding that the operations would make if they were not fused. `residual` is null, or
// points at the pixel's.
Element4 finished(Number4 sum, const struct Block* block, const struct EpilogueTerms* epilogue,
                  GLOBAL const Element* residual, int function) {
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
  return VECTOR(char4, block->table[at.x], block->table[at.y], block->table[at.z],
                block->table[at.w]);
#else
  value = CHOOSE(value >= 0, value, value * block->factors);
  if (function < 0) return value;
  struct Function known = epilogue->function;
  known.code = function;  // a constant, so that the other functions are not compiled
  return apply(known, value);
#endif
}

// Finishes a sum and writes it, in a kernel that has the EPILOGUE_PARAMETERS.
#define FINISH(sum, pixel, block)                                                                  \
  store_block(finished(sum, &(block), &epilogue,                                                   \
                       HAS(residual) ? IN(Element, residual) + (pixel)*rows.length : 0, FUNCTION), \
              OUT(Element, y) + (pixel)*rows.pitch + (block).channel, (block).count)
