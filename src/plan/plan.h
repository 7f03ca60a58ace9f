// A Plan: a graph made ready to run at one set of shapes. Immutable, and shared between Sessions.
#pragma once

#include "plan/diversions.h"
#include "plan/headroom.h"
#include "schedule/domains.h"

namespace plait {

// A memory space: the host's, or that of a back end which has its own.
enum class SpaceId : uint8_t { host };

inline SpaceId space_of(const Backends& backends, BackendId backend) {
  return backends[backend]->info().has_own_memory ? SpaceId(index_of(backend) + 1) : SpaceId::host;
}
inline BackendId owner_of(SpaceId space) { return BackendId(index_of(space) - 1); }

// What a tensor needs wherever it lies.
struct Storage {
  Domain domain;
  SpaceId space = SpaceId::host;
  size_t bytes = 0;
  TensorId original = kAbsent;  // if it is a copy in another domain than the plain one
};

// A tensor lies at `offset` within the storage of `root`, which is often the tensor itself. A root
// is a constant, an input or output of the graph, or a block of an arena.
struct Location {
  TensorId root = kAbsent;  // kAbsent: fused away, or unused
  size_t offset = 0;
  size_t pitch = 0;
  std::optional<size_t> arena_offset;  // of the root
  SpaceId space = SpaceId::host;
  // For an input or output that nothing touches but a transfer to or from this space. A run may
  // then have it in that space, and the transfer becomes a copy within the device.
  SpaceId far_end = SpaceId::host;
};

struct PlannedStep {
  std::unique_ptr<Step> step;
  BackendId backend;
  SpaceId scratch_space = SpaceId::host;
  size_t partition = 0;  // the steps of one are adjacent
  size_t scratch_offset = 0;
  size_t scratch_capacity = 0;
  size_t thread_scratch_offset = 0;
  size_t thread_scratch_pitch = 0;

  const StepInfo& info() const { return step->info; }
  // The core's own step, on the queue of `backend`.
  bool is_transfer() const { return info().operations.empty(); }
};

// Steps of one back end that follow each other with no fork or join, and are dispatched as one.
// One without steps stands between two rounds (see step_order.h).
struct Strand {
  std::vector<size_t> steps;
  BackendId lane;
  std::vector<size_t> successors;
  size_t predecessors = 0;
  // The longest path from its start to the end, in rough cycles; the utmost for a mere transfer
  // that another lane waits for.
  int64_t urgency = 0;
  // Whether a successor is on another lane, and so must wait for this one's transfers.
  bool hands_over = false;
};

struct Plan {
  // Lowered: it has a tensor for each copy that a transfer makes. Steps may point into it.
  std::unique_ptr<const Graph> graph;
  std::vector<PlannedStep> steps;
  std::vector<Diversion> diversions;
  bool is_open = false;                  // see open_plan.h
  bool has_device_edges = false;         // whether any Location has a `far_end`
  Executor executor = Executor::linear;  // the memory plan is safe under this one alone
  std::vector<Strand> strands;           // none for the linear executor
  IdVector<TensorId, Storage> storage;
  IdVector<TensorId, Location> locations;
  IdVector<SpaceId, size_t> arenas;  // their sizes

  size_t arena_bytes = 0;  // of all arenas
  // The most bytes alive at any one step, scratch included: no planner could use fewer.
  size_t arena_lower_bound = 0;

  size_t room_for(size_t bytes) const { return is_open ? with_headroom(bytes) : bytes; }
  size_t transfers() const { return std::ranges::count_if(steps, &PlannedStep::is_transfer); }
};

}  // namespace plait
