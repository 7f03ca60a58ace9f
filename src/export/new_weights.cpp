#include "export/new_weights.h"

#include <filesystem>

#include "base/extension.h"
#include "base/file.h"
#include "graph/node.h"
#include "import/import.h"
#include "import/nnpackage/zip.h"

namespace plait {
namespace {

void check_new_weights(const Model& model, std::span<const NewWeight> weights) {
  for (const auto& [stored, bytes] : weights) {
    const Tensor& tensor = model.main().tensors[stored.tensor];
    if (bytes.size() == tensor.bytes()) continue;
    fail(ErrorCode::invalid_argument, "'{}' is {}, which takes {} bytes, but was given {}",
         tensor.name, tensor, tensor.bytes(), bytes.size());
  }
}

// A lone model must not pass for an archive, nor take the place of one and all else that it holds.
void refuse_archive_path(const std::string& path) {
  std::error_code ignored;
  const bool is_archive =
      has_extension(path, {".zip", ".task"}) ||
      (std::filesystem::is_regular_file(path, ignored) && nnpackage::starts_as_zip(map_file(path)));
  expect_supported(!is_archive,
                   "'{}' names an archive, but only the model is saved; save that by itself, and "
                   "pack it in the place of the old one",
                   path);
}

// A TFLite file is a circle file but for its identifier. No other format passes for another.
void suit_extension(std::string& content, bool is_onnx, const std::string& path) {
  if (!is_onnx && has_extension(path, {".circle"})) content.replace(4, 4, "CIR0");
  const char* own = is_onnx ? ".onnx" : content.substr(4, 4) == "CIR0" ? ".circle" : ".tflite";
  if (has_extension(path, {".onnx", ".tflite", ".circle"}) && !has_extension(path, {own})) {
    fail(ErrorCode::invalid_argument,
         "the model is saved in its own format; expected a name that ends in {}, not '{}'", own,
         path);
  }
}

// `path`, or the model's place in it if it is a package's folder.
std::string model_path_within(const std::string& path, const Package& source) {
  std::error_code ignored;
  for (const auto& [name, bytes] : source.files) {
    if (!source.tflite_file || bytes.data() != source.tflite_file.data()) continue;
    std::string inner = format("{}/{}", path, name);
    if (std::filesystem::is_regular_file(inner, ignored)) return inner;
  }
  return path;
}

}  // namespace

Package with_untied_weights(const Package& source, std::span<const StoredFloats> constants) {
  const std::string file = source.onnx_file
                               ? onnx_with_untied_weights(source, constants)
                               : tflite_with_untied_weights(source.tflite_file, constants);
  source.model.check_files();
  Package untied = import_package(SharedBytes::copy_of(file.data(), file.size()));
  untied.model.custom_ops = source.model.custom_ops;
  for (const auto& [name, bytes] : source.files) {
    if (bytes.data() == source.tflite_file.data()) untied.files[name] = untied.tflite_file;
  }
  return untied;
}

void save_with_weights(const Package& source, std::span<const NewWeight> weights,
                       const std::string& path, const Texts& metadata) {
  expect_supported(source.tflite_file || source.onnx_file,
                   "weights can be saved only into a single TFLite, circle or ONNX model, and this "
                   "one is {}{}",
                   source.model.format, source.model_count > 1 ? ", of several models" : "");
  check_new_weights(source.model, weights);
  refuse_archive_path(path);
  std::string content = source.onnx_file
                            ? onnx_with_weights(source, weights, metadata)
                            : tflite_with_weights(source.tflite_file, weights, metadata);
  suit_extension(content, bool{source.onnx_file}, path);
  source.model.check_files();
  write_file(model_path_within(path, source), content);
}

}  // namespace plait
