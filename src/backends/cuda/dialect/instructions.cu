// Each instruction that C++ cannot say, and nothing else. Those that the architecture lacks are
// never called.

float from_float16(ushort bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

ushort to_float16(float value) {
  ushort bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

void let_dependents_start() { asm volatile("griddepcontrol.launch_dependents;" ::: "memory"); }
void wait_for_predecessors() { asm volatile("griddepcontrol.wait;" ::: "memory"); }

void prefetch_line(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

template <class T>
const T* held(const T* pointer) {
  asm("" : "+l"(pointer));
  return pointer;
}

uint held(uint word) {
  asm("" : "+r"(word));
  return word;
}

extern __shared__ uint4 local_pool[];

uint shared_address(const void* pointer) { return (uint)__cvta_generic_to_shared(pointer); }

void numbered_barrier(uint number, uint items) {
  asm volatile("bar.sync %0, %1;" ::"r"(number), "r"(items) : "memory");
}

void cluster_barrier() {
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

// What the block of that rank in the cluster has at the same place in its shared memory.
uint4 load_from_block(const void* local, uint rank) {
  uint remote;
  uint4 v;
  asm("mapa.shared::cluster.u32 %0, %1, %2;"
      : "=r"(remote)
      : "r"(shared_address(local)), "r"(rank));
  asm volatile("ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "r"(remote));
  return v;
}

// Reads `bytes`, and fills the rest of the 16 with zeros.
void copy_async(uint4* to, const void* from, uint bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(bytes)
               : "memory");
}

void commit_async() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kLeft>
void wait_async() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kLeft) : "memory");
}

#define LOAD_MATRICES(name, suffix)                                                           \
  uint4 name(const uint4* row) {                                                              \
    uint4 v;                                                                                  \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" suffix ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)                                 \
                 : "r"(shared_address(row))                                                   \
                 : "memory");                                                                 \
    return v;                                                                                 \
  }

LOAD_MATRICES(load_fragment, "")
LOAD_MATRICES(load_fragment_transposed, ".trans")

#define MMA(name, Sums, constraint, form)                                    \
  void name(Sums& c, uint4 a, uint b0, uint b1) {                            \
    asm("mma.sync.aligned." form                                             \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "                    \
        "{%0, %1, %2, %3};"                                                  \
        : constraint(c.x), constraint(c.y), constraint(c.z), constraint(c.w) \
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));         \
  }

MMA(mma_float16, float4, "+f", "m16n8k16.row.col.f32.f16.f16.f32")
MMA(mma_bfloat16, float4, "+f", "m16n8k16.row.col.f32.bf16.bf16.f32")
MMA(mma_tf32, float4, "+f", "m16n8k8.row.col.f32.tf32.tf32.f32")
MMA(mma_int8, int4, "+r", "m16n8k32.row.col.s32.s8.s8.s32")

// Turing has only these smaller ones.
void mma_float16_16x8(float4& c, uint a0, uint a1, uint b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
      : "r"(a0), "r"(a1), "r"(b));
}

void mma_int8_8x16(int& c0, int& c1, uint a, uint b) {
  asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+r"(c0), "+r"(c1)
      : "r"(a), "r"(b));
}
