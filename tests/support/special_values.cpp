#include "support/special_values.h"

#include <cmath>
#include <limits>

#include "support/random.h"

namespace plait::test {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

// Runtimes differ on whether padding times a NaN weight is NaN, so filters stay as they are.
bool may_spoil(const Net& net, TensorId input) {
  return net[input].dtype == DType::f32 && net[input].elements() > 0 && !net.is_filter(input);
}

Net with_floats_changed(const Net& net, FunctionRef<void(const Shape&, Values&)> change) {
  return net.with_inputs([&](TensorId id) {
    if (!may_spoil(net, id)) return net[id];
    Values values = values_of(net[id]);
    change(net[id].shape, values);
    return array(net[id].shape, values);
  });
}

// The seed alone chooses the places, and which of them get the negative of `value`.
Net with_spots(const Net& net, uint64_t seed, int most_spots, double value) {
  Random random(seed);
  return with_floats_changed(net, [&](const Shape& /*shape*/, Values& values) {
    for (int64_t left = random.between(1, most_spots); left > 0; --left) {
      const int64_t place = random.between(0, std::ssize(values) - 1);
      values[place] = random.percent(50) ? value : -value;
    }
  });
}

Net with_flat_rows(const Net& net) {
  return with_floats_changed(net, [](const Shape& shape, Values& values) {
    const size_t length = shape.empty() ? 1 : shape.back();
    for (size_t i = 0; i < values.size(); ++i) values[i] = values[i - i % length];
  });
}

}  // namespace

SpoiltNet::SpoiltNet(std::string name, Net net) : name_(std::move(name)), net_(std::move(net)) {
  for (const TensorId id : net_.outputs()) {
    tolerances_.emplace_back(net_[id].elements(), net_.tolerance(id));
  }
}

std::vector<SpoiltNet> SpoiltNet::variants_of(const Net& clean, uint64_t seed) {
  const auto spotted = [&](const char* name, int most_spots, double value) {
    SpoiltNet variant(name, with_spots(clean, seed, most_spots, value));
    // Whether a sum near float32's limit overflows depends on its order.
    if (std::isfinite(value) && value > 1e30 && clean.operation_count() > 1) {
      variant.judge_bystanders_only();
    }
    variant.hold_bystanders_to(clean, with_spots(clean, seed, most_spots, kNotANumber));
    return variant;
  };
  return {spotted("NaN", 3, kNotANumber),
          spotted("infinities", 3, std::numeric_limits<double>::infinity()),
          spotted("1e9", 3, 1e9),
          spotted("the largest float", 1, std::numeric_limits<float>::max()),
          {"flat rows", with_flat_rows(clean)}};
}

void SpoiltNet::judge_bystanders_only() {
  for (Values& tolerances : tolerances_) std::ranges::fill(tolerances, kNotANumber);
}

void SpoiltNet::hold_bystanders_to(const Net& clean, const Net& tainted) {
  for (size_t output = 0; output < tolerances_.size(); ++output) {
    const TensorId id = net_.outputs()[output];
    const Values usual = values_of(clean[id]);
    const Values with_nan = values_of(tainted[id]);
    const Values own = values_of(net_[id]);
    for (size_t i = 0; i < usual.size(); ++i) {
      if (own[i] == usual[i] && with_nan[i] == usual[i])
        tolerances_[output][i] = clean.tolerance(id);
    }
  }
}

std::string SpoiltNet::faults_in(const std::vector<Tensor>& results) const {
  std::string text;
  for (size_t output = 0; output < results.size(); ++output) {
    const Tensor& expected = net_[net_.outputs()[output]];
    const std::string wrong = difference(results[output], expected, tolerances_[output]);
    if (!wrong.empty())
      text += format("with {}, output {} ({}): {}\n", name_, output, expected.name, wrong);
  }
  return text;
}

std::optional<Net> resized(const Net& net, uint64_t seed, int64_t length) {
  if (net.inputs().empty() || net[net.inputs()[0]].rank() == 0) return std::nullopt;
  const Shape& first = net[net.inputs()[0]].shape;
  const auto axis = static_cast<size_t>(Random(seed).between(0, std::ssize(first) - 1));
  const auto with_length = [&](TensorId id) {
    Tensor value = net[id];
    if (value.rank() != first.size() || value.shape[axis] != first[axis]) return value;
    if (net.is_filter(id) || value.quantization.per_channel() || value.elements() == 0)
      return value;
    const Values values = values_of(value);
    value.shape[axis] = length;
    return generate(value.shape, encoding_of(value),
                    [&](int64_t i) { return values[(i + length) % values.size()]; });
  };
  try {
    return net.with_inputs(with_length);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace plait::test
