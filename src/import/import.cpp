#include "import/import.h"

#include "base/file.h"
#include "import/foreign.h"
#include "import/nnpackage/nnpackage.h"
#include "import/nnpackage/zip.h"
#include "import/onnx/onnx.h"
#include "import/tflite/builtins.h"
#include "import/tflite/tflite.h"

namespace plait {
namespace {

Package read_package(nnpackage::Files& files) {
  tflite::Spent spent;
  return nnpackage::read_package(files, [&](const SharedBytes& bytes) {
    if (tflite::recognizes(bytes)) return tflite::read_model(bytes, spent);
    fail(ErrorCode::invalid_model, "expected a TFLite or circle model, but {}",
         onnx::recognizes(bytes) ? "the file is ONNX; open it by itself" : describe_foreign(bytes));
  });
}

// A zip is known by its start, not by its end as usual: a TFLite file may have one appended.
Package read_package_or_model(const SharedBytes& bytes, const std::optional<std::string>& path) {
  if (nnpackage::starts_as_zip(bytes)) return read_package(*nnpackage::open_zip(bytes));
  if (tflite::recognizes(bytes)) return {tflite::read_model(bytes)};
  if (onnx::recognizes(bytes)) return {onnx::read_model(bytes, path)};
  fail(ErrorCode::invalid_model, "expected a TFLite, circle or ONNX model, but {}",
       describe_foreign(bytes));
}

}  // namespace

Model import_model(const SharedBytes& bytes) {
  return read_package_or_model(bytes, std::nullopt).model;
}

Model import_file(const std::string& path) { return import_package(path).model; }

Package import_package(const std::string& path) {
  const auto where = [&] { return path; };
  if (const auto folder = nnpackage::open_folder(path)) {
    return with_context(where, [&] { return read_package(*folder); });
  }
  const SharedBytes bytes = map_file(path);
  return with_context(where, [&] { return read_package_or_model(bytes, path); });
}

bool is_operator_name(std::string_view name) {
  return tflite::is_builtin_name(name) || onnx::is_operator_name(name);
}

}  // namespace plait
