#include "report/comparison/baseline.h"

#include "report/comparison/tap.h"
#include "runtime/session.h"

namespace plait {
namespace {

class NudgedRun final : public Tap {
 public:
  NudgedRun(const Program& program, Nudge& nudge) : Tap(program.backends()), nudge_(nudge) {}

 private:
  void written(const PlannedStep& step, TensorId output) override {
    replace(step, output, nudge_(read(step, output)));
  }

  Nudge& nudge_;
};

std::vector<Tensor> input_arrays(const std::shared_ptr<const Program>& program,
                                 const Experiment& experiment) {
  Session session(program);
  session.select_signature(experiment.signature);
  std::vector<Tensor> inputs;
  for (const Argument& argument : experiment.inputs) {
    Tensor& input = inputs.emplace_back(session.input(inputs.size()));
    input.shape = argument.shape;
    input.constant = SharedBytes::copy_of(argument.data, input.bytes());
  }
  return inputs;
}

}  // namespace

std::vector<Tensor> outputs_of(const std::shared_ptr<const Program>& program,
                               const Experiment& experiment, Observer* observer) {
  Session session(program);
  session.select_signature(experiment.signature);
  for (size_t i = 0; i < experiment.inputs.size(); ++i) {
    session.resize_input(i, experiment.inputs[i].shape);
    session.bind_input(i, experiment.inputs[i].data, session.input(i).bytes());
  }
  for (int64_t i = 0; i < experiment.invokes; ++i) session.run(observer);
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < session.output_count(); ++i) {
    Tensor& output = outputs.emplace_back(session.output(i));
    output.constant = SharedBytes::copy_of(session.output_bytes(i).data(), output.bytes());
  }
  return outputs;
}

Baseline::Baseline(const Model& model, int64_t loop_limit, const Experiment& experiment)
    : experiment_(experiment) {
  with_context([] { return "on reference, without rewrites"; },
               [&] {
                 program_ = compile(model, {.threads = 1,
                                            .backends = {"reference"},
                                            .optimize = false,
                                            .cache_folder = "",
                                            .loop_limit = loop_limit});
                 expected_ = outputs_of(program_, experiment);
               });
}

Judgement Baseline::judge_strictly(size_t output, const Tensor& actual) const {
  return Judgement::of(deviation(actual, expected_[output]),
                       tolerance_for(actual.dtype, experiment_.tolerance));
}

Judgement Baseline::judge(size_t output, const Tensor& actual) {
  Judgement strict = judge_strictly(output, actual);
  if (strict.finding == Finding::good) return strict;
  try {
    for (auto trial = static_cast<int>(nudged_.size()); trial < Nudge::kTrials; ++trial) {
      nudged_.push_back(nudged_outputs(trial));
    }
  } catch (const Error& error) {
    strict.excuse_because(format("rounding alone can make the run fail: {}", error.what()));
    return strict;
  }
  const double allowance =
      allowance_by_nudging(expected_[output], [&](int trial) { return nudged_[trial][output]; });
  return Judgement::of(strict.deviation, std::max(strict.allowed, allowance));
}

std::vector<Tensor> Baseline::nudged_outputs(int trial) const {
  // Gentler than for one layer, since a deep network magnifies it. It is still many roundings.
  Nudge nudge(trial, experiment_.tolerance / 16);
  Experiment nudged = experiment_;
  std::vector<Tensor> inputs = input_arrays(program_, experiment_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = nudge(inputs[i]);
    nudged.inputs[i].data = inputs[i].constant.data();
  }
  NudgedRun run(*program_, nudge);
  return outputs_of(program_, nudged, &run);
}

}  // namespace plait
