#include "input/calibration.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "command.h"
#include "graph/node.h"

namespace plait::cli {
namespace {

using Transform = tflite::ScoreCalibration::Transform;

double transformed_score(Transform transform, double score) {
  constexpr double kTiniest = 1e-16;  // as in MediaPipe: quantized scores do reach 0 and 1
  const auto log_of = [&](double x) { return std::log(std::max(x, kTiniest)); };
  switch (transform) {
    case Transform::log: return log_of(score);
    case Transform::inverse_logistic: return log_of(score) - log_of(1 - score);
    case Transform::identity: break;
  }
  return score;
}

}  // namespace

Calibration::Calibration(const tflite::ScoreCalibration& options, std::string_view text,
                         std::optional<int64_t> classes)
    : options_(options) {
  expect_supported(options.transform <= Transform::inverse_logistic,
                   "its transformation, {}, is unknown", static_cast<int>(options.transform));
  int64_t lines = 0;  // without the empty ones at the end
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = text.find('\n', start);
    sigmoids_.push_back(with_context([&] { return format("line {}", sigmoids_.size() + 1); },
                                     [&] { return parse_line(text.substr(start, end - start)); }));
    if (sigmoids_.back()) lines = std::ssize(sigmoids_);
  }
  expect(!classes || (lines <= *classes && *classes <= std::ssize(sigmoids_)),
         "it has {} lines for {} classes", lines, classes.value_or(0));
}

std::optional<Calibration::Sigmoid> Calibration::parse_line(std::string_view line) {
  std::vector<float> numbers;
  for (const std::string_view cell : split(line, ",")) {
    numbers.push_back(static_cast<float>(parse_number(cell)));
  }
  if (numbers.empty()) return std::nullopt;
  expect((numbers.size() == 3 || numbers.size() == 4) && numbers[0] >= 0,
         "expected a scale that is not negative, a slope, an offset and maybe a least score");
  return Sigmoid{numbers[0], numbers[1], numbers[2],
                 numbers.size() == 4 ? std::optional(numbers[3]) : std::nullopt};
}

double Calibration::apply(int64_t class_index, double score) const {
  expect(class_index >= 0 && class_index < std::ssize(sigmoids_),
         "the score calibration in the model's metadata has no line for class {}", class_index);
  const std::optional<Sigmoid>& sigmoid = sigmoids_[class_index];
  if (!sigmoid || (sigmoid->least_score && score <= *sigmoid->least_score)) {
    return options_.default_score;
  }
  const double logit =
      sigmoid->slope * transformed_score(options_.transform, score) + sigmoid->offset;
  return sigmoid->scale / (1 + std::exp(-logit));
}

}  // namespace plait::cli
