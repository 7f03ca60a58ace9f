// What the samples tell of a float model's activations.
#pragma once

#include "graph/model.h"
#include "quantize/quantize.h"

namespace plait::quantize {

struct Statistics {
  explicit Statistics(const Graph& graph)
      : ranges(graph.tensors.size()), input_means(graph.operations.size()) {}

  IdVector<TensorId, Range> ranges;  // for each activation to cover; some may not be finite
  // For each layer, the mean of each channel of its input. Empty without samples.
  IdVector<OperationId, std::vector<double>> input_means;
};

// One pass over the samples finds extremes and means. For 8 bits, a second fills histograms.
Statistics calibrate(const Model& model, const Request& request);

}  // namespace plait::quantize
