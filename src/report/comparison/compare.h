// A Program against the reference back end: layer by layer, and in its outputs.
#pragma once

#include "report/comparison/judgement.h"
#include "report/steps.h"
#include "runtime/program.h"

namespace plait {

struct Experiment {
  std::string signature;
  std::vector<Argument> inputs;  // aligned, and at any shapes that the model takes
  int64_t invokes = 1;           // in one session, so that state carries over
  double tolerance = 1e-4;       // of floats, as a relative error
};

// A layer is a step of a Plan: an operation, several that are fused, or a transfer.
struct LayerResult {
  StepSummary step;
  std::string name;  // of the output that `alone` is about
  int64_t runs = 0;
  // On the reference's inputs. Of all its outputs and runs, the first bad one, or else the worst.
  Judgement alone;
  // On the inputs that the layers before it computed. Nothing if those led the run elsewhere.
  std::optional<Deviation> accumulated;
};

// Both are against the reference on the graph without rewrites.
struct OutputResult {
  std::string name;
  Judgement rewritten;    // the reference on the rewritten graph
  Judgement accumulated;  // an ordinary run of the Program
};

struct Comparison {
  std::vector<LayerResult> layers;  // in the order in which they first run
  std::vector<OutputResult> outputs;
  std::vector<Origin> not_compared;  // the file's operators that are in no layer
  std::string failure;  // of an ordinary run, though every layer ran on the reference's inputs

  // Null if there is none.
  const LayerResult* first_bad_layer() const;
  // What is wrong first, in a sentence. Empty if nothing is.
  std::string fault() const;
};

// Random operators without a seed then draw the same numbers in every run, as a comparison needs.
Model with_repeating_draws(Model model);

// `program` was compiled from `model`. Throws if the reference cannot run on the inputs.
Comparison compare(const Model& model, const std::shared_ptr<const Program>& program,
                   const Experiment& experiment);

}  // namespace plait
