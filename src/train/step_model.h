// A step of training as a Model of its own, which is compiled and run like any other.
#pragma once

#include "train/recipe.h"
#include "train/targets.h"
#include "train/weights.h"

namespace plait::train {

// The types and shapes of a batch.
struct BatchForm {
  struct Array {
    DType dtype;
    Shape shape;
    bool sums_along_axis_1 = false;  // see ClassClues

    bool operator==(const Array&) const = default;
  };

  std::vector<Array> inputs;
  std::vector<std::optional<Array>> targets;  // one for each of the model's outputs

  bool operator==(const BatchForm&) const = default;
};

inline constexpr std::string_view kEvaluation = "evaluation";

struct StepModel {
  Model model;
  std::vector<Classes> classes;  // of each output that has a target, under cross-entropy
};

// Its variables are the weights, then their first moments, and then their second ones, as far as
// the optimizer has any. All are float32, and must be assigned before it runs.
//
//   inputs     the model's; the targets that there are; then the two scalars of `pace_at`
//   outputs    the model's; a vector with the loss of each; then whether the step was taken
//
// The main graph takes a step, unless a loss or a new value is not finite. The signature
// kEvaluation goes only forward, and lacks the last two inputs and the last output.
StepModel step_model(const Model& model, const Weights& weights, const Recipe& recipe,
                     const BatchForm& batch);

}  // namespace plait::train
