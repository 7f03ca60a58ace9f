#include "runtime/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace plait {
namespace {

void check(const Sampling& sampling) {
  if (!std::isfinite(sampling.temperature) || sampling.temperature < 0) {
    fail(ErrorCode::invalid_argument, "the temperature is {}; expected 0 or more",
         sampling.temperature);
  }
  if (!(sampling.top_p > 0 && sampling.top_p <= 1)) {
    fail(ErrorCode::invalid_argument, "top_p is {}; expected more than 0, and at most 1",
         sampling.top_p);
  }
}

}  // namespace

int32_t Sampler::sample(std::span<const float> logits, const Sampling& sampling) {
  check(sampling);
  const auto likeliest = std::ranges::max_element(logits);
  if (std::ranges::any_of(logits, [](float logit) { return std::isnan(logit); }) ||
      std::isinf(*likeliest)) {
    fail(ErrorCode::run_failed, "the model's logits are not finite");
  }
  if (sampling.temperature == 0) return static_cast<int32_t>(likeliest - logits.begin());

  candidates_.clear();
  for (int32_t token = 0; token < std::ssize(logits); ++token)
    candidates_.push_back({logits[token], token});
  if (sampling.top_k > 0 && sampling.top_k < candidates_.size()) {
    std::partial_sort(candidates_.begin(),
                      candidates_.begin() + static_cast<ptrdiff_t>(sampling.top_k),
                      candidates_.end());
    candidates_.resize(sampling.top_k);
  }
  for (Candidate& each : candidates_)
    each.weight = std::exp((each.weight - *likeliest) / sampling.temperature);
  if (sampling.top_p < 1) keep_nucleus(sampling.top_p);

  // The standard's distributions differ between libraries.
  double left = static_cast<double>(engine_() >> 11) * 0x1p-53 * total();
  for (const Candidate& each : candidates_) {
    left -= each.weight;
    if (left < 0) return each.token;
  }
  return static_cast<int32_t>(likeliest - logits.begin());
}

double Sampler::total() const {
  double sum = 0;
  for (const Candidate& each : candidates_) sum += each.weight;
  return sum;
}

void Sampler::keep_nucleus(double share) {
  const double all = total();
  // Those below this have too little together to be needed, which spares sorting most of them.
  const double least = (1 - share) * all / static_cast<double>(candidates_.size());
  std::erase_if(candidates_, [&](const Candidate& each) { return each.weight < least; });
  std::sort(candidates_.begin(), candidates_.end());
  size_t kept = 0;
  for (double sum = 0; kept < candidates_.size() && sum < share * all; ++kept)
    sum += candidates_[kept].weight;
  candidates_.resize(kept);
}

}  // namespace plait
