#include "import/nnpackage/zip.h"

#include <sys/stat.h>

#include "base/text.h"
#include "graph/node.h"
#include "import/nnpackage/inflate.h"

namespace plait::nnpackage {
namespace {

// An archive can unpack to a thousand times its size, but weights shrink far less.
size_t max_unpacked_bytes(size_t archive_bytes) { return (size_t{64} << 20) + 100 * archive_bytes; }

template <class T>
struct ZipField {
  size_t offset;
};

namespace end_record {
constexpr std::string_view kMagic = "PK\x05\x06";
constexpr ZipField<uint16_t> kDisk{4};
constexpr ZipField<uint16_t> kEntries{10};
constexpr ZipField<uint32_t> kDirectorySize{12};
constexpr ZipField<uint32_t> kDirectory{16};
constexpr size_t kBytes = 22;
}  // namespace end_record

namespace directory_entry {
constexpr std::string_view kMagic = "PK\x01\x02";
constexpr ZipField<uint16_t> kFlags{8};
constexpr ZipField<uint16_t> kMethod{10};
constexpr ZipField<uint32_t> kCrc{16};
constexpr ZipField<uint32_t> kPackedSize{20};
constexpr ZipField<uint32_t> kSize{24};
constexpr ZipField<uint16_t> kNameSize{28};
constexpr ZipField<uint16_t> kExtraSize{30};
constexpr ZipField<uint16_t> kCommentSize{32};
constexpr ZipField<uint16_t> kUnixMode{40};
constexpr ZipField<uint32_t> kLocalHeader{42};
constexpr size_t kBytes = 46;
}  // namespace directory_entry

namespace local_header {
constexpr std::string_view kMagic = "PK\x03\x04";
constexpr ZipField<uint16_t> kNameSize{26};
constexpr ZipField<uint16_t> kExtraSize{28};
constexpr size_t kBytes = 30;
}  // namespace local_header

struct ZipRecord {
  const std::byte* start;

  template <class T>
  size_t operator[](ZipField<T> field) const {
    T value;
    copy_bytes(&value, start + field.offset, sizeof value);
    return value;
  }
};

void expect_sound_archive(bool sound) { expect(sound, "the zip archive is truncated or corrupt"); }

// ZIP64 keeps a number elsewhere, and fills its old field with ones.
void expect_32_bits(size_t number) {
  expect_supported(number != UINT32_MAX, "the archive is ZIP64, which is not supported; unpack it");
}

// npos if there is none.
size_t find_end_record(const SharedBytes& bytes) {
  const size_t last = bytes.size() - std::min(bytes.size(), end_record::kBytes);
  return bytes.text().rfind(end_record::kMagic, last);
}

class Zip final : public Files {
 public:
  explicit Zip(SharedBytes bytes) : bytes_(std::move(bytes)) { read_directory(); }

  void enter_package() { root_ = find_root(); }

  std::optional<SharedBytes> read(const std::string& path) override {
    const std::optional<size_t> found = find_name(names_, root_ + path);
    if (!found) return std::nullopt;
    return with_context([&] { return path; }, [&] { return unpack(entries_[*found]); });
  }

 private:
  SharedBytes range(size_t offset, size_t size) const {
    expect_sound_archive(offset <= bytes_.size() && size <= bytes_.size() - offset);
    return bytes_.slice(offset, size);
  }

  ZipRecord record_at(size_t offset, std::string_view magic, size_t size) const {
    const SharedBytes record = range(offset, size);
    expect_sound_archive(record.text().starts_with(magic));
    return {record.data()};
  }

  // Its sizes can be trusted where those in the local headers cannot: streaming leaves them zero.
  void read_directory() {
    const size_t end_offset = find_end_record(bytes_);
    const ZipRecord end = record_at(end_offset, end_record::kMagic, end_record::kBytes);
    expect_supported(end[end_record::kDisk] == 0, "the zip archive is one part of several");
    size_t offset = end[end_record::kDirectory];
    expect_32_bits(offset);
    // An archive that was simply joined to another file counts its offsets from its own start.
    if (!range(offset, bytes_.size() - offset).text().starts_with(directory_entry::kMagic)) {
      const size_t start = end_offset - end[end_record::kDirectorySize] - offset;
      bytes_ = range(start, bytes_.size() - start);
    }
    while (entries_.size() < end[end_record::kEntries]) {
      using namespace directory_entry;
      const ZipRecord entry = record_at(offset, kMagic, kBytes);
      entries_.push_back(entry);
      names_.push_back(path_within(range(offset + kBytes, entry[kNameSize]).text()));
      offset += kBytes + entry[kNameSize] + entry[kExtraSize] + entry[kCommentSize];
    }
  }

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

  SharedBytes packed_bytes(const ZipRecord& entry) const {
    using namespace local_header;
    const size_t offset = entry[directory_entry::kLocalHeader];
    const ZipRecord header = record_at(offset, kMagic, kBytes);
    return range(offset + kBytes + header[kNameSize] + header[kExtraSize],
                 entry[directory_entry::kPackedSize]);
  }

  SharedBytes unpack(const ZipRecord& entry) {
    using namespace directory_entry;
    constexpr size_t kEncrypted = 1;
    constexpr size_t kStored = 0;
    constexpr size_t kDeflated = 8;
    expect_supported((entry[kFlags] & kEncrypted) == 0, "it is encrypted; unpack the archive");
    expect_supported(!S_ISLNK(entry[kUnixMode]), "it is a symbolic link; archive the file itself");
    expect_supported(entry[kMethod] == kStored || entry[kMethod] == kDeflated,
                     "it is compressed by method {}; expected stored (0) or deflated (8)",
                     entry[kMethod]);
    expect_32_bits(std::max({entry[kSize], entry[kPackedSize], entry[kLocalHeader]}));
    unpacked_bytes_ += entry[kSize];
    expect_supported(
        unpacked_bytes_ <= max_unpacked_bytes(bytes_.size()),
        "an archive of {} bytes would unpack to {}, as a zip bomb does; if you trust it, "
        "unpack it and open the folder",
        bytes_.size(), unpacked_bytes_);

    SharedBytes bytes = packed_bytes(entry);
    if (entry[kMethod] == kDeflated) bytes = inflate(bytes.span(), entry[kSize]);
    expect(bytes.size() == entry[kSize] && crc32(bytes.span()) == entry[kCrc],
           "its checksum is wrong; the archive is corrupt");
    // Model files align their weights from their own start.
    const bool fits = is_aligned(bytes.data(), kAlignment);
    return fits ? bytes : SharedBytes::copy_of(bytes.data(), bytes.size());
  }

  SharedBytes bytes_;
  std::vector<ZipRecord> entries_;
  std::vector<std::string> names_;  // of the entries
  std::string root_;                // empty, or a folder with its slash
  size_t unpacked_bytes_ = 0;
};

}  // namespace

bool starts_as_zip(const SharedBytes& bytes) {
  return bytes.text().starts_with(local_header::kMagic);
}

std::unique_ptr<Files> open_zip(const SharedBytes& bytes) {
  auto zip = std::make_unique<Zip>(bytes);
  zip->enter_package();
  return zip;
}

std::unique_ptr<Files> open_appended_zip(const SharedBytes& bytes) {
  if (find_end_record(bytes) == std::string_view::npos) return nullptr;
  return std::make_unique<Zip>(bytes);
}

}  // namespace plait::nnpackage
