#include "backends/gpu/footprint.h"

#include <bitset>

namespace plait::gpu {
namespace {

// Rows of two pieces of one concatenation take turns, and so share no byte.
bool are_woven(const Region& first, const Region& second) {
  if (first.pitch == 0 || first.pitch != second.pitch) return false;
  const size_t shift = (second.start.offset - first.start.offset) % first.pitch;
  return shift >= first.row_bytes && shift + second.row_bytes <= first.pitch;
}

bool overlap(const Region& a, const Region& b) {
  if (a.start.buffer != b.start.buffer) return false;
  const auto& [first, second] = a.start.offset <= b.start.offset ? std::tie(a, b) : std::tie(b, a);
  return second.start.offset < first.start.offset + first.bytes && !are_woven(first, second);
}

}  // namespace

Footprint::Footprint(const Launch& launch) {
  for (const auto& argument : launch.arguments) {
    const auto* operand = std::get_if<Operand>(&argument);
    if (operand != nullptr && operand->region.bytes > 0 && !operand->is_atomic)
      operands_.push_back(*operand);
  }
}

bool Footprint::conflicts_with(const Footprint& other) const {
  for (const Operand& a : operands_) {
    for (const Operand& b : other.operands_) {
      if ((a.is_written || b.is_written) && overlap(a.region, b.region)) return true;
    }
  }
  return false;
}

Predecessors predecessors_among(std::span<const Footprint* const> launches) {
  std::vector<std::bitset<kMostOrderedLaunches>> ancestors(launches.size());
  Predecessors predecessors(launches.size());
  for (size_t i = 0; i < launches.size(); ++i) {
    for (size_t earlier = i; earlier-- > 0;) {
      if (ancestors[i][earlier] || !launches[i]->conflicts_with(*launches[earlier])) continue;
      predecessors[i].push_back(earlier);
      ancestors[i] |= ancestors[earlier];
      ancestors[i][earlier] = true;
    }
  }
  return predecessors;
}

}  // namespace plait::gpu
