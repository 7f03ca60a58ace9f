// The line between a simulated kernel and the machine that runs it. It includes nothing, so that
// kernels compile quickly.
#pragma once

namespace simulated {

struct Index {
  unsigned x;
};

// An asynchronous copy of 16 bytes, of which `bytes` are read.
struct Copy {
  void* to;
  const void* from;
  unsigned bytes;
  unsigned batch;
};

// The thread that is running.
struct Thread {
  Index index;
  Index block;
  unsigned char* pool;
  bool has_waited;  // for the launches before
  unsigned batches;
  unsigned copy_count;
  Copy copies[256];  // NOLINT(modernize-avoid-c-arrays)
};

enum class Scope : unsigned char { warp, block, cluster };

struct Machine {
  Thread* thread;
  // Until `threads` have come to the barrier of that number. With 0, all that are still alive.
  void (*wait)(Scope scope, unsigned number, unsigned threads);
  // Each lane gives up to 8 words, and gets those of all, 8 apart.
  const unsigned* (*gather)(const unsigned* own, unsigned count);
  unsigned char* (*pool_of)(unsigned rank);
};

// What a compiled program exports for each of its kernels.
struct Entry {
  void (*run)(const Machine* machine, void** arguments);
  unsigned cluster;
  unsigned argument_count;
  const unsigned* argument_bytes;
};

}  // namespace simulated
