// What the product kernels share: arithmetic on blocks of four channels, and all that follows the
// sum. The last block of a group may have fewer channels, which `count` says. The host may define:
//
//   ALIGNED    every block of the output and the residual is whole, and lies on a multiple of its
//   size FUNCTION   the code of a function that comes last; quantized, any code means a table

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
Element4 load_block(global const Element* from, int count) {
#ifdef ALIGNED
  return *(global const Element4*)from;
#endif
  if (count >= 4) return vload4(0, from);
  const int4 at = LANES(count);
  return (Element4)(from[0], from[at.y], from[at.z], from[at.w]);
}

void store_block(Element4 block, global Element* to, int count) {
#ifdef ALIGNED
  *(global Element4*)to = block;
  return;
#endif
  if (count >= 4) {
    vstore4(block, 0, to);
    return;
  }
  to[0] = block.x;
  if (count > 1) to[1] = block.y;
  if (count > 2) to[2] = block.z;
}

// The parameters that every product kernel ends with. `factors` has a number for each channel and
// three to spare: quantized multipliers, or the slopes of a float PReLU.
#define EPILOGUE_PARAMETERS                                                                        \
  struct Epilogue epilogue, INPUT(bias), INPUT(factors), INPUT(residual), INPUT(table), OUTPUT(y), \
      struct Rows rows

#define BLOCK_AT(channel, count)                                                             \
  {                                                                                          \
    channel, count, load_bias(epilogue.bias_type, bias_buffer, bias_offset, channel, count), \
        factors_buffer ? vload4(0, IN(float, factors) + (channel)) : (float4)(1),            \
        residual_buffer ? IN(Element, residual) : 0, IN(char, table), OUT(Element, y), rows  \
  }

// What the epilogue needs for one block of channels, whatever the pixel.
struct Block {
  int channel;
  int count;
  Number4 bias;
  float4 factors;
  global const Element* residual;
  global const char* table;
  global Element* output;
  struct Rows rows;
};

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

// Keeps each rounding that the operations would make if they were not fused.
void finish(Number4 sum, uint pixel, const struct Block* block, const struct Epilogue* epilogue) {
  float4 value = convert_float4(plus(sum, block->bias));
  if (QUANTIZED) value *= block->factors;
  value = SETTLED(value, epilogue->product);
  if (block->residual) {
    const Element4 stored =
        load_block(block->residual + pixel * block->rows.length + block->channel, block->count);
    const float4 residual = convert_float4(NUMBER4(stored, epilogue->residual_zero));
    value = value * epilogue->product_multiplier + residual * epilogue->residual_multiplier;
    value = SETTLED(value, epilogue->sum);
  }
#if QUANTIZED
  const int zero = block->residual ? epilogue->sum.zero : epilogue->product.zero;
  Element4 result = convert_char4(convert_int4(value) + zero);
#ifdef FUNCTION
  const uchar4 at = as_uchar4(result);
  result = (char4)(block->table[at.x], block->table[at.y], block->table[at.z], block->table[at.w]);
#endif
#else
  Element4 result = value >= 0 ? value : value * block->factors;
#ifdef FUNCTION
  result = apply(epilogue->function, result);
#endif
#endif
  store_block(result, block->output + pixel * block->rows.pitch + block->channel, block->count);
}
