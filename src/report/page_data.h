// All that the HTML page shows, as JSON for page/model.js. It is no public format. Names are made
// printable here, so that they read as they do in the terminal.
#pragma once

#include "report/json.h"
#include "runtime/program.h"

namespace plait {

struct TimedPlan {
  Json description;             // from describe_plan, since Plans come and go
  std::vector<double> step_ms;  // medians, of all of a step's calls in a run; none if it never ran
  double calls = 0;             // in an average run
};

// What running a Program showed.
struct Survey {
  GraphId graph{};
  std::vector<Tensor> inputs;  // with the shapes that they ran at
  size_t given_inputs = 0;     // the others were random
  std::string failure;         // why there are no times, if so
  size_t runs = 0;
  double median_ms = 0;          // of a run that is not watched
  std::vector<TimedPlan> plans;  // in the order in which they first ran
};

// Its steps, how they are wired, and its arenas.
Json describe_plan(const Plan& plan, const Backends& backends);

// `model` is the one that `program` was compiled from.
Json page_data(const std::string& name, const Model& model, const Program& program,
               const Survey& survey);

}  // namespace plait
