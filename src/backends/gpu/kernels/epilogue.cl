// What the product kernels share: arithmetic on blocks of four channels, and all that follows the
// sum. The last block of a group may have fewer channels, which `count` says. The host defines:
//
//   ALIGNED_INPUT    1 if every block of the input is whole, and lies on a multiple of its size
//   ALIGNED_OUTPUT   the same for the output and the residual
//   FUNCTION         the code of a function that comes last, or -1; quantized, any means a table
//   SHAPE            (optional) the fields of the one Product that this program is for
//   FILTER           (optional) just those that hold at every size of its input
//   TERMS            (optional) what is known of a float epilogue; see `take_terms`

#ifdef TERMS
int term(int index) {
  const int known[] = {TERMS};
  return known[index];
}
#define HAS_FACTORS(name) term(0)
#define HAS_RESIDUAL term(1)
#else
#define HAS_FACTORS(name) HAS(name##_factors)
#define HAS_RESIDUAL HAS(residual)
#endif

void take_terms(struct EpilogueTerms* it) {
#ifdef TERMS
  it->bias_type = term(2);
  it->product.low = as_float(term(3)), it->product.high = as_float(term(4));
  it->sum.low = as_float(term(5)), it->sum.high = as_float(term(6));
  it->function.limits.low = as_float(term(7)), it->function.limits.high = as_float(term(8));
#endif
}

void take_filter(struct Product* p) {
#ifdef FILTER
  const int known[] = {FILTER};
  p->groups = known[0], p->depth = known[1], p->outputs = known[2];
  p->input_zero = known[3], p->transposed = known[4];
  p->height.size = known[5], p->height.stride = known[6], p->height.dilation = known[7];
  p->width.size = known[8], p->width.stride = known[9], p->width.dilation = known[10];
#endif
}

#ifdef SHAPE
#define SPECIALIZE(product) ASSIGN(struct Product, product, SHAPE)
#else
#define SPECIALIZE(product) take_filter(&product), take_terms(&epilogue)
#endif

// A packed weight is a float, or a 9-bit integer that has lost its zero point.
#if QUANTIZED
#define LESS_ZERO(block, zero) ((block) - (zero))
#define WEIGHTS_AT(type, data, block) convert_int4(((GLOBAL const short4*)(data))[block])
#define SETTLED ROUNDED

// Unsigned, so that it wraps as every other back end's sum does.
Number4 plus(Number4 a, Number4 b) { return as_int4(as_uint4(a) + as_uint4(b)); }
Number4 multiply_add(Number4 x, Number4 w, Number4 sum) { return plus(x * w, sum); }
#else
#define LESS_ZERO(block, zero) (block)
#define WEIGHTS_AT(type, data, block)                     \
  ((type) == kF32 ? ((GLOBAL const float4*)(data))[block] \
                  : widened4(type, ((GLOBAL const ulong*)(data))[block]))
#define SETTLED CLAMPED

Number4 plus(Number4 a, Number4 b) { return a + b; }
Number4 multiply_add(Number4 x, Number4 w, Number4 sum) { return MULTIPLY_ADD(x, w, sum); }
#endif

// The operands of what follows a sum. `factors` has a number for each channel and three to spare:
// quantized multipliers, or the slopes of a float PReLU.
#define EPILOGUE(name) \
  struct EpilogueTerms name, INPUT(name##_bias), INPUT(name##_factors), INPUT(name##_table)

// The parameters that every product kernel ends with.
#define EPILOGUE_PARAMETERS EPILOGUE(epilogue), INPUT(residual), RESULT_PARAMETERS

// What an epilogue needs for one block of channels, whatever the pixel.
struct Block {
  int channel;
  int count;
  Number4 bias;
  float4 factors;
  GLOBAL const char* table;
};

Number4 load_bias(int type, GLOBAL const uchar* data, int channel, int count) {
  const int4 at = channel + LANES(count);
#if QUANTIZED
  GLOBAL const int* bias = (GLOBAL const int*)data;
  return VECTOR(int4, bias[at.x], bias[at.y], bias[at.z], bias[at.w]);
#else
  return VECTOR(float4, load_as_float(type, data, at.x), load_as_float(type, data, at.y),
                load_as_float(type, data, at.z), load_as_float(type, data, at.w));
#endif
}

struct Block block_at(int channel, int count, int bias_type, GLOBAL const uchar* bias,
                      bool has_factors, GLOBAL const float* factors, GLOBAL const char* table) {
  struct Block block = {channel, count, SPLAT(Number4, 0), SPLAT(float4, 1), table};
  if (bias) block.bias = load_bias(bias_type, bias, channel, count);
  if (has_factors) block.factors = vload4(0, factors + channel);
  return block;
}

#define BLOCK_AT(name, channel, count)                                                    \
  block_at(channel, count, name.bias_type, HAS(name##_bias) ? IN(uchar, name##_bias) : 0, \
           HAS_FACTORS(name), IN(float, name##_factors), IN(char, name##_table))

// Keeps each rounding that the operations would make if they were not fused.
Number4 finished(Number4 sum, const struct Block* block, const struct EpilogueTerms* epilogue,
                 bool has_residual, Number4 residual, int function) {
  float4 value = convert_float4(plus(sum, block->bias));
  if (QUANTIZED) value *= block->factors;
  value = SETTLED(value, epilogue->product);
  if (has_residual) {
    const float4 addend = convert_float4(LESS_ZERO(residual, epilogue->residual_zero));
    value = QUANTIZED
                ? value * epilogue->product_multiplier + addend * epilogue->residual_multiplier
                : value + addend;
    value = SETTLED(value, epilogue->sum);
  }
#if QUANTIZED
  const int4 result =
      convert_int4(value) + (has_residual ? epilogue->sum.zero : epilogue->product.zero);
  if (function < 0) return result;
  return VECTOR(int4, block->table[result.x & 255], block->table[result.y & 255],
                block->table[result.z & 255], block->table[result.w & 255]);
#else
  value = CHOOSE(value >= 0, value, value * block->factors);
  if (function < 0) return value;
  struct Function known = epilogue->function;
  known.code = function;  // a constant, so that the other functions are not compiled
  return apply(known, value);
#endif
}

// These are for a kernel that has the EPILOGUE_PARAMETERS. The last two finish a sum and write it.
#define RESIDUAL_AT(pixel, block)                                                                  \
  (HAS_RESIDUAL ? load_block(OTHER_TYPE, IN(uchar, residual),                                      \
                             (pixel)*rows.length + (block).channel, (block).count, ALIGNED_OUTPUT) \
                : SPLAT(Number4, 0))
#define FINISH_WITH(addend, sum, pixel, block)                                    \
  write_block(finished(sum, &(block), &epilogue, HAS_RESIDUAL, addend, FUNCTION), \
              (pixel)*rows.pitch + (block).channel, (block).count, ALIGNED_OUTPUT, RESULT)
#define FINISH(sum, pixel, block) FINISH_WITH(RESIDUAL_AT(pixel, block), sum, pixel, block)
