// Makes a model's scores comparable from class to class, as its metadata asks.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "import/tflite/metadata.h"

namespace plait::cli {

class Calibration {
 public:
  // `text` has a line for each class: empty, or "scale,slope,offset" and maybe ",least score".
  // Throws if it has not. Null stands for a model that does not tell how many `classes` it has.
  Calibration(const tflite::ScoreCalibration& options, std::string_view text,
              std::optional<int64_t> classes);

  // Throws if the class has no line.
  double apply(int64_t class_index, double score) const;

 private:
  struct Sigmoid {
    float scale;
    float slope;
    float offset;
    std::optional<float> least_score;
  };

  static std::optional<Sigmoid> parse_line(std::string_view line);

  tflite::ScoreCalibration options_;
  std::vector<std::optional<Sigmoid>> sigmoids_;
};

}  // namespace plait::cli
