// Repeated timings, in bounded memory: a long series is thinned evenly, so that measuring does not
// show in the peak memory that is reported.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace plait::cli {

using Milliseconds = std::chrono::duration<double, std::milli>;

class Samples {
 public:
  void add(Milliseconds time) {
    min_ms_ = std::min(min_ms_, time.count());
    if (count_++ % stride_ != 0) return;
    kept_.push_back(static_cast<float>(time.count()));
    if (kept_.size() == kMostKept) thin();
  }

  size_t count() const { return count_; }
  double min_ms() const { return min_ms_; }
  double median_ms() const { return quantile_ms(0.5); }

  // The least time that `fraction` of the samples do not exceed. There must be a sample.
  double quantile_ms(double fraction) const {
    std::vector<float> times = kept_;
    const auto rank = std::lround(std::ceil(fraction * static_cast<double>(times.size())));
    const auto chosen = times.begin() + (rank - 1);
    std::nth_element(times.begin(), chosen, times.end());
    return std::max<double>(*chosen, min_ms_);  // rounding to float may have lowered it
  }

 private:
  static constexpr size_t kMostKept = 1 << 14;

  void thin() {
    for (size_t i = 0; i < kMostKept / 2; ++i) kept_[i] = kept_[2 * i];
    kept_.resize(kMostKept / 2);
    stride_ *= 2;
  }

  std::vector<float> kept_;
  size_t count_ = 0;
  size_t stride_ = 1;
  double min_ms_ = INFINITY;
};

}  // namespace plait::cli
