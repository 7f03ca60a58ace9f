#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <span>

#include "base/arithmetic.h"
#include "base/error.h"

// The linker puts this at the start of each library or program.
// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace plait {
namespace {

std::string_view build_id_among(std::string_view notes, size_t alignment) {
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes.data());
    const size_t start = round_up(sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note, 3) == ELF_NOTE_GNU)
      return notes.substr(start, note.n_descsz);
    notes.remove_prefix(std::min(notes.size(), round_up(start + note.n_descsz, alignment)));
  }
  return {};
}

}  // namespace

void* load_symbol(const std::string& library, const char* symbol) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) fail(ErrorCode::io, "{}", dlerror());
  void* address = dlsym(handle, symbol);
  if (address == nullptr) fail(ErrorCode::invalid_argument, "'{}' has no {}", library, symbol);
  return address;
}

std::string own_folder() {
  Dl_info info{};
  link_map* module = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&module),
          RTLD_DL_LINKMAP);
  // The loader's name for the main program is empty.
  const bool is_library = module != nullptr && module->l_name[0] != '\0';
  std::array<char, PATH_MAX> path{};
  if (realpath(is_library ? module->l_name : "/proc/self/exe", path.data()) == nullptr) return ".";
  const std::string_view file = path.data();
  return std::string(file.substr(0, file.rfind('/')));
}

std::string_view own_build_id() {
  const auto* image = reinterpret_cast<const char*>(&__ehdr_start);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(image + __ehdr_start.e_phoff),
                           __ehdr_start.e_phnum);
  const auto first = std::ranges::find(segments, ElfW(Word){PT_LOAD}, &ElfW(Phdr)::p_type);
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view notes(image + (segment.p_vaddr - first->p_vaddr), segment.p_memsz);
    const std::string_view id = build_id_among(notes, std::max<size_t>(segment.p_align, 4));
    if (!id.empty()) return id;
  }
  return {};
}

}  // namespace plait
