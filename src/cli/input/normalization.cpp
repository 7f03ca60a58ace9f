#include "input/normalization.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/printable.h"
#include "frames/encoding.h"

namespace plait::cli {
namespace {

struct NormalizationChoice {
  std::string_view name;
  std::string_view purpose;
  plait_normalize normalize;
};

constexpr std::array<NormalizationChoice, 4> kNormalizationChoices{
    {{"imagenet", "ImageNet's mean and std, for most models from PyTorch",
      PLAIT_NORMALIZE_IMAGENET},
     {"unit", "0 to 1", PLAIT_NORMALIZE_UNIT},
     {"signed", "-1 to 1, for many models from TensorFlow", PLAIT_NORMALIZE_SIGNED},
     {"none", "0 to 255, for a model that scales the pixels itself", PLAIT_NORMALIZE_NONE}}};

// One value, if the colours share it.
std::vector<double> fewest_values(const std::array<double, 3>& values) {
  const bool are_equal = std::ranges::count(values, values[0]) == std::ssize(values);
  return {values.begin(), are_equal ? values.begin() + 1 : values.end()};
}

}  // namespace

bool Normalization::suits(size_t channels) const {
  const auto is_sound = [&](const std::vector<double>& values) {
    return (values.size() <= 1 || values.size() == channels) &&
           std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  return is_sound(mean) && is_sound(deviation) && std::ranges::count(deviation, 0.0) == 0;
}

std::string to_string(const Normalization& normalization) {
  const auto listed = [](const std::vector<double>& values, const char* otherwise) -> std::string {
    return values.empty() ? otherwise : join(std::vector<float>(values.begin(), values.end()), ",");
  };
  return format("(pixel - {}) / {}{}", listed(normalization.mean, "0"),
                listed(normalization.deviation, "1"), normalization.is_bgr ? ", as BGR" : "");
}

Normalization named_normalization(std::string_view name) {
  std::vector<std::string_view> names;
  for (const NormalizationChoice& choice : kNormalizationChoices) {
    const auto [mean, deviation] = frames::statistics_of(choice.normalize);
    if (choice.name == name) return {fewest_values(mean), fewest_values(deviation)};
    names.push_back(choice.name);
  }
  fail(ErrorCode::invalid_argument, "expected one of {}; got '{}'", join(names), name);
}

void ask_for_normalization(const std::string& reason) {
  std::string lines = printable(reason) + "; give one of these:";
  for (const NormalizationChoice& choice : kNormalizationChoices) {
    lines += format("\n  --normalize {:<8}  {}", choice.name, choice.purpose);
  }
  throw Error(ErrorCode::invalid_argument,
              lines + "\n  --mean M --std S      any other, as (pixel - M) / S");
}

}  // namespace plait::cli
