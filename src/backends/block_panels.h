// Brings the weights of a fully connected layer into the form of panel_format.h.
#pragma once

#include "backends/panel_format.h"
#include "backends/weight_cache.h"
#include "graph/node.h"
#include "graph/packed.h"

namespace plait {

class BlockPanels {
 public:
  // Packed weights, and beside a float input those that are constant int8 or 16-bit floats.
  static bool takes(const Node& product);

  // The matrix outlives it. It is [channels, inputs] unless it is transposed.
  BlockPanels(const Tensor& weights, bool is_transposed, int lanes);

  const PanelFormat& format() const { return format_; }
  int64_t channels() const { return channels_; }
  int64_t inputs() const { return inputs_; }
  int bits() const;  // of a code
  int64_t count() const;
  size_t panel_bytes() const { return format_.bytes * lanes_; }
  size_t bytes() const { return count() * panel_bytes(); }
  // For the weight cache: all that `pack` depends on, other than the constant's bytes.
  std::string name(const WeightCache& cache) const;

  // The file's pages are released as it goes, so that a large matrix is never in memory twice.
  void pack(std::byte* to) const;

 private:
  const Tensor& weights_;
  bool is_transposed_;
  int lanes_;
  int64_t channels_;
  int64_t inputs_;
  PanelFormat format_;
};

}  // namespace plait
