// The runs that the commands make for --trace.
#pragma once

#include "input/inputs.h"

namespace plait::cli {

// Runs the session, which is one of `program`'s, that many times and writes what happened.
void trace_runs(const Program& program, Session& session, int runs, const std::string& path);

// For a command that runs nothing itself: one run, after one to warm up. The inputs that are not
// `given` are random.
void trace_random_run(const std::shared_ptr<const Program>& program, const std::string& path,
                      const InputArguments& given = {});

}  // namespace plait::cli
