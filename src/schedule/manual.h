// The manual scheduler: the user's rules, and otherwise the first back end that is willing.
#pragma once

#include "schedule/placement.h"
#include "schedule/rules.h"

namespace plait {

// The lineup has every back end that a rule names. Throws if one refuses what a rule forces on it.
Placement place_manually(const Graph& graph, const Lineup& lineup, const Rules& rules);

}  // namespace plait
