// The runs that the commands make for --trace.
#pragma once

#include "runtime/session.h"

namespace plait::cli {

// Runs the session, which is one of `program`'s, that many times and writes what happened.
void trace_runs(const Program& program, Session& session, int runs, const std::string& path);

// For a command that runs nothing itself: one run on random inputs, after one to warm up.
void trace_random_run(const std::shared_ptr<const Program>& program, const std::string& path);

}  // namespace plait::cli
