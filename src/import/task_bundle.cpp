#include "import/task_bundle.h"

#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "graph/node.h"
#include "import/zip_archive.h"

namespace plait {
namespace {

std::string file_name_of(const std::string& entry) {
  return in_upper_case(std::filesystem::path(entry).filename().native());
}

// Beside a file, macOS stores its attributes under the same name with "._" before it.
bool has_ending(const std::string& entry, std::string_view ending) {
  const std::string name = file_name_of(entry);
  return name.ends_with(in_upper_case(ending)) && !name.starts_with("._");
}

// Zeros before the archive align the models in it.
bool starts_as_bundle(const SharedBytes& bytes) {
  constexpr size_t kMostPadding = 4096;
  const size_t start = bytes.text().substr(0, kMostPadding).find_first_not_of('\0');
  return start != std::string_view::npos && bytes.text().substr(start).starts_with("PK\3\4");
}

class Bundle {
 public:
  // It has no models if the bytes are anything else.
  explicit Bundle(const SharedBytes& bytes) {
    if (!starts_as_bundle(bytes)) return;
    const std::shared_ptr<ZipArchive> archive = ZipArchive::open(bytes);
    const std::vector<std::string>& names = archive->names();
    const auto is_manifest = [](const std::string& name) {
      return file_name_of(name) == "MANIFEST";
    };
    if (std::ranges::any_of(names, is_manifest)) return;
    list_models(archive, "");
    for (size_t i = 0; i < names.size(); ++i) {
      if (!has_ending(names[i], ".task")) continue;
      with_context([&] { return names[i]; },
                   [&] { list_nested(archive->read(i), names[i], bytes.size()); });
    }
  }

  bool has_models() const { return !models_.empty(); }

  // The model of that name, or the only one below it.
  SharedBytes read(const std::string& name) const {
    std::vector<Entry> found;
    std::ranges::copy_if(models_, std::back_inserter(found), [&](const Entry& model) {
      return name.empty() || model.name == name || model.name.starts_with(name + '/');
    });
    if (found.empty())
      fail(ErrorCode::io, "the bundle has no '{}'; it holds {}", name, listed(models_));
    if (found.size() > 1) {
      fail(ErrorCode::invalid_argument,
           "the bundle holds {} models; choose one by adding a slash and its name to the bundle's "
           "path: {}",
           found.size(), listed(found));
    }
    return with_context([&] { return found[0].name; },
                        [&] { return found[0].archive->read(found[0].index); });
  }

 private:
  struct Entry {
    std::string name;  // from the outer bundle's root
    std::shared_ptr<ZipArchive> archive;
    size_t index;
  };

  static std::string listed(const std::vector<Entry>& models) {
    std::vector<std::string> names;
    names.reserve(models.size());
    for (const Entry& model : models) names.push_back(model.name);
    return join(names);
  }

  void list_models(const std::shared_ptr<ZipArchive>& archive, const std::string& folder) {
    constexpr size_t kMostModels = 256;
    for (size_t i = 0; i < archive->names().size(); ++i) {
      const std::string& name = archive->names()[i];
      if (!has_ending(name, ".tflite")) continue;
      expect_supported(models_.size() < kMostModels, "the bundle holds over {} models",
                       kMostModels);
      models_.push_back({folder + name, archive, i});
    }
  }

  // It may unpack to no more than the outer one may.
  void list_nested(const SharedBytes& bytes, const std::string& name, size_t outer_bytes) {
    const size_t growth = ZipArchive::kGrowthOfWeights * outer_bytes / (bytes.size() + 1);
    const std::shared_ptr<ZipArchive> archive = ZipArchive::open(bytes, growth);
    for (const std::string& inner : archive->names()) {
      expect_supported(!has_ending(inner, ".task"),
                       "it holds '{}', but bundles may nest only once; unpack the outer one",
                       inner);
    }
    list_models(archive, name + '/');
  }

  std::vector<Entry> models_;
};

}  // namespace

SharedBytes unbundled(const SharedBytes& bytes) {
  const Bundle bundle(bytes);
  return bundle.has_models() ? bundle.read("") : bytes;
}

SharedBytes map_model(const std::string& path) {
  namespace fs = std::filesystem;
  fs::path file = path;
  std::error_code ignored;
  while (file.has_relative_path() && !fs::exists(file, ignored)) file = file.parent_path();
  if (file.native() != path && fs::is_regular_file(file, ignored)) {
    const SharedBytes bytes = map_file(file);
    const auto where = [&] { return file.native(); };
    const Bundle bundle = with_context(where, [&] { return Bundle(bytes); });
    const std::string name = fs::path(path).lexically_relative(file);
    if (bundle.has_models()) return with_context(where, [&] { return bundle.read(name); });
  }
  const SharedBytes bytes = map_file(path);
  return with_context([&] { return path; }, [&] { return unbundled(bytes); });
}

}  // namespace plait
