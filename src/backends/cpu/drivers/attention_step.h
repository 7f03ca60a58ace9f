// What the drivers of attention share.
#pragma once

#include "backends/cpu/drivers/attention.h"

namespace plait::cpu {

inline void scale_and_cap(const Kernels& kernels, float scale, float cap, std::span<float> scores) {
  const auto multiply = [&](float by) {
    kernels.scale_row(scores.data(), by, scores.data(), std::ssize(scores));
  };
  if (scale != 1) multiply(scale);
  if (cap <= 0) return;
  multiply(1 / cap);
  kernels.unary({UnaryKind::tanh, 0, limits_for({})}, scores.data(), scores.data(),
                std::ssize(scores));
  multiply(cap);
}

// `Work` is for one set of shapes.
template <class Work>
class AttentionStep final : public HostStep {
 public:
  AttentionStep(FusedAttention attention, const Job& job)
      : it_(std::move(attention)), graph_(job.graph), set_(job.set), threads_(job.context.threads) {
    info = {format("attention {}", graph_.tensors[it_.inputs[Attention::kKeys].tensor].dtype),
            it_.operations,
            {},
            {it_.output.tensor}};
    if (it_.rotary) info.inputs = graph_.operations[*it_.rotary].inputs;
    for (const StoredMatrices& input : std::span(it_.inputs).subspan(it_.rotary ? 1 : 0)) {
      if (input.tensor != kAbsent) info.inputs.push_back(input.tensor);
    }
    plan_work();
  }

  // A decoder's keys grow with every token.
  bool refit() override {
    if (!it_.lay_out(graph_)) return false;
    plan_work();
    return true;
  }

  void run(const Frame& frame, Crew& crew) const override { work_->run(frame, crew); }

 private:
  void plan_work() {
    work_.emplace(it_, graph_, set_, threads_);
    info.multiply_adds = it_.sizes.multiply_adds();
    info.scratch_bytes = work_->scratch_bytes();
    info.thread_scratch_bytes = work_->thread_scratch_bytes();
    info.scratch_threads = work_->is_parallel() ? threads_ : 1;
  }

  FusedAttention it_;
  const Graph& graph_;
  const InstructionSet& set_;
  int threads_;
  std::optional<Work> work_;
};

}  // namespace plait::cpu
