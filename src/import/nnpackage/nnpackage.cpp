#include "import/nnpackage/nnpackage.h"

#include "graph/limits.h"
#include "import/nnpackage/connect.h"

namespace plait::nnpackage {
namespace {

constexpr size_t kMaxTextBytes = 1 << 20;

// Nothing if there is no such file.
template <class Parsed>
std::optional<Parsed> parse_file(Files& files, const std::string& path,
                                 Parsed (*parse)(std::string_view)) {
  const std::optional<SharedBytes> bytes = files.read(path);
  if (!bytes) return std::nullopt;
  expect(bytes->size() <= kMaxTextBytes, "'{}' has over {} bytes", path, kMaxTextBytes);
  return with_context([&] { return path; }, [&] { return parse(bytes->text()); });
}

Manifest read_manifest(Files& files) {
  std::optional<Manifest> manifest = parse_file(files, std::string(kManifestPath), parse_manifest);
  if (!manifest) {
    fail(ErrorCode::invalid_model, "this is a folder without {}, and so no nnpackage",
         kManifestPath);
  }
  // Models that nothing connects are alternatives, of which the first is the default.
  if (!manifest->has_wiring()) manifest->models.resize(1);
  return *std::move(manifest);
}

// Tools name a settings file whether or not they write one.
PackageSettings read_settings(Files& files, const std::string& path) {
  if (path.empty()) return {};
  return parse_file(files, path, parse_settings).value_or(PackageSettings{});
}

bool lists_in_order(const std::vector<Port>& ports, size_t count) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].model != 0 || ports[i].index != i) return false;
  }
  return ports.size() == count;
}

// Such a model is left as it is, with its signatures.
bool is_whole_package(const Model& model, const Manifest& manifest) {
  return !manifest.has_wiring() || (manifest.models.size() == 1 && manifest.connections.empty() &&
                                    lists_in_order(manifest.inputs, model.main().inputs.size()) &&
                                    lists_in_order(manifest.outputs, model.main().outputs.size()));
}

}  // namespace

Package read_package(Files& files, FunctionRef<Model(const SharedBytes&)> read_model) {
  const Manifest manifest = read_manifest(files);
  std::vector<Model> models;
  SharedBytes last_file;
  size_t operations = 0;
  for (const std::string& path : manifest.models) {
    const std::optional<SharedBytes> bytes = files.read(path);
    if (!bytes) fail(ErrorCode::invalid_model, "the package lacks its model '{}'", path);
    models.push_back(with_context([&] { return path; }, [&] { return read_model(*bytes); }));
    last_file = *bytes;
    for (const Graph& graph : models.back().graphs) operations += graph.operations.size();
    check_operation_count(operations);
  }
  const bool is_single = is_whole_package(models[0], manifest);
  Model model = is_single ? std::move(models[0]) : connect_models(std::move(models), manifest);
  model.format = "nnpackage";
  return {.model = std::move(model),
          .settings = read_settings(files, manifest.settings),
          .model_count = manifest.models.size(),
          .tflite_file = is_single ? last_file : SharedBytes()};
}

}  // namespace plait::nnpackage
