#include "import/nnpackage/zip.h"

#include "base/text.h"
#include "graph/node.h"
#include "import/zip_archive.h"

namespace plait::nnpackage {
namespace {

class Zip final : public Files {
 public:
  explicit Zip(std::unique_ptr<ZipArchive> archive) : archive_(std::move(archive)) {
    for (const std::string& name : archive_->names()) names_.push_back(path_within(name));
  }

  void enter_package() { root_ = find_root(); }

  std::optional<SharedBytes> read(const std::string& path) override {
    const std::optional<size_t> found = find_name(names_, root_ + path);
    if (!found) return std::nullopt;
    return with_context([&] { return path; }, [&] { return archive_->read(*found); });
  }

 private:
  std::string find_root() const {
    if (find_name(names_, kManifestPath)) return "";
    const std::string manifest = in_upper_case(kManifestPath);
    std::vector<std::string> roots;
    for (const std::string& name : names_) {
      const size_t length = name.find('/') + 1;
      if (in_upper_case(name.substr(length)) == manifest) roots.push_back(name.substr(0, length));
    }
    expect(!roots.empty(),
           "the file is a zip archive without {}, and so no nnpackage; unpack it, or convert it if "
           "Keras or PyTorch saved it",
           kManifestPath);
    expect(roots.size() == 1, "the zip archive holds several packages: {}", join(roots));
    return roots[0];
  }

  std::unique_ptr<ZipArchive> archive_;
  std::vector<std::string> names_;  // of the entries
  std::string root_;                // empty, or a folder with its slash
};

}  // namespace

bool starts_as_zip(const SharedBytes& bytes) { return bytes.text().starts_with("PK\3\4"); }

std::unique_ptr<Files> open_zip(const SharedBytes& bytes) {
  auto zip = std::make_unique<Zip>(ZipArchive::open(bytes));
  zip->enter_package();
  return zip;
}

std::unique_ptr<Files> open_appended_zip(const SharedBytes& bytes) {
  std::unique_ptr<ZipArchive> archive = ZipArchive::find(bytes);
  return archive ? std::make_unique<Zip>(std::move(archive)) : nullptr;
}

}  // namespace plait::nnpackage
