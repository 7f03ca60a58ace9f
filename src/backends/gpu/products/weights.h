// A product's weights, in the order that its kernel reads them (see Packing): neighbouring
// work-items load neighbouring vectors. Quantized weights become 16 bits, less their zero point,
// or floats if the input is.
#pragma once

#include "backends/gpu/job.h"

namespace plait::gpu {

// The device packs constant weights once, and others into the start of the scratch on each run.
class PackedWeights {
 public:
  PackedWeights(const Job& job, const ConvGeometry& conv);

  size_t scratch_bytes() const;
  // Adds the launch that packs them, if one is needed, and returns where they then are.
  Region prepare(LaunchList& launches) const;

 private:
  // The blocks of output channels, in all groups.
  int64_t blocks() const;
  int64_t vectors() const { return blocks() * packing_.taps * packing_.depth; }
  size_t bytes() const { return vectors() * vector_bytes_; }
  void pack(const Region& from, const Region& to, LaunchList& launches) const;

  Packing packing_;
  size_t vector_bytes_;
  int type_;
  Kernel packer_;
  Input decodings_;
  Input stored_;                                // unless they are constant
  std::shared_ptr<const DeviceMemory> packed_;  // if they are
};

}  // namespace plait::gpu
