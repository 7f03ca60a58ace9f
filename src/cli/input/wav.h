// WAV files, by libsndfile. That library and its codecs are opened only when a sound is read, so no
// other use of the command needs them or waits for them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace plait::cli {

struct Sound {
  int64_t sample_rate;
  int64_t channels;
  std::vector<float> samples;  // from -1 to 1, with the channels interleaved

  int64_t frames() const { return std::ssize(samples) / channels; }
};

Sound decode_wav(std::string_view content);

}  // namespace plait::cli
