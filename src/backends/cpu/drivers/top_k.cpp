// The driver for TopK, whose rows the threads share.

#include "backends/cpu/drivers/drivers.h"
#include "backends/host/ranking.h"

namespace plait::cpu {

std::unique_ptr<Step> drive(const TopK& op, const Job& job) {
  constexpr int64_t kCyclesPerPick = 100;
  const Node node = job.node();
  const int64_t picks = node.output().elements();
  const Split split(picks / node.output().shape.back(),
                    node.input().elements() + kCyclesPerPick * picks, job.context.threads);
  StepInfo info = job.info("top k");
  job.give_thread_scratch(info, split, ranking_scratch_bytes(node));
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    const RankedRows rows{frame.data(node.input_id()), frame.data(node.output_id(0)),
                          frame.data(node.output_id(1))};
    split.run(crew, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t row = begin; row < end; ++row)
        rank_row(op, node, rows, row, frame.thread_scratch(thread));
    });
  });
}

}  // namespace plait::cpu
