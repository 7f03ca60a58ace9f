#include <bit>
#include <cmath>
#include <numeric>

#include "backends/reference/families.h"

namespace plait::reference {
namespace {

// An unsigned integer that is ordered as the element is.
uint64_t sort_key(const Call& call, int64_t index) {
  constexpr uint64_t kMiddle = uint64_t{1} << 63;
  const DType dtype = call.input().dtype;
  if (dtype == DType::u64) return call.in<uint64_t>()[index];
  if (!is_float(dtype)) return kMiddle + element_as<int64_t>(dtype, call.in(), index);
  const auto value = element_as<double>(dtype, call.in(), index);
  if (std::isnan(value)) return UINT64_MAX;
  const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
  return value < 0 ? kMiddle - magnitude : kMiddle + magnitude;
}

void compute(const RankRows& /*op*/, const Call& call) {
  const int64_t width = call.input().shape[1];
  const std::span keys = call.scratch<uint64_t>(call.input().elements());
  for (int64_t i = 0; i < std::ssize(keys); ++i) keys[i] = sort_key(call, i);
  const auto precedes = [&](int64_t a, int64_t b) {
    call.poll();
    return std::ranges::lexicographical_compare(keys.subspan(a * width, width),
                                                keys.subspan(b * width, width));
  };
  const std::span rows = call.scratch<int64_t>(call.output().elements());
  std::iota(rows.begin(), rows.end(), 0);
  std::sort(rows.begin(), rows.end(), precedes);
  for (int64_t i = 0, rank = 0; i < std::ssize(rows); ++i) {
    if (i > 0 && precedes(rows[i - 1], rows[i])) ++rank;
    call.out<int64_t>()[rows[i]] = rank;
  }
}

}  // namespace

void evaluate(const OneOf<OrderingOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
