#include "input/normalization.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/printable.h"

namespace plait::cli {
namespace {

struct NormalizationChoice {
  std::string_view name;
  std::string_view purpose;
  Normalization normalization;
};

std::vector<NormalizationChoice> all_normalization_choices() {
  return {{"imagenet",
           "ImageNet's mean and std, for most models from PyTorch",
           {{123.675, 116.28, 103.53}, {58.395, 57.12, 57.375}}},
          {"unit", "0 to 1", {{0}, {255}}},
          {"signed", "-1 to 1, for many models from TensorFlow", {{127.5}, {127.5}}},
          {"none", "0 to 255, for a model that scales the pixels itself", {{0}, {1}}}};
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
  for (const NormalizationChoice& choice : all_normalization_choices()) {
    if (choice.name == name) return choice.normalization;
    names.push_back(choice.name);
  }
  fail(ErrorCode::invalid_argument, "expected one of {}; got '{}'", join(names), name);
}

void ask_for_normalization(const std::string& reason) {
  std::string lines = printable(reason) + "; give one of these:";
  for (const NormalizationChoice& choice : all_normalization_choices()) {
    lines += format("\n  --normalize {:<8}  {}", choice.name, choice.purpose);
  }
  throw Error(ErrorCode::invalid_argument,
              lines + "\n  --mean M --std S      any other, as (pixel - M) / S");
}

}  // namespace plait::cli
