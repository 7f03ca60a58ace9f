#include "import/import.h"

#include "base/file.h"
#include "import/foreign.h"
#include "import/nnpackage/nnpackage.h"
#include "import/nnpackage/zip.h"
#include "import/tflite/builtins.h"
#include "import/tflite/tflite.h"

namespace plait {
namespace {

Model read_bare_model(const SharedBytes& bytes) {
  if (tflite::recognizes(bytes)) return tflite::read_model(bytes);
  fail(ErrorCode::invalid_model, "expected a TFLite or circle model, but {}",
       describe_foreign(bytes));
}

// A zip is known by its start, not by its end as usual: a TFLite file may have one appended.
Package read_package_or_model(const SharedBytes& bytes) {
  if (!nnpackage::starts_as_zip(bytes)) return {read_bare_model(bytes)};
  return nnpackage::read_package(*nnpackage::open_zip(bytes), read_bare_model);
}

}  // namespace

Model import_model(const SharedBytes& bytes) { return read_package_or_model(bytes).model; }

Model import_file(const std::string& path) { return import_package(path).model; }

Package import_package(const std::string& path) {
  const auto where = [&] { return path; };
  if (const auto folder = nnpackage::open_folder(path)) {
    return with_context(where, [&] { return nnpackage::read_package(*folder, read_bare_model); });
  }
  const SharedBytes bytes = map_file(path);
  return with_context(where, [&] { return read_package_or_model(bytes); });
}

bool is_operator_name(std::string_view name) { return tflite::is_builtin_name(name); }

}  // namespace plait
