// What a detector found, by name and in the picture's own pixels.
#pragma once

#include <string>
#include <vector>

#include "frames/fit.h"
#include "input/inputs.h"
#include "input/labels.h"
#include "input/metadata.h"
#include "results/detector.h"

namespace plait::cli {

using Edges = plait_box;

struct Detection {
  double score;
  int64_t class_index;
  std::string label;
  Edges box;
};

using Detections = std::vector<Detection>;

// Empty if the model carries no labels that are of use.
ClassNames declared_names(const Detector& detector, const ModelMetadata& metadata);

// Null if the model's scores need none.
std::optional<Calibration> declared_calibration(const Detector& detector,
                                                const ModelMetadata& metadata);

// The one that the metadata recommends, or else 0.5.
float default_threshold(const Detector& detector, const ModelMetadata& metadata);

// For each item in the batch, the best first. Boxes are cut to the `picture` and in its pixels or,
// if that is null, in the model's own units.
std::vector<Detections> read_detections(const Detector& detector, const Session& session,
                                        const ClassNames& names,
                                        const std::optional<Calibration>& calibration,
                                        float threshold, const FedPicture* picture);

void print_detections(const std::vector<Detections>& items, float threshold,
                      const FedPicture* picture);

}  // namespace plait::cli
