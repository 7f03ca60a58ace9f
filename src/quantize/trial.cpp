#include "quantize/trial.h"

#include <cmath>

#include "quantize/encoding.h"
#include "quantize/float_model.h"

namespace plait::quantize {
namespace {

void check_array(const Tensor& input, const Array& array) {
  if (array.shape != input.shape || array.data.size() != input.bytes()) {
    fail(ErrorCode::invalid_argument,
         "it gives '{}' the shape {}, but the quantized model is for {}; pad or cut all samples "
         "to one shape",
         input.name, array.shape, input.shape);
  }
  if (!is_float(input.dtype)) return;
  with_type(input.dtype, [&]<class T>() {
    const std::span values(reinterpret_cast<const T*>(array.data.data()), input.elements());
    const auto is_finite = [](T value) { return std::isfinite(static_cast<double>(value)); };
    const auto found = std::ranges::find_if_not(values, is_finite);
    if (found == values.end()) return;
    fail(ErrorCode::invalid_argument, "it gives '{}' {} at {}; expected finite numbers", input.name,
         std::isnan(static_cast<double>(*found)) ? "NaN" : "an infinity",
         position_of(found - values.begin(), input.shape));
  });
}

// These models are run a few times and then dropped, so nothing of them is worth keeping.
std::shared_ptr<const Program> compile_briefly(const Model& model, Options options) {
  options.cache_folder = "";
  options.progress = {};
  return compile(model, options);
}

Model with_outputs(Model model, const std::vector<TensorId>& outputs) {
  model.main().outputs = outputs;
  model.signatures.clear();
  return model;
}

Options without_rewrites(Options options) {
  options.optimize = false;
  return options;
}

}  // namespace

void check_sample(const Graph& graph, const Sample& sample) {
  const auto check = [&] {
    if (sample.inputs.size() != graph.inputs.size()) {
      fail(ErrorCode::invalid_argument, "it has {} inputs; expected {}", sample.inputs.size(),
           graph.inputs.size());
    }
    for (size_t i = 0; i < sample.inputs.size(); ++i) {
      check_array(graph.tensors[graph.inputs[i]], sample.inputs[i]);
    }
  };
  with_context([&] { return format("the sample '{}'", sample.name); }, check);
}

void for_each_sample(const Graph& graph, const Samples& samples, const Progress& progress,
                     std::string_view title, FunctionRef<void(const Sample&)> visit) {
  for (size_t i = 0; i < samples.count; ++i) {
    const Sample sample = samples.read(i);
    check_sample(graph, sample);
    visit(sample);
    if (progress) progress(title, i + 1, samples.count);
  }
}

Trial::Trial(const Model& model, Options options)
    : session_(compile_briefly(model, std::move(options))) {}

void Trial::run(const Sample& sample) {
  for (size_t i = 0; i < sample.inputs.size(); ++i) {
    const auto& [shape, data] = sample.inputs[i];
    if (shape != session_.input(i).shape) session_.resize_input(i, shape);
    session_.bind_input(i, data.data(), data.size());
  }
  with_context([&] { return format("the sample '{}'", sample.name); }, [&] { session_.run(); });
}

std::vector<float> Trial::real_output(size_t index) const {
  Tensor output = session_.output(index);
  output.constant = {nullptr, session_.output_bytes(index)};
  return decoded(output);
}

Probe::Probe(const Model& model, Options options)
    : graph_(model.main()),
      activations_(activations_of(graph_)),
      positions_(graph_.tensors.size()),
      trial_(with_outputs(model, activations_), without_rewrites(std::move(options))) {
  for (size_t i = 0; i < activations_.size(); ++i) positions_[activations_[i]] = i;
}

std::span<const float> Probe::values(TensorId activation) const {
  const std::span bytes = trial_.session().output_bytes(positions_[activation]);
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

}  // namespace plait::quantize
