#include "quantize/recorder.h"

#include "quantize/float_model.h"
#include "quantize/trial.h"

namespace plait::quantize {

Recorder::Recorder(const Model& model, const Options& options)
    : probe_(std::make_unique<Probe>(float_model(model), options)) {}

Recorder::~Recorder() = default;

Ranges Recorder::record(const Sample& sample) {
  check_sample(probe_->graph(), sample);
  probe_->run(sample);
  Ranges ranges;
  for (const TensorId id : probe_->activations()) {
    ranges.push_back(range_of_values(probe_->values(id)));
  }
  return ranges;
}

Ranges merged(std::span<const Ranges> runs, double outliers) {
  if (runs.empty()) return {};
  for (const Ranges& run : runs) {
    if (run.size() != runs[0].size()) {
      fail(ErrorCode::invalid_argument, "the runs were not all recorded on one model");
    }
  }
  const auto left_out = static_cast<size_t>(std::clamp(outliers, 0.0, 0.5) * (runs.size() - 1));
  Ranges ranges(runs[0].size());
  Ranges column(runs.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    std::ranges::transform(runs, column.begin(), [&](const Ranges& run) { return run[i]; });
    std::ranges::nth_element(column, column.begin() + left_out, std::less{}, &Range::min);
    ranges[i].min = column[left_out].min;
    std::ranges::nth_element(column, column.begin() + left_out, std::greater{}, &Range::max);
    ranges[i].max = column[left_out].max;
  }
  return ranges;
}

}  // namespace plait::quantize
