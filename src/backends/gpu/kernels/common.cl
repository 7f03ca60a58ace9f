// What every program starts with, after the device's prelude and arguments.h.
//
// Kernels are written in the C that OpenCL C and CUDA C++ have in common. Types and built-in
// functions have OpenCL's names, such as uint, float4, clamp and convert_int4. The only vectors
// have four lanes, and the only swizzles are .x, .y, .z and .w. The prelude supplies what its
// dialect lacks of that, keeps a multiply and an add from being contracted, and defines:
//
//   KERNEL                           what starts a kernel's definition
//   GLOBAL, LOCAL                    the qualifiers of pointers to device and to work-group memory
//   LOCAL_ARRAY                      the qualifier of an array that a work-group shares
//   INPUT(name), OUTPUT(name)        the parameters of an operand
//   HAS(name)                        whether the operand is present
//   IN(T, name), OUT(T, name)        a pointer to its first element
//   ITEM, GROUP_INDEX, GLOBAL_INDEX  the item in its group, the group, and the item among all
//   BARRIER(), GLOBAL_BARRIER()      for a work-group; the second also orders its device memory
//   VECTOR(T, x, y, z, w), SPLAT(T, x)
//   CHOOSE(condition, a, b)          the conditional operator, lane by lane
//   MULTIPLY_ADD(a, b, c)            the fastest a * b + c, with one rounding or two
//   from_float16, to_float16         between a float and the bits of the nearest float16
//   BEGIN()                          waits for earlier launches. Every kernel calls it, and until
//                                    then writes nothing and reads only constants.
//   PREFETCH(address)                a hint to bring those 128 bytes into the device's cache
//
// A device with warps of 32 items defines HAS_WARPS, and adds what fragments.cl lists.
//
// The host defines:
//
//   QUANTIZED   1 if activations are int8, 0 if they are floats
//   GROUP       the size of every work-group
//   TEAM        how many of a work-group's items share one result; it divides GROUP
//   REGISTERS   (optional) how many an item may take, if not 128
//
// Ranges are rounded up to whole work-groups, so each kernel checks its own index.

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
// For a loop whose code would cost more to fetch than its branches do to run.
#define EACH_IN_TURN(i, count) _Pragma("unroll 1") for (uint i = 0; i < (count); ++i)

// CUDA C++ has no compound literals.
#define ASSIGN(T, target, fields) \
  do {                            \
    const T known = {fields};     \
    target = known;               \
  } while (0)

// Neighbouring items are in different teams, so they work on neighbouring results.
#define TEAMS (GROUP / TEAM)
#define TEAM_INDEX (GROUP_INDEX * TEAMS + ITEM % TEAMS)
#define MEMBER (ITEM / TEAMS)
#define TEAMMATE(member) ((member)*TEAMS + ITEM % TEAMS)

// An Element is stored, unless a float has a narrower type (see storage.cl). A Number is an Element
// less its zero point, or a sum of those.
#if QUANTIZED
typedef char Element;
typedef int Number;
typedef int4 Number4;
#define LOWEST INT_MIN
#define HIGHEST INT_MAX
#define NUMBER(element, zero) ((int)(element) - (zero))
#else
typedef float Element;
typedef float Number;
typedef float4 Number4;
#define LOWEST (-INFINITY)
#define HIGHEST INFINITY
#define NUMBER(element, zero) (element)
#endif

// Both take scalars or vectors. NaN gives a quantized value's lower bound, and stays a float's NaN.
#define ROUNDED(steps, limits) \
  rint(CHOOSE((steps) > (limits).low, fmin((steps), (limits).high), (limits).low))
#define CLAMPED(value, limits)                 \
  CHOOSE((value) < (limits).low, (limits).low, \
         CHOOSE((value) > (limits).high, (limits).high, (value)))

// For any type. They keep a NaN on either side.
#define LARGER(a, b) ((a) < (b) || (b) != (b) ? (b) : (a))
#define SMALLER(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))

// Whether a mean lies so near one of its terms that all of them may be equal. Its rounding error is
// then worth removing, since a normalization would magnify it up to 1.
bool may_be_flat(float mean, float term) { return fabs(mean - term) < fabs(mean) * 0x1p-12f; }

// A sum can overflow where the mean does not. It is then taken again, with each term times this.
#define SHRINK 0x1p-32f
float grown_back(float mean) {
  return isfinite(mean) ? clamp(mean / SHRINK, -FLT_MAX, FLT_MAX) : mean;
}

Element encode(float value, struct Limits limits) {
#if QUANTIZED
  return (char)((int)ROUNDED(value, limits) + limits.zero);
#else
  return CLAMPED(value, limits);
#endif
}

long load_as_long(int type, GLOBAL const uchar* data, uint index) {
  switch (type) {
    case kI8: return (char)data[index];
    case kI16: return ((GLOBAL const short*)data)[index];
    case kI32: return ((GLOBAL const int*)data)[index];
    case kI64: return ((GLOBAL const long*)data)[index];
    case kBoolean: return data[index] != 0;
    default: return data[index];
  }
}

// A plain float sum drifts by a percent over a million terms. This one makes up for each rounding.
struct Total {
  Number sum;
  Number excess;
};

void add_to(struct Total* total, Number term) {
#if QUANTIZED
  total->sum += term;
#else
  const float corrected = term - total->excess;
  const float sum = total->sum + corrected;
  total->excess = isfinite(sum) ? (sum - total->sum) - corrected : 0;
  total->sum = sum;
#endif
}

// Where the output's element with a row-major index is.
uint place(uint index, struct Rows rows) {
  return rows.pitch == rows.length ? index : index / rows.length * rows.pitch + index % rows.length;
}

uint offset_at(const struct Walk* walk, uint index) {
  uint offset = 0;
  int axis = 0;
  for (; axis + 1 < walk->rank; ++axis) {
    offset += index % walk->sizes[axis] * walk->strides[axis];
    index /= walk->sizes[axis];
  }
  return offset + index * walk->strides[axis];
}

// What the first tap of an output position reads.
int first_source(struct Axis axis, int position) { return position * axis.stride - axis.pad; }

bool is_inside(struct Axis axis, int source) { return (uint)source < (uint)axis.input; }
