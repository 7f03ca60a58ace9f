#include "threads.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace simulated {
namespace {

constexpr unsigned kWarp = 32;
constexpr size_t kStackBytes = 64 << 10;
constexpr size_t kGuardBytes = 256;
constexpr unsigned char kPoison = 0xff;

// Unlike swapcontext, the compiler's own jumps make no system call.
using Place = std::array<void*, 5>;

[[gnu::noinline]] void jump_to(Place& place) { __builtin_longjmp(place.data(), 1); }
void leave_for(Place& from, Place& to) {
  if (__builtin_setjmp(from.data()) == 0) jump_to(to);
}
// Through a pointer, so that callers assume nothing of what has happened by the time it returns.
void (*volatile const switch_between)(Place& from, Place& to) = leave_for;

struct Fiber {
  Thread thread{};
  Place place{};
  unsigned turn = 0;  // of its warp's two exchanges
  std::vector<char> stack = std::vector<char>(kStackBytes);
};

struct Warp {
  std::vector<Fiber*> waiting;
  std::array<std::array<unsigned, size_t{8} * kWarp>, 2> exchanges{};
};

struct Block {
  std::vector<unsigned char> pool;
  std::vector<Warp> warps;
  std::array<std::vector<Fiber*>, 16> waiting;
  unsigned alive = 0;
  bool has_waited = false;
};

class Cluster {
 public:
  bool run(const Entry& entry, const Grid& grid, unsigned first_block, void** arguments);

  void wait(Scope scope, unsigned number, unsigned threads);
  const unsigned* gather(const unsigned* own, unsigned count);
  unsigned char* pool_of(unsigned rank) { return blocks_.at(rank).pool.data(); }
  [[noreturn]] void serve();

 private:
  Block& block() { return blocks_[running_->thread.block.x % blocks_.size()]; }
  Warp& warp() { return block().warps[running_->thread.index.x / kWarp]; }
  Fiber& fiber(size_t index);
  void release(std::vector<Fiber*>& waiting, size_t needed);

  const Entry* entry_ = nullptr;
  void** arguments_ = nullptr;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Block> blocks_;
  std::vector<Fiber*> waiting_;
  std::vector<Fiber*> ready_;  // the last goes first
  size_t threads_ = 0;
  Fiber* running_ = nullptr;
  Place scheduler_{};
};

// Never destroyed, since its fibers never end.
Cluster& cluster = *new Cluster;
Machine machine{
    nullptr,
    [](Scope scope, unsigned number, unsigned threads) { cluster.wait(scope, number, threads); },
    [](const unsigned* own, unsigned count) { return cluster.gather(own, count); },
    [](unsigned rank) { return cluster.pool_of(rank); }};

void Cluster::serve() {
  for (;;) {
    switch_between(running_->place, scheduler_);
    entry_->run(&machine, arguments_);
    block().has_waited |= running_->thread.has_waited;
    release(block().waiting[0], --block().alive);
  }
}

Fiber& Cluster::fiber(size_t index) {
  if (index < fibers_.size()) return *fibers_[index];
  running_ = fibers_.emplace_back(std::make_unique<Fiber>()).get();
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {.ss_sp = running_->stack.data(), .ss_size = kStackBytes};
  makecontext(
      &context, [] { cluster.serve(); }, 0);
  if (__builtin_setjmp(scheduler_.data()) == 0) setcontext(&context);
  return *fibers_.back();
}

void Cluster::release(std::vector<Fiber*>& waiting, size_t needed) {
  if (waiting.size() < needed) return;
  ready_.insert(ready_.end(), waiting.begin(), waiting.end());
  waiting.clear();
}

void Cluster::wait(Scope scope, unsigned number, unsigned threads) {
  std::vector<Fiber*>& waiting = scope == Scope::warp    ? warp().waiting
                                 : scope == Scope::block ? block().waiting.at(number)
                                                         : waiting_;
  waiting.push_back(running_);
  release(waiting, threads > 0 ? threads : scope == Scope::block ? block().alive : threads_);
  switch_between(running_->place, scheduler_);
}

const unsigned* Cluster::gather(const unsigned* own, unsigned count) {
  unsigned* all = warp().exchanges[running_->turn++ % 2].data();
  std::copy_n(own, count, all + size_t{8} * (running_->thread.index.x % kWarp));
  wait(Scope::warp, 0, kWarp);
  return all;
}

bool Cluster::run(const Entry& entry, const Grid& grid, unsigned first_block, void** arguments) {
  entry_ = &entry;
  arguments_ = arguments;
  threads_ = size_t{entry.cluster} * grid.threads;
  waiting_.clear();
  blocks_.assign(entry.cluster, {std::vector(grid.pool_bytes + kGuardBytes, kPoison),
                                 std::vector<Warp>(grid.threads / kWarp),
                                 {},
                                 grid.threads});
  for (size_t i = 0; i < threads_; ++i) {
    Fiber& each = *ready_.emplace_back(&fiber(i));
    const auto rank = static_cast<unsigned>(i / grid.threads);
    each.thread.index.x = i % grid.threads;
    each.thread.block.x = first_block + rank;
    each.thread.pool = pool_of(rank);
    each.thread.has_waited = false;
    each.thread.copy_count = each.turn = 0;
  }
  while (!ready_.empty()) {
    running_ = ready_.back();
    ready_.pop_back();
    machine.thread = &running_->thread;
    switch_between(scheduler_, running_->place);
  }
  return std::ranges::all_of(blocks_, [&](const Block& each) {
    if (each.alive > 0) fibers_.clear();
    return each.alive == 0 && (each.has_waited || !grid.must_wait) &&
           std::count(each.pool.end() - kGuardBytes, each.pool.end(), kPoison) == kGuardBytes;
  });
}

}  // namespace

bool run_launch(const Entry& entry, const Grid& grid, void** arguments) {
  if (grid.blocks % entry.cluster != 0 || grid.threads % kWarp != 0) return false;
  for (unsigned first = 0; first < grid.blocks; first += entry.cluster) {
    if (!cluster.run(entry, grid, first, arguments)) return false;
  }
  return true;
}

}  // namespace simulated
