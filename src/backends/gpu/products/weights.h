// A product's weights, in the order that its kernel reads them (see Packing): neighbouring
// work-items load neighbouring vectors. Quantized weights become 16 bits, less their zero point,
// or floats if the input is. Floats have the type that the precision stores.
#pragma once

#include "backends/gpu/job.h"

namespace plait::gpu {

// The device packs constant weights once, and others into the start of the scratch on each run.
class PackedWeights {
 public:
  PackedWeights(const Job& job, const ConvGeometry& conv);

  DType dtype() const { return dtype_; }
  size_t scratch_bytes() const;
  // Adds the launch that packs them, if one is needed, and returns where they then are.
  Region prepare(LaunchList& launches) const;

 private:
  // The blocks of output channels, in all groups.
  int64_t blocks() const;
  int64_t vectors() const { return blocks() * packing_.taps * packing_.depth; }
  size_t bytes() const { return vectors() * block_bytes(dtype_); }
  void pack(const Region& from, const Region& to, LaunchList& launches) const;

  Packing packing_;
  DType dtype_;
  int type_;
  Kernel packer_;
  Failure overflow_;
  Input decodings_;
  Input stored_;                                // unless they are constant
  std::shared_ptr<const DeviceMemory> packed_;  // if they are
};

// Constant weights of one group as [channel][tap][depth] of that type, with zeros after each tap's
// real inputs. If the file has them so, they are shared with any look-up that reads them. 8-bit
// ones keep their zero point, less 128 if they were unsigned.
Input weight_rows(const Job& job, const ConvGeometry& conv, DType dtype, int64_t depth);

// Whether the file has them as [channel][tap][depth].
bool is_stored_in_rows(const ConvGeometry& conv);

}  // namespace plait::gpu
