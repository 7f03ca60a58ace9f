// Recognizes a detector, by the operator that its outputs come from or by its metadata.
#pragma once

#include <optional>

#include "import/tflite/metadata.h"
#include "runtime/session.h"

namespace plait::cli {

// Which output is which. Each has the same slots for each item in the batch.
struct Detector {
  size_t boxes;
  size_t classes;
  size_t scores;
  std::optional<size_t> count;  // for each item, of the slots that are in use
  tflite::BoxFormat format;
  std::optional<int64_t> class_count;
  int64_t slots_per_count = 1;
};

// After a run, which gives the outputs their shapes. `described` is their metadata, or empty.
// `model` is as imported, since rewrites may hide the operator.
std::optional<Detector> find_detector(const Model& model, const Session& session,
                                      std::span<const tflite::TensorMetadata> described);

// The number of items in the batch.
int64_t items_of(const Detector& detector, const Session& session);

}  // namespace plait::cli
