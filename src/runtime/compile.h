// From a Model to a Program.
#pragma once

#include "runtime/options.h"
#include "runtime/program.h"
#include "runtime/tuning/tuning.h"

namespace plait {

// `listed`, if not empty, stands in for the back ends that the options list. The scheduler asks
// `ledger`, if there is one, before its cost tables.
std::shared_ptr<const Program> compile(const Model& model, const Options& options = {},
                                       const Backends& listed = {}, Ledger* ledger = nullptr);

// Times the placements that `--backends auto` chooses from, even if it remembers a winner already,
// and remembers the new one.
Tuning tune(const Model& model, const Options& options, const Backends& listed = {});

}  // namespace plait
