// The placement that won a tuning, in terms that outlast a release: the file's own operators.
//
// Stored as text, format version 1: the line "plait placement 1", a line with "executor", a tab and
// its name, a line for each operator with its index, a tab and its back end, and the line "end".
#pragma once

#include <map>

#include "runtime/compilation.h"

namespace plait {

struct Verdict {
  std::map<int, std::string> backends;  // by the operator's index
  Executor executor = Executor::linear;

  static Verdict of(const Compilation& job, const Schedule& schedule);
  // Nothing if there is none for this model on these devices, or it is damaged.
  static std::optional<Verdict> recall(const Compilation& job);
  // Returns whether it could.
  bool remember(const Compilation& job) const;

  // What it does not cover, or what a back end now refuses, is placed manually.
  Schedule apply(const Compilation& job) const;
  bool operator==(const Verdict&) const = default;
};

}  // namespace plait
