// Ranges for a caller who sees each input only once, as a device does that quantizes a model from
// the runs that it serves.
#pragma once

#include <memory>
#include <span>

#include "graph/model.h"
#include "quantize/range.h"
#include "quantize/samples.h"
#include "runtime/options.h"

namespace plait::quantize {

class Probe;

class Recorder {
 public:
  // For the input shapes that the model declares. Throws if it could not be quantized.
  explicit Recorder(const Model& model, const Options& options = {});
  ~Recorder();

  // Runs the float model, and gives the least and greatest element of each value. Throws if an
  // input is not finite.
  Ranges record(const Sample& sample);

 private:
  std::unique_ptr<Probe> probe_;
};

// One range for each value, from those of many runs. At either end, that share of the runs is left
// out as outliers: 0.01 gives the 1st percentile of the minima and the 99th of the maxima.
Ranges merged(std::span<const Ranges> runs, double outliers = 0);

}  // namespace plait::quantize
