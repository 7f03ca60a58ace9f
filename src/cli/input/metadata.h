// A model's own advice on how to feed it and how to read its outputs.
#pragma once

#include <string>
#include <vector>

#include "import/tflite/metadata.h"
#include "input/inputs.h"
#include "input/labels.h"

namespace plait::cli {

class ModelMetadata {
 public:
  // For the session's selected graph. Empty unless `path` is a TFLite file and that graph its main
  // one. Metadata that is damaged gets a note, and is then as good as absent.
  ModelMetadata(const std::string& path, const Session& session);

  // One for each input, or none at all.
  std::vector<Normalization> normalizations() const;
  // One for each output, or none at all.
  const std::vector<tflite::TensorMetadata>& outputs() const { return tensors_.outputs; }
  // From a label file that is packed into the model. Null, with a note, if that is missing, is
  // damaged or does not suit the classes.
  std::optional<ClassNames> class_names(const std::string& file,
                                        std::optional<int64_t> classes) const;

 private:
  SharedBytes file_;
  tflite::Metadata tensors_;
};

// If the metadata asks to calibrate that output's scores, which plait does not do.
void note_missing_calibration(const ModelMetadata& metadata, size_t output);
// Tell of a part of the metadata that was used, or that could not be.
void note_from_metadata(std::string_view what);
void note_unusable_metadata(std::string_view what, std::string_view reason);

}  // namespace plait::cli
