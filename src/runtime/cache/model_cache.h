// The quick second start: a model's optimized graphs and packed weights, kept on the disk.
//
// An entry is used only if its digest is that of the whole imported model, its pieces have their
// checksums, and its graphs pass the verifier. Whatever goes wrong with it costs only time.
#pragma once

#include "runtime/cache/graph_codec.h"
#include "runtime/options.h"
#include "runtime/resources.h"

namespace plait {

// The model with the graphs that `optimize` gives, or gave in an earlier process. From then on
// `resources.weights` draws on the same entry, and adds to it.
Model with_cached_graphs(const Model& model, const Options& options, Resources& resources,
                         FunctionRef<Graphs()> optimize);

}  // namespace plait
