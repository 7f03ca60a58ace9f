// The drivers for operations that are strided copies.

#include "backends/cpu/drivers/copier.h"
#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {

std::unique_ptr<Step> strided_copies(const Job& job) {
  const std::vector<StridedCopy> copies = copies_of(job.graph, job.operation());
  std::vector<Copier> copiers;
  copiers.reserve(copies.size());
  for (const StridedCopy& copy : copies) copiers.emplace_back(copy, job);
  StepInfo info = job.info("strided copy");
  info.pieces = pieces_of(job.graph, job.operation());
  return make_step(std::move(info), [copiers = std::move(copiers)](const Frame& frame, Crew& crew) {
    for (const Copier& copier : copiers) copier.run(frame, crew);
  });
}

std::unique_ptr<Step> drive(const UpdateSlice& /*update*/, const Job& job) {
  const Node node = job.node();
  const Copier whole(StridedCopy::whole(node), job);
  std::optional<Copier> block;
  if (node.input(1).elements() > 0) block.emplace(UpdateSlice::update(node), job);
  StepInfo info = job.info("update slice");
  info.overwritable = {node.input_id()};
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    const int64_t offset = UpdateSlice::offset(node, frame.data(node.input_id(2)));
    whole.run(frame, crew);
    if (block) block->run(frame, crew, offset);
  });
}

}  // namespace plait::cpu
