#include "quantize/judge.h"

#include "quantize/encoding.h"

namespace plait::quantize {
namespace {

Sample encoded_for(const Session& session, const Graph& float_graph, Sample sample) {
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    Tensor real = float_graph.tensors[float_graph.inputs[i]];
    if (!session.input(i).is_quantized() || real.is_quantized()) continue;
    real.constant = sample.inputs[i].data;
    sample.inputs[i].data = encoded(decoded(real), session.input(i)).constant;
  }
  return sample;
}

void expect_no_nan(std::span<const float> values, const Tensor& output, const Sample& sample) {
  const auto found = std::ranges::find_if(values, [](float value) { return std::isnan(value); });
  if (found == values.end()) return;
  fail(ErrorCode::invalid_argument,
       "the sample '{}': the float model itself gives NaN in '{}' at {}, so no error can be "
       "measured; give samples that suit the model",
       sample.name, output.name, position_of(found - values.begin(), output.shape));
}

class Racer {
 public:
  Racer(const Model& model, const Graph& float_graph, const Sample& sample, const Options& options)
      : trial_(model, options), sample_(encoded_for(trial_.session(), float_graph, sample)) {}

  // Its first run warms the caches, and is not timed.
  void take_turn() {
    constexpr int kMostRuns = 40;
    constexpr std::chrono::milliseconds kTurn{50};
    trial_.run(sample_);
    const Clock::time_point end = Clock::now() + kTurn;
    for (int run = 0; run == 0 || (run < kMostRuns && Clock::now() < end); ++run) {
      const Clock::time_point start = Clock::now();
      trial_.run(sample_);
      times_.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
  }

  double median_ms() {
    std::ranges::sort(times_);
    return times_[times_.size() / 2];
  }

 private:
  Trial trial_;
  Sample sample_;
  std::vector<double> times_;
};

}  // namespace

void RelativeError::add(std::span<const float> expected, std::span<const float> actual) {
  for (size_t i = 0; i < expected.size(); ++i) {
    const double exact = expected[i];
    const double difference = actual[i] - exact;
    if (std::isfinite(difference)) {
      noise_ += difference * difference;
      signal_ += exact * exact;
    } else if (actual[i] != exact && !(std::isnan(actual[i]) && std::isnan(exact))) {
      noise_ = INFINITY;
    }
  }
}

void RelativeError::add_exact(std::span<const float> expected, std::span<const float> actual) {
  for (size_t i = 0; i < expected.size(); ++i) noise_ += expected[i] != actual[i] ? 1 : 0;
  signal_ += static_cast<double>(expected.size());
  is_share_ = true;
}

double RelativeError::value() const {
  if (noise_ == 0 || std::isinf(noise_)) return noise_;
  if (signal_ == 0) return 1;
  return is_share_ ? noise_ / signal_ : std::sqrt(noise_ / signal_);
}

Judge::Judge(const Model& float_model, const Options& options)
    : graph_(float_model.main()), options_(options), reference_(float_model, options) {}

double Judge::error_of(const Model& quantized, const Samples& samples, const Progress& progress) {
  Trial trial(quantized, options_);
  reference_.reset_variables();
  std::vector<RelativeError> errors(graph_.outputs.size());
  const auto compare = [&](const Sample& sample) {
    reference_.run(sample);
    const Sample fed = encoded_for(trial.session(), graph_, sample);
    trial.run(fed);
    for (size_t i = 0; i < errors.size(); ++i) {
      const Tensor& output = reference_.session().output(i);
      const std::vector<float> expected = reference_.real_output(i);
      expect_no_nan(expected, output, sample);
      const std::vector<float> actual = trial.real_output(i);
      const bool is_real = is_float(output.dtype) || output.is_quantized();
      is_real ? errors[i].add(expected, actual) : errors[i].add_exact(expected, actual);
    }
  };
  for_each_sample(graph_, samples, progress, "measuring the error", compare);
  double worst = 0;
  for (const RelativeError& error : errors) worst = std::max(worst, error.value());
  return worst;
}

// They take turns, so that a busy moment of the machine falls on both.
std::pair<double, double> race(const Model& first, const Model& second, const Graph& float_graph,
                               const Sample& sample, const Options& options) {
  constexpr int kTurns = 5;
  Racer a(first, float_graph, sample, options);
  Racer b(second, float_graph, sample, options);
  for (int turn = 0; turn < kTurns; ++turn) {
    a.take_turn();
    b.take_turn();
  }
  return {a.median_ms(), b.median_ms()};
}

}  // namespace plait::quantize
