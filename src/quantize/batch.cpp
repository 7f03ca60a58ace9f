#include "quantize/batch.h"

#include "quantize/judge.h"

namespace plait::quantize {
namespace {

struct RealArray {
  Shape shape;
  std::vector<float> values;
};

std::optional<std::vector<RealArray>> outputs_if_it_runs(Trial& trial, const Sample& sample) {
  trial.reset_variables();
  try {
    trial.run(sample);
  } catch (const Error&) {
    return std::nullopt;
  }
  std::vector<RealArray> outputs;
  for (size_t i = 0; i < trial.session().output_count(); ++i) {
    outputs.push_back({trial.session().output(i).shape, trial.real_output(i)});
  }
  return outputs;
}

// An output may have its batch on any axis, or on none if it is the same for all.
bool is_slice_of(const RealArray& whole, const RealArray& part, size_t index, size_t count) {
  constexpr double kMostRounding = 1e-3;
  const bool is_shared = whole.values.size() == part.values.size();
  if (!is_shared && whole.values.size() != count * part.values.size()) return false;
  const auto axis = std::ranges::mismatch(part.shape, whole.shape).in1 - part.shape.begin();
  const auto run = static_cast<size_t>(product(part.shape, axis));
  RelativeError error;
  for (size_t first = 0; first < part.values.size(); first += run) {
    error.add(std::span(whole.values).subspan(is_shared ? first : first * count + index * run, run),
              std::span(part.values).subspan(first, run));
  }
  return error.value() <= kMostRounding;
}

}  // namespace

bool is_batch_of(const Model& model, const Sample& whole, std::span<const Sample> parts) {
  Trial trial(model, {});
  const auto together = outputs_if_it_runs(trial, whole);
  for (size_t index = 0; index < parts.size(); ++index) {
    const auto alone = outputs_if_it_runs(trial, parts[index]);
    if (!alone) return false;
    for (size_t i = 0; together && i < together->size(); ++i) {
      if (!is_slice_of((*together)[i], (*alone)[i], index, parts.size())) return false;
    }
  }
  return true;
}

}  // namespace plait::quantize
