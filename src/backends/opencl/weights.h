// A product's weights, in the order that its kernel reads them (see Packing): neighbouring
// work-items load neighbouring vectors. Quantized weights become 16 bits, less their zero point.
#pragma once

#include "backends/opencl/job.h"

namespace plait::opencl {

// Constant weights are packed once, on the host. Others are packed into scratch on each run.
class PackedWeights {
 public:
  PackedWeights(const Job& job, const ConvGeometry& conv);

  // A depthwise convolution is packed as one group with a depth of 1.
  const Packing& packing() const { return packing_; }
  // The blocks of output channels, in all groups.
  int64_t blocks() const;
  size_t scratch_bytes() const;
  // Adds the launch that packs them, if one is needed, and returns where they then are.
  Address prepare(Launches& launches) const;

 private:
  int64_t vectors() const { return blocks() * packing_.taps * packing_.depth; }

  Packing packing_;
  size_t vector_bytes_;
  Input weights_;  // packed already, unless there is a packer
  std::optional<Kernel> packer_;
  int type_;
  Input zeros_;
};

}  // namespace plait::opencl
