// What the kernels for matrix units share. They are for a device with warps, whose prelude adds:
//
//   exchanged(value, lanes)         that of the item whose lane differs in those bits
//   WARP_BARRIER()
//   SUBGROUP_BARRIER(index, items)  for some whole warps, which no other index names
//   LOCAL_POOL                      as many vectors of local memory as the launch asks for
//   start_copy(to, from, is_real)   of a vector to local memory, or else of zeros
//   END_BATCH()                     closes a batch of an item's copies
//   WAIT_FOR_BATCHES(left)          until only that many of the latest may be unfinished
//   held(pointer or word)           itself, but kept in registers and never worked out again
//   load_fragment(at)               16 rows of two vectors, of which each lane points at one
//   load_fragment_transposed(at)    the same, with each 8 by 8 of 16-bit elements transposed
//   multiply_*(sums, a, b0, b1)     adds a left fragment's products with 8 rows of a right one,
//                                   which are its .x and .y, or its .z and .w
//   fragment_as_tf32(fragment)      rounds it for multiply_tf32
//
// With clusters, it also has CLUSTER_KERNEL(size), CLUSTER_BARRIER() and load_from_block(at, rank).

#define LANE (ITEM % 32)
#define WARP (ITEM / 32)

// The vector that a lane points at, for each side of a product.
#define LEFT_ROW (LANE % 16)
#define LEFT_CHUNK (LANE / 16)
#define RIGHT_ROW (LANE / 16 * 8 + LANE % 8)
#define RIGHT_CHUNK (LANE / 8 % 2)

// Of 16 by 8 sums, a lane has two neighbours in this row as .x and .y, and the two that are eight
// rows further down as .z and .w.
#define SUM_ROW (LANE / 4)
#define SUM_COLUMN (LANE % 4 * 2)

void multiply_fragments(int type, Number4* sums, uint4 a, uint b0, uint b1) {
#if QUANTIZED
  multiply_int8(*sums, a, b0, b1);
#else
  if (type == kF16) multiply_float16(*sums, a, b0, b1);
  if (type == kBF16) multiply_bfloat16(*sums, a, b0, b1);
  if (type == kF32) multiply_tf32(*sums, a, b0, b1);
#endif
}

#if QUANTIZED
#define AS_NUMBER4 as_int4
#else
#define AS_NUMBER4 as_float4
#endif

struct __attribute__((aligned(8))) Pair {
  Number first;
  Number second;
};

void store_pair(LOCAL Number* to, Number first, Number second) {
  const struct Pair pair = {first, second};
  *(LOCAL struct Pair*)to = pair;
}

// Brings a vector of the input, which the memory plan has very rarely left unaligned.
void start_input_copy(LOCAL uint4* to, GLOBAL const uchar* from, bool is_real) {
#if ALIGNED_INPUT
  start_copy(to, from, is_real);
#else
  EACH_IN_TURN(i, 16)((LOCAL uchar*)to)[i] = is_real ? from[i] : 0;
#endif
}
