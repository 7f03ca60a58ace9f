// How a picture's pixels, from 0 to 255, become the real numbers that a model was trained on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace plait::cli {

// A pixel becomes (pixel - mean) / deviation. Each has no value, one, or one for each colour.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;
  bool is_bgr = false;  // the colours are then put in the reverse order

  bool operator==(const Normalization&) const = default;
  bool is_set() const { return !mean.empty() || !deviation.empty(); }
  // Whether its values are usable, and suit that many channels.
  bool suits(size_t channels) const;
  double mean_of(size_t colour) const { return mean.empty() ? 0 : mean[colour % mean.size()]; }
  double deviation_of(size_t colour) const {
    return deviation.empty() ? 1 : deviation[colour % deviation.size()];
  }
};

// Such as "(pixel - 127.5) / 127.5".
std::string to_string(const Normalization& normalization);

// One of the choices of --normalize. Throws for any other name.
Normalization named_normalization(std::string_view name);

// Throws, with the reason and then a line for each choice.
[[noreturn]] void ask_for_normalization(const std::string& reason);

}  // namespace plait::cli
