// The layers in loops, branches and other signatures. Samples reach the main graph alone, so these
// can only have their weights quantized, and they get more precision as one group.
#pragma once

#include "quantize/blueprint.h"

namespace plait::quantize {

// Gives them the scheme's forms, but none narrower than `least`. Returns the narrowest that it
// gave. Throws if there is such a layer and the scheme quantizes activations.
Form narrow_other_graphs(Model& model, Scheme scheme, Form least = Form::integer);

}  // namespace plait::quantize
