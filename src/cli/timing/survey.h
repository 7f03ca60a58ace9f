// The runs that `inspect --html` makes, to learn which Plans run and how long their steps take.
#pragma once

#include "input/inputs.h"
#include "report/page_data.h"

namespace plait::cli {

// Takes about a second, or three runs if that is longer. Inputs that are not `given` are random.
// If none is given, a run that fails is a finding, and no error.
Survey survey_runs(const std::shared_ptr<const Program>& program, const InputArguments& given);

}  // namespace plait::cli
