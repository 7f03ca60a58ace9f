#include "report/comparison/judgement.h"

#include <cmath>

#include "report/comparison/floats.h"

namespace plait {

std::string to_string(Finding finding) {
  if (finding == Finding::good) return "good";
  return finding == Finding::bad ? "bad" : "unjudged";
}

Judgement Judgement::of(Deviation deviation, double allowed) {
  if (std::isinf(allowed)) {
    return {Finding::unjudged, std::move(deviation), allowed,
            "rounding alone can change its shape, or whether it is finite"};
  }
  return {deviation.error <= allowed ? Finding::good : Finding::bad, std::move(deviation), allowed};
}

void Judgement::excuse_because(std::string reason) {
  if (finding != Finding::bad) return;
  finding = Finding::unjudged;
  excuse = std::move(reason);
}

bool Judgement::is_worse_than(const Judgement& other) const {
  return std::pair(finding, deviation.error) > std::pair(other.finding, other.deviation.error);
}

double tolerance_for(DType dtype, double tolerance) {
  if (!is_inexact(dtype)) return 0;
  if (dtype == DType::bf16) return std::max(tolerance, 0x1p-5);
  return dtype == DType::f16 ? std::max(tolerance, 0x1p-8) : tolerance;
}

Tensor Nudge::operator()(Tensor array) {
  if (!is_inexact(array.dtype)) return array;
  const double reach = sign_ * tolerance_for(array.dtype, tolerance_);
  AlignedBytes bytes(array.bytes());
  with_type(part_type(array.dtype), [&]<class T>() {
    T* parts = reinterpret_cast<T*>(bytes.data());
    for (int64_t i = 0, count = part_count(array); i < count; ++i) {
      const double value = part_at(array, i);
      const double share = static_cast<double>(engine_()) * 0x1p-32 - 0.5;
      parts[i] = static_cast<T>(value * (1 + share * reach));
      // The lowest float, which masks are made of, must not turn infinite.
      if (std::isinf(static_cast<double>(parts[i]))) parts[i] = static_cast<T>(value);
    }
  });
  array.constant = std::move(bytes);
  return array;
}

Tensor Nudge::by_blocks(Tensor array) {
  constexpr int64_t kBlock = 32;
  AlignedBytes bytes(array.bytes());
  const auto* from = reinterpret_cast<const float*>(array.constant.data());
  auto* to = reinterpret_cast<float*>(bytes.data());
  for (int64_t first = 0; first < array.elements(); first += kBlock) {
    const std::span block(from + first, std::min(kBlock, array.elements() - first));
    float largest = 0;
    for (const float value : block)
      largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    for (const float value : block)
      *to++ = static_cast<float>(value + largest * sign_ / (engine_() % 2 == 0 ? 254 : -254));
  }
  array.constant = std::move(bytes);
  return array;
}

double allowance_by_nudging(const Tensor& expected, FunctionRef<Tensor(int trial)> nudged) {
  double farthest = 0;
  for (int trial = 0; trial < Nudge::kTrials; ++trial) {
    farthest = std::max(farthest, deviation(nudged(trial), expected).error);
  }
  return 2 * farthest;
}

}  // namespace plait
