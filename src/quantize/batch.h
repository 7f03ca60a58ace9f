// Tells a batch from a sequence, which a model declares alike: as an open first axis.
#pragma once

#include "graph/model.h"
#include "quantize/samples.h"

namespace plait::quantize {

// Whether the model gives for `whole` what it gives for each of its `parts` alone. If only one of
// the two forms runs at all, that decides.
bool is_batch_of(const Model& model, const Sample& whole, std::span<const Sample> parts);

}  // namespace plait::quantize
