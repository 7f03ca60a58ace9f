#include <algorithm>
#include <cstring>

#include "backends/reference/families.h"
#include "backends/reference/fingerprint.h"

namespace plait::reference {
namespace {

size_t row_bytes(const Tensor& tensor) { return product(tensor.shape, 1) * size_of(tensor.dtype); }

void compute(const LookUp& /*op*/, const Call& call) {
  const std::span keys(call.in<int32_t>(LookUp::kKeys), call.input(LookUp::kKeys).elements());
  if (!std::ranges::is_sorted(keys)) fail(ErrorCode::run_failed, "the keys do not ascend");
  const size_t size = row_bytes(call.output());
  std::fill_n(call.out(), call.output().bytes(), std::byte{0});
  for (int64_t i = 0; i < call.output(1).elements(); ++i) {
    const int32_t wanted = call.in<int32_t>(LookUp::kWanted)[i];
    const auto found = std::lower_bound(keys.begin(), keys.end(), wanted);
    const bool is_hit = found != keys.end() && *found == wanted;
    call.out<uint8_t>(1)[i] = is_hit ? 1 : 0;
    if (!is_hit) continue;
    std::copy_n(call.in(LookUp::kRows) + (found - keys.begin()) * size, size,
                call.out() + i * size);
  }
}

// `key` has room for a seed and an item.
bool projected_bit(const Call& call, float seed, std::span<std::byte> key) {
  const auto* weights = call.in<float>(HashProjection::kWeights);
  const size_t size = key.size() - sizeof seed;
  std::memcpy(key.data(), &seed, sizeof seed);
  double sum = 0;
  for (int64_t i = 0; i < call.input(HashProjection::kItems).shape[0]; ++i) {
    call.poll();
    std::copy_n(call.in(HashProjection::kItems) + i * size, size, key.data() + sizeof seed);
    const auto hash = static_cast<double>(static_cast<int64_t>(fingerprint(key)));
    sum += weights != nullptr ? weights[i] * hash : hash;
  }
  return sum > 0;
}

void compute(const HashProjection& op, const Call& call) {
  using enum HashProjection::Kind;
  const std::span<std::byte> key =
      call.scratch<std::byte>(sizeof(float) + row_bytes(call.input(HashProjection::kItems)));
  const int64_t width = op.kind == bits ? 1 : call.input(HashProjection::kSeeds).shape[1];
  const auto* seed = call.in<float>(HashProjection::kSeeds);
  for (int64_t i = 0; i < call.output().elements(); ++i) {
    uint64_t word = op.kind == buckets ? i : 0;
    for (int64_t bit = 0; bit < width; ++bit) {
      word = word << 1 | (projected_bit(call, *seed++, key) ? 1 : 0);
    }
    call.out<int32_t>()[i] = static_cast<int32_t>(word);
  }
}

}  // namespace

void evaluate(const OneOf<HashingOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
