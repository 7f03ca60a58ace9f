// Graphs as bytes, for the build that wrote them. Every struct is taken field by field, so no
// operation has code here. A field of a kind that cannot be stored does not compile.
#pragma once

#include <map>

#include "base/digest.h"
#include "graph/model.h"

namespace plait {

using Graphs = decltype(Model::graphs);

// The distinct constants of some graphs, numbered in the order in which they appear.
class Constants {
 public:
  size_t add(const SharedBytes& constant);
  std::optional<size_t> number_of(const SharedBytes& constant) const;
  // One that holds all of `part`. It may miss one if they overlap.
  std::optional<size_t> around(const SharedBytes& part) const;
  const std::vector<SharedBytes>& all() const { return all_; }

 private:
  std::vector<SharedBytes> all_;
  std::map<std::pair<uintptr_t, size_t>, size_t> numbers_;  // by address and size
};

// The result has only the numbers that the constants get in `constants`.
std::string encode(const Graphs& graphs, Constants& constants);
// A digest of the same, which is never in memory whole.
Digest digest_of(const Graphs& graphs, Constants& constants, uint64_t seed);
// Throws if the bytes do not hold graphs. Those that it returns are yet to be verified.
Graphs decode(std::string_view bytes, std::span<const SharedBytes> constants);

// A copy of all else in the model.
Model with_graphs(const Model& model, Graphs graphs);

}  // namespace plait
