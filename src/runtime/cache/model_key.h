// What tells one entry of the model cache from another.
//
// It is taken from the imported graphs and not from files. So it covers external data, packages,
// other ports and other shapes alike, and has no use for a path or a time stamp.
#pragma once

#include "runtime/cache/graph_codec.h"
#include "runtime/options.h"
#include "runtime/resources.h"

namespace plait {

// All but the model that the rewrites and the packing depend on: the build, the processor, and
// some of the options.
std::string circumstances_of(const Options& options, const Resources& resources);

// Where to look. It reads little of the model, so two that differ may share a name, and would then
// only take turns.
std::string entry_name(const Model& model, const std::string& circumstances);

// What an entry must match. Each has a random seed, so no model can be made to pass for another.
class ModelKey {
 public:
  ModelKey(const Model& model, const std::string& circumstances, uint64_t seed);

  uint64_t seed() const { return seed_; }
  // The imported model's.
  const Constants& constants() const { return constants_; }
  size_t constant_bytes() const;
  // Reads every byte of them.
  Digest digest(ThreadPool* pool = nullptr) const;

 private:
  uint64_t seed_;
  decltype(Model::mapped_files) files_;
  Constants constants_;
  std::array<Digest, 2> outline_;  // of the circumstances and the graphs
};

}  // namespace plait
