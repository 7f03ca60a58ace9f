// How far a quantized model is from the float one, and how fast either is.
#pragma once

#include "quantize/trial.h"

namespace plait::quantize {

// The norm of a difference over the norm of what it differs from, gathered piece by piece.
class RelativeError {
 public:
  // An infinity or a NaN counts for nothing if both have it, and is infinitely wrong otherwise.
  void add(std::span<const float> expected, std::span<const float> actual);
  // For indices and truth values, which are no nearer for being close. The error is then the
  // share of them that differ.
  void add_exact(std::span<const float> expected, std::span<const float> actual);
  // Any change in what was all zeros counts as 1.
  double value() const;

 private:
  double noise_ = 0;
  double signal_ = 0;
  bool is_share_ = false;
};

class Judge {
 public:
  // Both must outlive it.
  Judge(const Model& float_model, const Options& options);

  // That of the worst output. The inputs and outputs of `quantized` may be quantized too.
  // Throws if the float model gives NaN.
  double error_of(const Model& quantized, const Samples& samples, const Progress& progress = {});

 private:
  const Graph& graph_;
  const Options& options_;
  Trial reference_;
};

// The median time of a run of each model, in milliseconds. `sample` is one of the float graph's.
std::pair<double, double> race(const Model& first, const Model& second, const Graph& float_graph,
                               const Sample& sample, const Options& options);

}  // namespace plait::quantize
