#include "import/import.h"

#include "base/file.h"
#include "import/foreign.h"
#include "import/tflite/builtins.h"
#include "import/tflite/tflite.h"

namespace plait {

Model import_model(const SharedBytes& bytes) {
  if (tflite::recognizes(bytes)) return tflite::read_model(bytes);
  fail(ErrorCode::invalid_model, "expected a TFLite model, but {}", describe_foreign(bytes));
}

Model import_file(const std::string& path) {
  const SharedBytes bytes = map_file(path);
  return with_context([&] { return path; }, [&] { return import_model(bytes); });
}

bool is_operator_name(std::string_view name) { return tflite::is_builtin_name(name); }

}  // namespace plait
