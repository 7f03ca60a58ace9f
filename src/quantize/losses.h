// Which operations lose most, and the order in which to give them more precision.
#pragma once

#include "quantize/blueprint.h"
#include "quantize/judge.h"

namespace plait::quantize {

struct Loss {
  std::optional<OperationId> operation;  // none stands for the layers of all other graphs
  Form form;                             // in which it was measured
  double error = 0;
};

// The error of the model with one operation quantized and all others in float, for each that
// computes, the worst first. Without samples it is the error of each one's weights.
std::vector<Loss> rank_losses(const Model& model, const Statistics& statistics,
                              const Blueprint& blueprint, const Samples& samples, Judge& judge,
                              const Progress& progress);

// A transformer has a few values that are hundreds of times the others, and no one 8-bit scale can
// hold both. So a layer that loses much keeps just its weights in integers, if its result goes
// straight into float anyway. That breaks up no run of integer operations.
Forms with_lossy_layers_spared(const Graph& graph, Forms forms, std::span<const Loss> losses);

struct Widening {
  std::optional<OperationId> operation;  // as in a Loss
  Form form;
};

// The steps from `forms` back to the float model, with those first that promise most.
std::vector<Widening> widenings(const Graph& graph, const Forms& forms,
                                std::span<const Loss> losses);

}  // namespace plait::quantize
