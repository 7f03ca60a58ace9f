// The one trace file that all sessions and compilations with the same settings write to.
#pragma once

#include "report/trace.h"

namespace plait::neurun {

// Adds the trace as a process of its own. What was written before this library was loaded is an
// earlier program's, and is replaced.
void add_to_trace_file(const Trace& trace, const std::string& path);

}  // namespace plait::neurun
