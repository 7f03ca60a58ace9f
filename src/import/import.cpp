#include "import/import.h"

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "import/foreign.h"
#include "import/gguf/document.h"
#include "import/gguf/gguf.h"
#include "import/nnpackage/nnpackage.h"
#include "import/nnpackage/zip.h"
#include "import/onnx/onnx.h"
#include "import/task_bundle.h"
#include "import/tflite/builtins.h"
#include "import/tflite/tflite.h"

namespace plait {
namespace {

// Remembers what is read from a folder.
class RecordedFiles final : public nnpackage::Files {
 public:
  explicit RecordedFiles(nnpackage::Files& folder) : folder_(folder) {}

  std::optional<SharedBytes> read(const std::string& path) override {
    if (const auto known = record_.find(path); known != record_.end()) return known->second;
    std::optional<SharedBytes> bytes = folder_.read(path);
    if (bytes) record_.emplace(path, *bytes);
    return bytes;
  }

  const NamedFiles& record() const { return record_; }

 private:
  nnpackage::Files& folder_;
  NamedFiles record_;
};

Package read_package(nnpackage::Files& files) {
  tflite::Spent spent;
  return nnpackage::read_package(files, [&](const SharedBytes& bytes) {
    if (tflite::recognizes(bytes)) return tflite::read_model(bytes, spent);
    fail(ErrorCode::invalid_model, "expected a TFLite or circle model, but {}",
         onnx::recognizes(bytes) ? "the file is ONNX; open it by itself" : describe_foreign(bytes));
  });
}

// A zip is known by its start, not by its end as usual: a TFLite file may have one appended.
Package read_package_or_model(const SharedBytes& bytes, onnx::ExternalFiles& external) {
  if (nnpackage::starts_as_zip(bytes)) return read_package(*nnpackage::open_zip(bytes));
  if (tflite::recognizes(bytes)) return {.model = tflite::read_model(bytes), .tflite_file = bytes};
  if (onnx::recognizes(bytes)) {
    return {.model = onnx::read_model(bytes, external), .onnx_file = bytes};
  }
  if (gguf::recognizes(bytes)) return {gguf::read_model(bytes)};
  fail(ErrorCode::invalid_model, "expected a TFLite, circle, ONNX or GGUF model, but {}",
       describe_foreign(bytes));
}

Package read_folder(nnpackage::Files& folder) {
  RecordedFiles files(folder);
  Package package = read_package(files);
  package.files = files.record();
  return package;
}

Package read_file(const SharedBytes& bytes, const std::string& path, ExternalData allowed) {
  onnx::ExternalFiles external(path, allowed);
  Package package = read_package_or_model(bytes, external);
  package.files = external.files();
  package.files[std::filesystem::path(path).filename()] = bytes;
  return package;
}

// A pipe, or a file without a name, is how a program hands over a model that it has decrypted. A
// path that leads through a file is of a model in a bundle.
bool is_on_disk(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return errno == ENOTDIR && is_on_disk(path.parent_path());
  return (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) && status.st_nlink > 0;
}

Package finished(Package package, bool is_on_disk) {
  Model& model = package.model;
  model.is_on_disk = is_on_disk;
  model.custom_ops.take_declarations(model.graphs, model.operators);
  for (const auto& [name, bytes] : package.files) {
    if (const auto file = bytes.mapped_file()) model.mapped_files.emplace_back(file);
  }
  return package;
}

}  // namespace

ExternalData parse_external_data(std::string_view text) {
  if (text == "own") return ExternalData::own;
  if (text == "folder") return ExternalData::folder;
  fail(ErrorCode::invalid_argument, "external-data is '{}'; expected own or folder", text);
}

Model import_model(const SharedBytes& bytes) { return import_package(bytes).model; }

Package import_package(const SharedBytes& bytes) {
  onnx::ExternalFiles none;
  return finished(read_package_or_model(unbundled(bytes), none), false);
}

Model import_file(const std::string& path, ExternalData allowed) {
  return import_package(path, allowed).model;
}

Package import_package(const std::string& path, ExternalData allowed) {
  const auto where = [&] { return path; };
  if (const auto folder = nnpackage::open_folder(path)) {
    return finished(with_context(where, [&] { return read_folder(*folder); }), is_on_disk(path));
  }
  const SharedBytes bytes = map_model(path);
  return finished(with_context(where, [&] { return read_file(bytes, path, allowed); }),
                  is_on_disk(path));
}

bool is_operator_name(std::string_view name) {
  return tflite::is_builtin_name(name) || onnx::is_operator_name(name);
}

}  // namespace plait
