// Takes the place of src/backends/cuda/dialect/instructions.cu. The layouts of fragments are those
// of the PTX manual.

#define SIMULATED_LANE (threadIdx.x % 32)

float from_float16(ushort bits) { return reinterpreted<_Float16>(bits); }
ushort to_float16(float value) { return reinterpreted<ushort>((_Float16)value); }

void let_dependents_start() {}
void wait_for_predecessors() { machine->thread->has_waited = true; }
void prefetch_line(const void* address) { (void)*(const volatile uchar*)address; }

#define held(value) (value)
#define local_pool ((uint4*)machine->thread->pool)

void numbered_barrier(uint number, uint items) {
  machine->wait(simulated::Scope::block, number, items);
}
void cluster_barrier() { machine->wait(simulated::Scope::cluster, 0, 0); }

uint4 load_from_block(const void* local, uint rank) {
  return *(const uint4*)(machine->pool_of(rank) + ((const uchar*)local - machine->thread->pool));
}

// Its target is spoilt at once, and written only when it is waited for.
void copy_async(uint4* to, const void* from, uint bytes) {
  simulated::Thread& thread = *machine->thread;
  if ((size_t)from % 16 != 0 || thread.copy_count == 256) __builtin_trap();
  *to = uint4(~0u);
  thread.copies[thread.copy_count++] = {to, from, bytes, thread.batches};
}

void commit_async() { ++machine->thread->batches; }

template <int kLeft>
void wait_async() {
  simulated::Thread& thread = *machine->thread;
  uint kept = 0;
  for (uint i = 0; i < thread.copy_count; ++i) {
    const simulated::Copy copy = thread.copies[i];
    if (copy.batch + kLeft >= thread.batches) {
      thread.copies[kept++] = copy;
    } else {
      *(uint4*)copy.to = copy.bytes > 0 ? *(const uint4*)copy.from : uint4(0);
    }
  }
  thread.copy_count = kept;
}

// Lanes 8 * i to 8 * i + 7 name the rows of matrix i.
uint4 load_matrices(const uint4* row, bool is_transposed) {
  const uint* rows = machine->gather(&row->x, 4);
  const uint group = SIMULATED_LANE / 4, member = SIMULATED_LANE % 4;
  uint words[4];
  for (uint i = 0; i < 4; ++i) {
    const auto element = [&](uint at) {
      return rows[8 * (8 * i + at) + group / 2] >> 16 * (group % 2) & 0xffff;
    };
    words[i] = is_transposed ? element(2 * member) | element(2 * member + 1) << 16
                             : rows[8 * (8 * i + group) + member];
  }
  return vload4(0, words);
}

uint4 load_fragment(const uint4* row) { return load_matrices(row, false); }
uint4 load_fragment_transposed(const uint4* row) { return load_matrices(row, true); }

float dot_float16(uint a, uint b) {
  return from_float16(a) * from_float16(b) + from_float16(a >> 16) * from_float16(b >> 16);
}

float masked_product(uint a, uint b, uint mask) {
  return reinterpreted<float>(a & mask) * reinterpreted<float>(b & mask);
}
float dot_bfloat16(uint a, uint b) {
  return masked_product(a, b, ~0u << 16) + masked_product(a << 16, b << 16, ~0u);
}
float dot_tf32(uint a, uint b) { return masked_product(a, b, ~0u << 13); }

int dot_int8(uint a, uint b) {
  int sum = 0;
  for (int shift = 0; shift < 32; shift += 8) sum += (char)(a >> shift) * (char)(b >> shift);
  return sum;
}

// Four lanes hold a row of `a`, or a column of `b`, a word each in each half of the sum.
template <class T>
void multiply_by(T (*dot)(uint, uint), Vector<T>& c, uint4 a, uint b0, uint b1) {
  const uint own[] = {a.x, a.y, a.z, a.w, b0, b1};
  const uint* all = machine->gather(own, 6);
  for (uint i = 0; i < 4; ++i) {
    const uint row = SIMULATED_LANE / 4, column = SIMULATED_LANE % 4 * 2 + i % 2;
    for (uint k = 0; k < 8; ++k) {
      (&c.x)[i] += dot(all[8 * (4 * row + k % 4) + i / 2 + k / 4 * 2],
                       all[8 * (4 * column + k % 4) + 4 + k / 4]);
    }
  }
}

void mma_float16(float4& c, uint4 a, uint b0, uint b1) { multiply_by(dot_float16, c, a, b0, b1); }
void mma_bfloat16(float4& c, uint4 a, uint b0, uint b1) { multiply_by(dot_bfloat16, c, a, b0, b1); }
void mma_tf32(float4& c, uint4 a, uint b0, uint b1) { multiply_by(dot_tf32, c, a, b0, b1); }
void mma_int8(int4& c, uint4 a, uint b0, uint b1) { multiply_by(dot_int8, c, a, b0, b1); }

void mma_float16_16x8(float4& c, uint a0, uint a1, uint b) {
  mma_float16(c, uint4(a0, a1, 0, 0), b, 0);
}

void mma_int8_8x16(int& c0, int& c1, uint a, uint b) {
  int4 c(c0, c1, 0, 0);
  mma_int8(c, uint4(a, 0, 0, 0), b, 0);
  c0 = c.x, c1 = c.y;
}
