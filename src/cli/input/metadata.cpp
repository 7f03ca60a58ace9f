#include "input/metadata.h"

#include <filesystem>

#include "base/file.h"
#include "import/tflite/tflite.h"
#include "text.h"

namespace plait::cli {
namespace {

void expect_described(const std::vector<tflite::TensorMetadata>& described, size_t count,
                      const char* what) {
  expect(described.empty() || described.size() == count, "it describes {} {}, but there are {}",
         described.size(), what, count);
}

}  // namespace

ModelMetadata::ModelMetadata(const std::string& path, const Session& session) {
  const Signature* signature = session.signature();
  if (signature != nullptr && signature->graph != GraphId::main) return;
  // A pipe cannot be read a second time.
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return;
  try {
    file_ = map_file(path);
    if (!tflite::recognizes(file_)) return;
    tflite::Metadata tensors = tflite::read_metadata(file_);
    expect_described(tensors.inputs, session.input_count(), "inputs");
    expect_described(tensors.outputs, session.output_count(), "outputs");
    tensors_ = std::move(tensors);
  } catch (const Error& error) {
    print_note(format("note: ignoring the model's metadata: {}", error.what()));
  }
}

std::vector<Normalization> ModelMetadata::normalizations() const {
  std::vector<Normalization> all;
  all.reserve(tensors_.inputs.size());
  for (const tflite::TensorMetadata& input : tensors_.inputs) {
    all.push_back(
        {{input.mean.begin(), input.mean.end()}, {input.deviation.begin(), input.deviation.end()}});
  }
  return all;
}

std::optional<ClassNames> ModelMetadata::class_names(const std::string& file,
                                                     std::optional<int64_t> classes) const {
  try {
    const Labels labels(tflite::read_associated_file(file_, file).text(), file);
    ClassNames names = labels.names(classes);
    note_from_metadata(format("the labels, '{}'", file));
    return names;
  } catch (const Error& error) {
    note_unusable_metadata("labels", format("{}; --labels takes others", error.what()));
    return std::nullopt;
  }
}

void note_missing_calibration(const ModelMetadata& metadata, size_t output) {
  if (metadata.outputs().empty() || !metadata.outputs()[output].wants_calibration) return;
  note_unusable_metadata("score calibration", "the scores are printed as the model gives them");
}

void note_from_metadata(std::string_view what) {
  print_note(format("note: from the model's metadata: {}", what));
}

void note_unusable_metadata(std::string_view what, std::string_view reason) {
  print_note(format("note: ignoring the {} in the model's metadata: {}", what, reason));
}

}  // namespace plait::cli
