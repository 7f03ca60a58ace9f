#include "results/detections.h"

#include <algorithm>
#include <cmath>

#include "results/real_values.h"
#include "text.h"

namespace plait::cli {
namespace {

Edges edges_of(const double* stored, const tflite::BoxFormat& box_format) {
  const auto [x, y, third, fourth] = box_format.positions;
  const Edges given{stored[x], stored[y], stored[third], stored[fourth]};
  if (box_format.kind == tflite::BoxFormat::Kind::edges) return given;
  const double width = stored[third];
  const double height = stored[fourth];
  const double before = box_format.kind == tflite::BoxFormat::Kind::centre ? 0.5 : 0;
  const double left = given.left - before * width;
  const double top = given.top - before * height;
  return {left, top, left + width, top + height};
}

Edges on_picture(const Edges& box, bool in_pixels, const FedPicture& picture) {
  const frames::Fit fit = frames::fit_of(PLAIT_STRETCH, {picture.size.width, picture.size.height},
                                         {picture.fed_size.width, picture.fed_size.height});
  const auto [left, top, right, bottom] =
      frames::to_frame(fit, box, in_pixels ? PLAIT_PIXELS : PLAIT_FRACTIONS);
  return {std::round(left), std::round(top), std::round(right), std::round(bottom)};
}

int64_t nearest_integer(double value) { return saturated<int32_t>(std::round(value)); }

Row row_of(const Detection& detection, int decimals) {
  Row row{format("{:.4f}", detection.score), detection.label};
  const auto [left, top, right, bottom] = detection.box;
  for (const double edge : {left, top, right, bottom})
    row.push_back(format("{:.{}f}", edge, decimals));
  return row;
}

}  // namespace

ClassNames declared_names(const Detector& detector, const ModelMetadata& metadata) {
  // On any output: some converters reorder the outputs, and leave the metadata as it was.
  for (const tflite::TensorMetadata& output : metadata.outputs()) {
    if (output.value_labels.empty()) continue;
    return metadata.class_names(output.value_labels, detector.class_count).value_or(ClassNames());
  }
  return {};
}

std::optional<Calibration> declared_calibration(const Detector& detector,
                                                const ModelMetadata& metadata) {
  // On any output, as the labels are.
  for (size_t i = 0; i < metadata.outputs().size(); ++i) {
    if (auto calibration = metadata.calibration(i, detector.class_count)) return calibration;
  }
  return std::nullopt;
}

float default_threshold(const Detector& detector, const ModelMetadata& metadata) {
  constexpr float kEvenOdds = 0.5F;
  if (metadata.outputs().empty()) return kEvenOdds;
  const tflite::TensorMetadata& scores = metadata.outputs()[detector.scores];
  if (!scores.least_score || !std::isfinite(*scores.least_score)) return kEvenOdds;
  note_from_metadata(format("the score threshold, {}", *scores.least_score));
  return *scores.least_score;
}

std::vector<Detections> read_detections(const Detector& detector, const Session& session,
                                        const ClassNames& names,
                                        const std::optional<Calibration>& calibration,
                                        float threshold, const FedPicture* picture) {
  const std::vector<double> boxes = real_values(session, detector.boxes);
  const std::vector<double> classes = real_values(session, detector.classes);
  const std::vector<double> scores = real_values(session, detector.scores);
  std::vector<Detections> items(items_of(detector, session));
  const std::vector<double> counts = detector.count ? real_values(session, *detector.count)
                                                    : std::vector<double>(items.size(), INFINITY);
  for (int64_t item = 0; item < std::ssize(items); ++item) {
    const int64_t slots = std::ssize(scores) / std::ssize(items);
    const int64_t used = std::min(slots, nearest_integer(counts[item]) * detector.slots_per_count);
    for (int64_t slot = item * slots; slot < item * slots + used; ++slot) {
      const double* stored = &boxes[4 * slot];
      const bool is_padding = std::count(stored, stored + 4, 0.0) == 4;
      if (is_padding) continue;
      const int64_t index = nearest_integer(classes[slot]);
      const double score = calibration ? calibration->apply(index, scores[slot]) : scores[slot];
      if (!(static_cast<float>(score) >= threshold)) continue;
      const Edges box = edges_of(stored, detector.format);
      items[item].push_back(
          {score, index, name_of_class(names, index),
           picture != nullptr ? on_picture(box, detector.format.in_pixels, *picture) : box});
    }
    std::ranges::stable_sort(items[item], std::greater(), &Detection::score);
  }
  return items;
}

void print_detections(const std::vector<Detections>& items, float threshold,
                      const FedPicture* picture) {
  for (size_t item = 0; item < items.size(); ++item) {
    const std::string which =
        format("{} with a score of at least {}",
               items.size() > 1 ? format(" in item {}", item) : "", threshold);
    if (items[item].empty()) {
      print_line("no detections{}; --threshold changes it", which);
      continue;
    }
    print_line("detections{}, in {}:", which,
               picture != nullptr ? "the picture's pixels" : "the model's units");
    std::vector<Row> rows{{"score", "label", "left", "top", "right", "bottom"}};
    for (const Detection& each : items[item])
      rows.push_back(row_of(each, picture != nullptr ? 0 : 4));
    print_table("><>>>>", std::move(rows));
  }
}

}  // namespace plait::cli
