// When a processor is busy.
#pragma once

#include <algorithm>
#include <map>

namespace plait::heft {

class Timeline {
 public:
  // Takes the first gap from `ready` on that is long enough, and returns when the work ends.
  // If there is none nearby, the work goes last, so that a wide graph takes no quadratic time.
  double book(double ready, double duration) {
    if (ready + duration == ready) return ready;
    double start = ready;
    auto next = busy_.upper_bound(ready);
    for (int tried = 0; next != busy_.end() && next->second < start + duration; ++next) {
      if (++tried == kMostGapsTried) next = std::prev(busy_.end());
      start = next->first;
    }
    busy_.emplace_hint(next, start + duration, start);
    return start + duration;
  }

  // Undoes a booking.
  void cancel(double ready, double duration, double end) {
    if (ready + duration != ready) busy_.erase(end);
  }

 private:
  static constexpr int kMostGapsTried = 64;

  std::map<double, double> busy_;  // from each interval's end to its start
};

}  // namespace plait::heft
