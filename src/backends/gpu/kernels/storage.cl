// Loads and stores, for tensors whose floats may be kept in 16 bits. Types are constants wherever
// it matters, so the choices between them cost nothing. The host may define these as kF16 or kBF16:
//
//   X_TYPE, Y_TYPE   of the input and the output
//   OTHER_TYPE       of a second input, such as a residual
//   WEIGHT_TYPE

#define USUAL_TYPE (QUANTIZED ? kI8 : kF32)
#ifndef X_TYPE
#define X_TYPE USUAL_TYPE
#define HAS_NARROW_X 0
#else
#define HAS_NARROW_X 1
#endif
#ifndef Y_TYPE
#define Y_TYPE USUAL_TYPE
#endif
#ifndef OTHER_TYPE
#define OTHER_TYPE USUAL_TYPE
#endif
#ifndef WEIGHT_TYPE
#define WEIGHT_TYPE USUAL_TYPE
#endif

#define IS_NARROW(type) ((type) == kF16 || (type) == kBF16)
#define SIZE_OF(type) ((type) == kF32 ? 4 : IS_NARROW(type) ? 2 : 1)

float widened(int type, ushort bits) {
  return type == kF16 ? from_float16(bits) : as_float((uint)bits << 16);
}

// Two words of two elements each.
float4 widened_pairs(int type, uint low, uint high) {
  return VECTOR(float4, widened(type, low), widened(type, low >> 16), widened(type, high),
                widened(type, high >> 16));
}

float4 widened4(int type, ulong bits) { return widened_pairs(type, bits, bits >> 32); }

// Rounds to the nearest, ties to even.
ushort narrowed(int type, float value) {
  if (type == kF16) return to_float16(value);
  const uint bits = as_uint(value);
  return (isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

uint narrowed_pair(int type, float low, float high) {
  return narrowed(type, low) | (uint)narrowed(type, high) << 16;
}

bool is_beyond(int type, float value) {
  return IS_NARROW(type) && fabs(value) >= (type == kF16 ? 65520.0f : 0x1.ffp127f);
}

// Whether a finite value would become infinite.
bool overflows(int type, float value) { return is_beyond(type, value) && isfinite(value); }

// A float or an 8-bit element, as it is stored.
float load_as_float(int type, GLOBAL const uchar* data, uint index) {
  if (type == kF32) return ((GLOBAL const float*)data)[index];
  if (IS_NARROW(type)) return widened(type, ((GLOBAL const ushort*)data)[index]);
  return type == kI8 ? (float)(char)data[index] : (float)data[index];
}

void store_float(int type, float value, GLOBAL uchar* data, uint index) {
  if (type == kF32) ((GLOBAL float*)data)[index] = value;
  if (IS_NARROW(type)) ((GLOBAL ushort*)data)[index] = narrowed(type, value);
}

// ---- One element or a block of four, with any zero point still in it ----

Number load_one(int type, GLOBAL const uchar* data, uint index) {
#if QUANTIZED
  return (char)data[index];
#else
  return load_as_float(type, data, index);
#endif
}

void store_one(int type, Number value, GLOBAL uchar* data, uint index) {
#if QUANTIZED
  data[index] = (uchar)value;
#else
  store_float(type, value, data, index);
#endif
}

// Lanes past `count` repeat an earlier one.
#define LANES(count) min(VECTOR(int4, 0, 1, 2, 3), SPLAT(int4, (count)-1))

// An aligned block is whole, and lies on a multiple of its size.
Number4 load_block(int type, GLOBAL const uchar* data, uint index, int count, bool is_aligned) {
  data += (size_t)index * SIZE_OF(type);
  if (!is_aligned) {
    const int4 at = LANES(count);
    return VECTOR(Number4, load_one(type, data, 0), load_one(type, data, at.y),
                  load_one(type, data, at.z), load_one(type, data, at.w));
  }
#if QUANTIZED
  return convert_int4(*(GLOBAL const char4*)data);
#else
  return type == kF32 ? *(GLOBAL const float4*)data : widened4(type, *(GLOBAL const ulong*)data);
#endif
}

void store_block(int type, Number4 v, GLOBAL uchar* data, uint index, int count, bool is_aligned) {
  data += (size_t)index * SIZE_OF(type);
  if (!is_aligned) {
    store_one(type, v.x, data, 0);
    if (count > 1) store_one(type, v.y, data, 1);
    if (count > 2) store_one(type, v.z, data, 2);
    if (count > 3) store_one(type, v.w, data, 3);
    return;
  }
#if QUANTIZED
  *(GLOBAL char4*)data = convert_char4(v);
#else
  if (type == kF32) *(GLOBAL float4*)data = v;
  if (type == kF32) return;
  *(GLOBAL ulong*)data = narrowed_pair(type, v.x, v.y) | (ulong)narrowed_pair(type, v.z, v.w) << 32;
#endif
}

// ---- A kernel's result, which sets the error flag if a value is too large for its type ----

#define RESULT_PARAMETERS OUTPUT(y), struct Rows rows, OUTPUT(error_flag), int failure
#define RESULT OUT(uchar, y), OUT(int, error_flag), failure
#define RESULT_ARGUMENTS GLOBAL uchar *y, GLOBAL int *error_flag, int failure

// The first failure stays.
void report(GLOBAL int* error_flag, int failure) { atomic_cmpxchg(error_flag, 0, failure); }

void write_one(Number value, uint index, RESULT_ARGUMENTS) {
  store_one(Y_TYPE, value, y, index);
  if (overflows(Y_TYPE, (float)value)) report(error_flag, failure);
}

void write_block(Number4 block, uint index, int count, bool is_aligned, RESULT_ARGUMENTS) {
  store_block(Y_TYPE, block, y, index, count, is_aligned);
  const float4 v = convert_float4(block);
  if (!is_beyond(Y_TYPE, fmax(fmax(fabs(v.x), fabs(v.y)), fmax(fabs(v.z), fabs(v.w))))) return;
  const int real = is_aligned ? 4 : count;
  if (overflows(Y_TYPE, v.x) | (real > 1 & overflows(Y_TYPE, v.y)) |
      (real > 2 & overflows(Y_TYPE, v.z)) | (real > 3 & overflows(Y_TYPE, v.w))) {
    report(error_flag, failure);
  }
}
