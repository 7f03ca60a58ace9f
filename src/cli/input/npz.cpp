#include "input/npz.h"

#include "base/error.h"
#include "import/foreign.h"

namespace plait::cli {

std::optional<Npz> Npz::open(const InputFile& file) {
  constexpr std::string_view kExtension = ".npy";
  if (known_format(file.content.text()) != kZipFormat) return std::nullopt;
  Npz npz;
  npz.path_ = file.name;
  npz.archive_ =
      with_context([&] { return file.name; },
                   [&] { return ZipArchive::open(file.content, ZipArchive::kGrowthOfZeros); });
  for (const std::string& entry : npz.archive_->names()) {
    if (!entry.ends_with(kExtension)) return std::nullopt;
    npz.names_.push_back(entry.substr(0, entry.size() - kExtension.size()));
  }
  if (npz.names_.empty()) return std::nullopt;
  return npz;
}

bool Npz::has_order() const {
  for (size_t i = 0; i < names_.size(); ++i) {
    if (names_[i] != format("arr_{}", i)) return names_.size() == 1;
  }
  return true;
}

InputFile Npz::read(size_t array) const {
  std::string name = format("{}/{}", path_, archive_->names()[array]);
  return {name, with_context([&] { return name; }, [&] { return archive_->read(array); })};
}

}  // namespace plait::cli
