// What a TFLite file says of its own inputs and outputs. That is a second FlatBuffer, stored in the
// first, which names files in a zip archive at the file's end. No run depends on any of it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/memory.h"

namespace plait::tflite {

// How four numbers describe a box.
struct BoxFormat {
  enum class Kind : uint8_t {
    edges = 1,  // left, top, right, bottom
    corner,     // left, top, width, height
    centre,     // x, y, width, height
  };

  Kind kind = Kind::edges;
  std::array<uint32_t, 4> positions{0, 1, 2, 3};  // where each of the kind's numbers is stored
  bool in_pixels = false;                         // of the input, rather than fractions of it
};

// A score x becomes a sigmoid of transform(x), whose parameters differ from class to class.
struct ScoreCalibration {
  enum class Transform : uint8_t { identity, log, inverse_logistic };

  Transform transform = Transform::identity;
  float default_score = 0;  // for a class without parameters, and for a score that is too low
  std::string file;         // with a line of parameters for each class
};

// All as the file states it: nothing has been checked against the tensor.
struct TensorMetadata {
  std::string name;
  std::vector<float> mean;
  std::vector<float> deviation;
  std::optional<float> least_score;
  std::optional<ScoreCalibration> calibration;
  // Of a sound. Both are 0 if they are not stated.
  uint32_t sample_rate = 0;
  uint32_t channels = 0;
  std::optional<BoxFormat> box;
  // The names of label files. Of several, which differ in language, the first.
  std::string axis_labels;   // one label for each position along an axis
  std::string value_labels;  // one label for each value that an element can have
};

// Of the main subgraph, in its order.
struct Metadata {
  std::vector<TensorMetadata> inputs;
  std::vector<TensorMetadata> outputs;
};

// The bytes that the file keeps under this name. Metadata is read from one such entry.
std::optional<SharedBytes> find_metadata_entry(const SharedBytes& model, std::string_view name);

// Empty if the model has none. Throws if it is damaged.
Metadata read_metadata(const SharedBytes& model);

// Throws if the model lacks that file.
SharedBytes read_associated_file(const SharedBytes& model, const std::string& name);

}  // namespace plait::tflite
