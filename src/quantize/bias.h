// A layer's bias: its correction for the rounding of the weights, and its integer form.
#pragma once

#include "quantize/weights.h"

namespace plait::quantize {

// One for each output channel; zeros if the layer has none.
std::vector<float> bias_of(const Graph& graph, const Operation& layer);
void set_bias(Graph& graph, Operation& layer, Tensor constant);

// Rounding errors in the weights do not cancel where the input's mean is not zero, as after a ReLU.
// They shift each output channel by a constant, which this takes out of the bias.
void correct_bias(const Graph& graph, const Operation& layer, std::span<const double> input_means,
                  const Weights& exact, const Tensor& rounded, std::span<float> bias);

// For each channel, the finest scale of the weights at which the bias still fits in its type, and
// the multiplier in the fixed-point form that other runtimes give it.
std::vector<float> least_weight_scales(std::span<const float> bias, const Tensor& input,
                                       const Tensor& output);

Tensor float_bias(const std::vector<float>& bias, const std::string& name_of_weights);

// In units of the input's scale times the weights': int64 beside int16, and otherwise int32.
Tensor integer_bias(std::span<const float> bias, const Tensor& input, const Tensor& weights);

}  // namespace plait::quantize
