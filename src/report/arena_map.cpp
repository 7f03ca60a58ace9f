#include "report/arena_map.h"

#include <map>

#include "schedule/domains.h"

namespace plait {
namespace {

class ArenaReader {
 public:
  ArenaReader(const Plan& plan, const Backends& backends, SpaceId space)
      : plan_(plan), backends_(backends), domains_(backends), space_(space) {
    for (size_t step = 0; step < plan.steps.size(); ++step) {
      for (const TensorId input : plan.steps[step].info().inputs) note_tensor(input, step);
      for (const TensorId output : plan.steps[step].info().outputs) note_tensor(output, step);
      if (plan.steps[step].scratch_space != space) continue;
      note_scratch(step);
      note_thread_scratch(step);
    }
  }

  std::vector<ArenaBlock> blocks() && { return std::move(blocks_); }

 private:
  // The block that `key` has in `places`, now also used by the step.
  template <class Key>
  ArenaBlock& use(std::map<Key, size_t>& places, Key key, size_t step) {
    const auto [place, is_new] = places.try_emplace(key, blocks_.size());
    ArenaBlock& block = is_new ? blocks_.emplace_back() : blocks_[place->second];
    if (is_new || block.steps.back() != step) block.steps.push_back(step);
    return block;
  }

  // A tensor is in the layout of the back end that writes it, unless that is downloading it.
  size_t stored_bytes(const Tensor& tensor, const PlannedStep& writer) const {
    const bool is_plain = writer.is_transfer()
                              ? writer.info().kernel == to_string(Direction::download)
                              : !domains_.of(writer.backend, tensor.rank());
    return is_plain ? tensor.bytes() : backends_[writer.backend]->stored_bytes(tensor);
  }

  void note_tensor(TensorId id, size_t step) {
    const Location& location = plan_.locations[id];
    if (!location.arena_offset || location.space != space_) return;
    ArenaBlock& block = use(roots_, location.root, step);
    if (block.tensors.empty()) {
      block.offset = *location.arena_offset;
      block.bytes = stored_bytes(plan_.graph->tensors[location.root], plan_.steps[step]);
    }
    if (!is_listed_[id]) block.tensors.push_back(id);
    is_listed_[id] = true;
  }

  void note_scratch(size_t step) {
    const PlannedStep& planned = plan_.steps[step];
    if (const size_t bytes = planned.info().scratch_bytes; bytes > 0) {
      blocks_.push_back({ArenaBlock::Kind::scratch, planned.scratch_offset, bytes, {step}});
    }
  }

  void note_thread_scratch(size_t step) {
    const PlannedStep& planned = plan_.steps[step];
    const StepInfo& info = planned.info();
    if (info.thread_scratch_bytes == 0) return;
    ArenaBlock& block = use(thread_scratch_, planned.backend, step);
    block.kind = ArenaBlock::Kind::thread_scratch;
    block.offset = planned.thread_scratch_offset;
    block.bytes = std::max({block.bytes, round_up(info.thread_scratch_bytes, kAlignment),
                            planned.thread_scratch_pitch * info.scratch_threads});
  }

  const Plan& plan_;
  const Backends& backends_;
  Domains domains_;
  SpaceId space_;
  std::vector<ArenaBlock> blocks_;
  IdVector<TensorId, bool> is_listed_{plan_.locations.size()};
  std::map<TensorId, size_t> roots_;
  std::map<BackendId, size_t> thread_scratch_;
};

}  // namespace

std::vector<ArenaMap> map_arenas(const Plan& plan, const Backends& backends) {
  std::vector<ArenaMap> maps;
  for (const SpaceId space : plan.arenas.ids()) {
    if (plan.arenas[space] == 0) continue;
    maps.push_back({space, plan.arenas[space], ArenaReader(plan, backends, space).blocks()});
  }
  return maps;
}

}  // namespace plait
