// The types of operands: what is valid, what is known of the size, and what agrees.
#pragma once

#include <optional>
#include <span>

#include "compat/nnapi/translate/operands.h"
#include "graph/shape.h"
#include "plait/compat/NeuralNetworks.h"

namespace plait::nnapi {

// As in an Operand: 0 is unknown, and so is the rank if there are none.
using Dimensions = std::vector<uint32_t>;

// These two validate what they read.
Operand operand_from(const ANeuralNetworksOperandType& type);
void set_channel_scales(Operand& operand, const ANeuralNetworksSymmPerChannelQuantParams& params);

// Nothing if that is not known yet.
std::optional<size_t> known_bytes(const Operand& operand);
Shape as_shape(std::span<const uint32_t> dimensions);

// Fills in what was unknown. Throws if `more` contradicts what was known.
void learn_dimensions(Operand& operand, std::span<const uint32_t> more);
// The same for a whole type, which may differ in nothing else.
void learn_type(Operand& operand, const Operand& more);

}  // namespace plait::nnapi
