// A model's own advice on how to feed it and how to read its outputs.
#pragma once

#include <string>
#include <vector>

#include "command.h"
#include "import/tflite/metadata.h"
#include "input/calibration.h"
#include "input/labels.h"
#include "input/preprocessor.h"
#include "runtime/session.h"

namespace plait::cli {

class ModelMetadata {
 public:
  // For the session's selected graph. Empty unless `path` is a TFLite file and that graph its main
  // one. Metadata that is damaged gets a note, and is then as good as absent.
  ModelMetadata(const ModelArguments& model, const Session& session);

  // Where the metadata does not tell of that input, these two ask the files beside the model.
  std::optional<DeclaredNormalization> normalization(size_t input) const;
  DeclaredSound sound(size_t input) const;
  // One for each output, or none at all.
  const std::vector<tflite::TensorMetadata>& outputs() const { return tensors_.outputs; }
  // From a label file that is packed into the model. Null, with a note, if that is missing, is
  // damaged or does not suit the classes.
  std::optional<ClassNames> class_names(const std::string& file,
                                        std::optional<int64_t> classes) const;
  // Null if that output's scores need none. Throws if they do, and it cannot be had.
  std::optional<Calibration> calibration(size_t output, std::optional<int64_t> classes) const;

 private:
  std::string path_;
  SharedBytes file_;
  tflite::Metadata tensors_;
};

// Tells of a part of the metadata that was used.
void note_from_metadata(std::string_view what);

}  // namespace plait::cli
