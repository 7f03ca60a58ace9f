#include "quantize/histogram.h"

namespace plait::quantize {
namespace {

constexpr int kBins = 2048;
constexpr int kSteps = 255;
// Clipping always errs towards zero, so it does not average out as rounding does. And the inputs to
// come will have longer tails than the samples.
constexpr double kWeightOfClipping = 4;

// The squared error of the range between any two edges of the bins, in units of one bin.
class RangeCosts {
 public:
  explicit RangeCosts(std::span<const uint64_t> counts) : below_(1) {
    for (int bin = 0; bin < kBins; ++bin) {
      const auto count = static_cast<double>(counts[bin]);
      const double centre = bin + 0.5;
      const Moments sum = below_.back();
      below_.push_back(
          {sum.count + count, sum.first + count * centre, sum.second + count * centre * centre});
    }
  }

  double operator()(int low, int high) const {
    const double step = static_cast<double>(high - low) / kSteps;
    const double rounding = (below_[high].count - below_[low].count) * step * step / 12;
    const double clipped_above = below_[kBins].about(high) - below_[high].about(high);
    return rounding + kWeightOfClipping * (below_[low].about(low) + clipped_above);
  }

 private:
  struct Moments {
    double count = 0;
    double first = 0;
    double second = 0;

    // The sum of the squared distances from that point.
    double about(double point) const { return second - 2 * point * first + point * point * count; }
  };

  std::vector<Moments> below_;  // each edge
};

}  // namespace

Histogram::Histogram(Range extent) : extent_(extent), counts_(kBins) {}

void Histogram::add(std::span<const float> values) {
  constexpr float kRounder = 0x1.8p23F;  // a sum with it has no fraction
  const float bins_per_unit = kBins / extent_.width();
  const float steps_per_unit = kSteps / extent_.width();
  double error = 0;
  for (const float each : values) {
    const float value = std::min(extent_.max, std::max(extent_.min, each));
    const int bin = std::min(kBins - 1, static_cast<int>((value - extent_.min) * bins_per_unit));
    counts_[bin] += value != 0 ? 1 : 0;  // every range holds zero exactly
    const float steps = value * steps_per_unit;
    const float lost = steps - (steps + kRounder - kRounder);
    error += lost * lost;
  }
  unclipped_error_ += error * kBins * kBins / (kSteps * kSteps);
}

Range Histogram::best_range() const {
  constexpr int kRounds = 3;  // the two ends hardly depend on each other
  const RangeCosts cost(counts_);
  const double bin_width = double{extent_.width()} / kBins;
  const double zero = -extent_.min / bin_width;
  int low = 0;
  int high = kBins;
  for (int round = 0; round < kRounds; ++round) {
    for (int edge = kBins; edge >= zero && edge > low; --edge) {
      if (cost(low, edge) < cost(low, high)) high = edge;
    }
    for (int edge = 0; edge <= zero && edge < high; ++edge) {
      if (cost(edge, high) < cost(low, high)) low = edge;
    }
  }
  if (unclipped_error_ <= cost(low, high)) return extent_;
  return {static_cast<float>((low - zero) * bin_width),
          static_cast<float>((high - zero) * bin_width)};
}

}  // namespace plait::quantize
