#include "backends/cpu/drivers/copier.h"

namespace plait::cpu {
namespace {

constexpr int64_t kTileBytes = 16 << 10;
constexpr int64_t kLongestUnit = 32;

CopyAxis take_last(CopyAxes& loops) {
  if (loops.empty()) return {};
  const CopyAxis last = loops.back();
  loops.pop_back();
  return last;
}

// Also turns the strides into bytes.
Plane take_plane(CopyAxes& loops, int64_t size) {
  for (CopyAxis& loop : loops) loop = {loop.length, loop.from * size, loop.to * size};
  Plane plane{.columns = take_last(loops), .unit = size};
  const int64_t run = plane.columns.length * size;
  if (plane.columns.from == size && plane.columns.to == size && run <= kLongestUnit) {
    plane = {.columns = take_last(loops), .unit = run};
  }
  // Every cache line is used up if one side reads in order and the other writes in order.
  const auto completes = [&](const CopyAxis& loop) {
    return plane.columns.to == plane.unit ? loop.from == plane.unit : loop.to == plane.unit;
  };
  CopyAxis* partner = std::find_if(loops.begin(), loops.end(), completes);
  if (partner != loops.end()) std::rotate(partner, partner + 1, loops.end());
  plane.rows = take_last(loops);
  return plane;
}

Plane tile_of(Plane plane) {
  const int64_t units = kTileBytes / plane.unit;
  const int64_t widest = plane.is_transposed() && plane.columns.from != 0
                             ? units / std::min<int64_t>(plane.rows.length, 64)
                             : units;
  plane.columns.length = std::min(plane.columns.length, widest);
  plane.rows.length = std::min(plane.rows.length, units / plane.columns.length);
  return plane;
}

// About one for each half cache line, or for each unit that moves alone.
int64_t cycles_to_copy(int64_t bytes, const Plane& plane) {
  const CopyAxis& columns = plane.columns;
  const bool runs = columns.to == plane.unit && (columns.from == plane.unit || columns.from == 0);
  return bytes / (runs ? 32 : plane.unit);
}

}  // namespace

Copier::Copier(const StridedCopy& copy, const Job& job)
    : input_(job.node().input_id(copy.input)),
      output_(job.node().output_id(copy.output)),
      size_(static_cast<int64_t>(size_of(job.node().output().dtype))),
      from_(copy.from * size_),
      to_(copy.to * size_),
      loops_(copy.axes),
      plane_(take_plane(loops_, size_)),
      tile_(tile_of(plane_)),
      kernel_(kernel_for(plane_)),
      split_(add_tile_loops(), cycles_to_copy(copy.elements() * size_, plane_),
             job.context.threads) {}

void Copier::run(const Frame& frame, Crew& crew, int64_t shift) const {
  const std::byte* from = frame.data(input_) + from_;
  std::byte* to = frame.data(output_) + to_ + shift * size_;
  if (to == from) return;  // the core has made the output the input itself
  split_.run(crew,
             [&](int64_t begin, int64_t end, int /*thread*/) { copy_tiles(to, from, begin, end); });
}

// Appends the loops over a plane's tiles. Returns how many tiles there are in all.
int64_t Copier::add_tile_loops() {
  for (const auto side : {&Plane::rows, &Plane::columns}) {
    const CopyAxis& tile = tile_.*side;
    loops_.push_back({divide_up((plane_.*side).length, tile.length), tile.from * tile.length,
                      tile.to * tile.length});
  }
  return StridedCopy{.axes = loops_}.elements();
}

void Copier::copy_tiles(std::byte* to, const std::byte* from, int64_t begin, int64_t end) const {
  const size_t count = loops_.size();
  std::array<int64_t, 2 * kMaxRank> turn{};
  for (int64_t rest = begin, i = std::ssize(loops_) - 1; rest > 0; rest /= loops_[i--].length) {
    turn[i] = rest % loops_[i].length;
  }
  Plane tile = tile_;
  for (int64_t index = begin; index < end; ++index) {
    int64_t source = 0;
    int64_t target = 0;
    for (size_t i = 0; i < count; ++i) {
      source += turn[i] * loops_[i].from;
      target += turn[i] * loops_[i].to;
    }
    tile.rows.length = extent(&Plane::rows, turn[count - 2]);
    tile.columns.length = extent(&Plane::columns, turn[count - 1]);
    kernel_(tile, to + target, from + source);
    for (size_t i = count; i-- > 0 && ++turn[i] == loops_[i].length;) turn[i] = 0;
  }
}

// The last tile of a side may be shorter.
int64_t Copier::extent(CopyAxis Plane::*side, int64_t tile) const {
  return std::min((tile_.*side).length, (plane_.*side).length - tile * (tile_.*side).length);
}

}  // namespace plait::cpu
