#include "input/metadata.h"

#include "import/saved_text.h"
#include "text.h"

namespace plait::cli {
namespace {

constexpr const char* kMetadataSource = "the model's metadata";

void expect_described(const std::vector<tflite::TensorMetadata>& described, size_t count,
                      const char* what) {
  expect(described.empty() || described.size() == count, "it describes {} {}, but there are {}",
         described.size(), what, count);
}

}  // namespace

ModelMetadata::ModelMetadata(const ModelArguments& model, const Session& session)
    : path_(model.path), file_(model.tflite_file) {
  const Signature* signature = session.signature();
  if (!file_ || (signature != nullptr && signature->graph != GraphId::main)) return;
  try {
    tflite::Metadata tensors = tflite::read_metadata(file_);
    expect_described(tensors.inputs, session.input_count(), "inputs");
    expect_described(tensors.outputs, session.output_count(), "outputs");
    tensors_ = std::move(tensors);
  } catch (const Error& error) {
    print_note(format("note: ignoring the model's metadata: {}", error.what()));
  }
}

std::optional<DeclaredNormalization> ModelMetadata::normalization(size_t input) const {
  if (!tensors_.inputs.empty()) {
    const tflite::TensorMetadata& tensor = tensors_.inputs[input];
    const Normalization stated{{tensor.mean.begin(), tensor.mean.end()},
                               {tensor.deviation.begin(), tensor.deviation.end()}};
    if (stated.is_set()) return DeclaredNormalization{stated, kMetadataSource};
  }
  return normalization_beside(path_);
}

DeclaredSound ModelMetadata::sound(size_t input) const {
  if (!tensors_.inputs.empty()) {
    const tflite::TensorMetadata& tensor = tensors_.inputs[input];
    if (tensor.sample_rate != 0 || tensor.channels != 0) {
      return {tensor.sample_rate, tensor.channels, /*is_standardized=*/false, kMetadataSource};
    }
  }
  return sound_beside(path_);
}

std::optional<ClassNames> ModelMetadata::class_names(const std::string& file,
                                                     std::optional<int64_t> classes) const {
  try {
    const Labels labels(tflite::read_associated_file(file_, file).text(), file);
    ClassNames names = labels.names(classes);
    note_from_metadata(format("the labels, '{}'", file));
    return names;
  } catch (const Error& error) {
    print_note(format("note: ignoring the labels in {}: {}; --labels takes others", kMetadataSource,
                      error.what()));
    return std::nullopt;
  }
}

std::optional<Calibration> ModelMetadata::calibration(size_t output,
                                                      std::optional<int64_t> classes) const {
  if (tensors_.outputs.empty()) return std::nullopt;
  const std::optional<tflite::ScoreCalibration>& stated = tensors_.outputs[output].calibration;
  if (!stated) return std::nullopt;
  const tflite::ScoreCalibration& options = *stated;
  return with_context(
      [] { return format("cannot calibrate the scores as {} asks", kMetadataSource); },
      [&] {
        if (options.file.empty()) fail(ErrorCode::invalid_model, "it names no file of parameters");
        const SharedBytes saved = tflite::read_associated_file(file_, options.file);
        Calibration calibration(options, decode_text(saved.text()), classes);
        note_from_metadata(format("the score calibration, '{}'", options.file));
        return calibration;
      });
}

void note_from_metadata(std::string_view what) {
  print_note(format("note: from {}: {}", kMetadataSource, what));
}

}  // namespace plait::cli
