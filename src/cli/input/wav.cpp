#include "input/wav.h"

#include <sndfile.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "base/shared_library.h"
#include "input/binary.h"

namespace plait::cli {
namespace {

template <class Function>
Function* sndfile_function(const char* name) {
  return with_context(
      [] { return "reading a WAV sound needs libsndfile (the Debian package libsndfile1)"; },
      [&] { return reinterpret_cast<Function*>(load_symbol("libsndfile.so.1", name)); });
}

#define PLAIT_SNDFILE(name) sndfile_function<decltype(name)>(#name)

// What libsndfile takes for a file.
struct SoundStream {
  std::string_view content;
  sf_count_t position = 0;

  static SoundStream& of(void* self) { return *static_cast<SoundStream*>(self); }
  static sf_count_t size(void* self) { return std::ssize(of(self).content); }
  static sf_count_t tell(void* self) { return of(self).position; }

  static sf_count_t seek(sf_count_t offset, int origin, void* self) {
    if (origin != SEEK_SET) offset += origin == SEEK_CUR ? tell(self) : size(self);
    return of(self).position = std::clamp<sf_count_t>(offset, 0, size(self));
  }

  static sf_count_t read(void* to, sf_count_t size, void* self) {
    SoundStream& stream = of(self);
    const size_t count = stream.content.copy(static_cast<char*>(to), size, stream.position);
    stream.position += static_cast<sf_count_t>(count);
    return static_cast<sf_count_t>(count);
  }
};

// libsndfile would read what is there. A writer to a pipe states a huge size, or none.
bool is_cut_short(std::string_view content) {
  constexpr size_t kUnknownSize = 0x7fff0000;
  const size_t stated = number_at(content, 4, 4, std::endian::little);
  return content.starts_with("RIFF") && stated > content.size() && stated < kUnknownSize;
}

}  // namespace

Sound decode_wav(std::string_view content) {
  if (is_cut_short(content)) fail(ErrorCode::invalid_argument, "the WAV sound is truncated");
  SoundStream stream{content};
  SF_VIRTUAL_IO calls{SoundStream::size, SoundStream::seek, SoundStream::read, nullptr,
                      SoundStream::tell};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(
      PLAIT_SNDFILE(sf_open_virtual)(&calls, SFM_READ, &info, &stream), PLAIT_SNDFILE(sf_close));
  if (!file) {
    fail(ErrorCode::invalid_argument, "the WAV sound is damaged or unsupported: {}",
         PLAIT_SNDFILE(sf_strerror)(nullptr));
  }

  // A block at a time, since the header may claim any length.
  Sound sound{info.samplerate, info.channels};
  std::vector<float> block(size_t{4096} * info.channels);
  const auto read = PLAIT_SNDFILE(sf_read_float);
  while (const sf_count_t count = read(file.get(), block.data(), std::ssize(block))) {
    sound.samples.insert(sound.samples.end(), block.begin(), block.begin() + count);
  }
  if (sound.frames() == 0) fail(ErrorCode::invalid_argument, "the WAV sound has no samples");
  sound.samples.resize(sound.frames() * sound.channels);
  return sound;
}

}  // namespace plait::cli
