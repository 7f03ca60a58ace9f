#include <random>

#include "backends/reference/families.h"
#include "backends/reference/numbers.h"

namespace plait::reference {
namespace {

uint64_t fresh_state() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

uint64_t split_mix(uint64_t word) {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

void compute(const RandomWords& /*op*/, const Call& call) {
  uint64_t state = call.has_input(RandomWords::kState) ? read_integer(call, RandomWords::kState, 0)
                                                       : fresh_state();
  for (uint64_t& word : std::span(call.out<uint64_t>(), call.output().elements())) {
    word = split_mix(state += RandomWords::kStride);
  }
}

}  // namespace

void evaluate(const OneOf<RandomOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
