#include "import/zip_archive.h"

#include <minizip/unzip.h>
#include <sys/stat.h>

#include <algorithm>

#include "graph/node.h"

namespace plait {
namespace {

void expect_sound_archive(bool sound) { expect(sound, "the zip archive is truncated or corrupt"); }

// What minizip takes for a file.
struct MemoryFile {
  SharedBytes bytes;
  size_t position = 0;

  static MemoryFile& of(void* stream) { return *static_cast<MemoryFile*>(stream); }

  static uLong read(void* /*opaque*/, void* stream, void* to, uLong size) {
    MemoryFile& file = of(stream);
    const size_t count = file.bytes.text().copy(static_cast<char*>(to), size, file.position);
    file.position += count;
    return count;
  }

  static long seek(void* /*opaque*/, void* stream, ZPOS64_T offset, int origin) {
    MemoryFile& file = of(stream);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += file.position;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += file.bytes.size();
    if (offset > file.bytes.size()) return -1;
    file.position = offset;
    return 0;
  }

  unzFile open_archive() {
    zlib_filefunc64_def calls{
        .zopen64_file = [](void* self, const void*, int) { return self; },
        .zread_file = read,
        .ztell64_file = [](void*, void* stream) -> ZPOS64_T { return of(stream).position; },
        .zseek64_file = seek,
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = this};
    return unzOpen2_64("", &calls);
  }
};

void expect_readable(const unz_file_info64& entry) {
  constexpr uLong kEncrypted = 1;
  expect_supported((entry.flag & kEncrypted) == 0, "it is encrypted; unpack the archive");
  expect_supported(!S_ISLNK(entry.external_fa >> 16),
                   "it is a symbolic link; archive the file itself");
  expect_supported(entry.compression_method == 0 || entry.compression_method == Z_DEFLATED,
                   "it is compressed by method {}; expected stored (0) or deflated (8)",
                   entry.compression_method);
  // That fills the usual field with ones, and minizip 1.1 then misses the true size.
  expect_supported(std::max(entry.compressed_size, entry.uncompressed_size) != UINT32_MAX,
                   "its size is stored as ZIP64, which is not supported; unpack the archive");
}

class Minizip final : public ZipArchive {
 public:
  Minizip(SharedBytes bytes, size_t most_growth)
      : file_{std::move(bytes)},
        archive_(file_.open_archive(), unzClose),
        most_bytes_((size_t{64} << 20) + most_growth * file_.bytes.size()) {
    if (!is_open()) return;
    unz_global_info64 directory{};
    unzGetGlobalInfo64(archive_.get(), &directory);
    for (size_t i = 0; i < directory.number_entry; ++i) {
      expect_sound_archive((i == 0 ? unzGoToFirstFile : unzGoToNextFile)(archive_.get()) == UNZ_OK);
      names_.push_back(current_name());
      unzGetFilePos64(archive_.get(), &places_.emplace_back());
    }
  }

  bool is_open() const { return archive_ != nullptr; }

  const std::vector<std::string>& names() const override { return names_; }

  SharedBytes read(size_t entry) override {
    expect_sound_archive(unzGoToFilePos64(archive_.get(), &places_[entry]) == UNZ_OK);
    const unz_file_info64 info = current_entry();
    expect_readable(info);
    const size_t size = info.uncompressed_size;
    expect_supported(size <= most_bytes_ - unpacked_bytes_,
                     "an archive of {} bytes would unpack to {}, as a zip bomb does; if you trust "
                     "it, unpack it and open what it holds",
                     file_.bytes.size(), unpacked_bytes_ + size);
    unpacked_bytes_ += size;
    return unpack_current(size);
  }

 private:
  unz_file_info64 current_entry(std::span<char> name = {}) const {
    unz_file_info64 info{};
    expect_sound_archive(unzGetCurrentFileInfo64(archive_.get(), &info, name.data(), name.size(),
                                                 nullptr, 0, nullptr, 0) == UNZ_OK);
    return info;
  }

  std::string current_name() const {
    std::string name(current_entry().size_filename, '\0');
    current_entry(name);
    return name;
  }

  AlignedBytes unpack_current(size_t size) const {
    constexpr size_t kLongestRead = 1 << 30;
    AlignedBytes bytes(size);
    expect_sound_archive(unzOpenCurrentFile(archive_.get()) == UNZ_OK);
    for (size_t done = 0; done < size;) {
      const int count = unzReadCurrentFile(archive_.get(), bytes.data() + done,
                                           std::min(size - done, kLongestRead));
      expect_sound_archive(count > 0);
      done += count;
    }
    expect(unzCloseCurrentFile(archive_.get()) == UNZ_OK,
           "its checksum is wrong; the archive is corrupt");
    return bytes;
  }

  MemoryFile file_;
  std::unique_ptr<void, int (*)(unzFile)> archive_;
  size_t most_bytes_;
  std::vector<std::string> names_;
  std::vector<unz64_file_pos> places_;  // in the directory
  size_t unpacked_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ZipArchive> ZipArchive::find(SharedBytes bytes, size_t most_growth) {
  auto archive = std::make_unique<Minizip>(std::move(bytes), most_growth);
  if (!archive->is_open()) return nullptr;
  return archive;
}

std::unique_ptr<ZipArchive> ZipArchive::open(SharedBytes bytes, size_t most_growth) {
  std::unique_ptr<ZipArchive> archive = find(std::move(bytes), most_growth);
  expect_sound_archive(archive != nullptr && !archive->names().empty());
  return archive;
}

}  // namespace plait
