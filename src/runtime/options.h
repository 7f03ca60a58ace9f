// Every choice that a user has. Flags and API calls are parsed into this once, at the edge.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/plugin.h"
#include "base/cores.h"
#include "plan/planners.h"
#include "schedule/prices.h"
#include "schedule/rules.h"

namespace plait {

enum class Scheduler : uint8_t { manual, heft };

struct Options {
  int threads = 0;  // 0: one for each core in `cores`, or for each big core
  std::vector<std::string> backends = {"cpu"};
  Planner planner = Planner::largest_first;
  bool optimize = true;
  Rules rules;
  Scheduler scheduler = Scheduler::manual;
  std::optional<Executor> executor;         // unset: linear, unless tuning finds a better one
  std::optional<std::string> cache_folder;  // unset: the user's own; empty: none
  size_t cache_limit = 1 << 30;             // in bytes, for the models that are kept there
  Cores cores;                              // empty: wherever the system puts the threads
  BackendOptions backend_options;
  KernelSearch kernel_search = KernelSearch::recall;
  int64_t loop_limit = 1'000'000;
  std::optional<size_t> memory_limit;  // in bytes; unset: the machine's memory, or the cgroup's
  Progress progress;

  bool wants_tuning() const { return backends == std::vector<std::string>{"auto"}; }
};

// An option by name. The command line and the C API both offer exactly these.
struct OptionSpec {
  std::string_view key;    // the flag without its dashes
  std::string_view value;  // a placeholder for it, such as "N"
  std::string_view help;
  std::function<void(Options& options, std::string_view value)> set;
};

std::span<const OptionSpec> option_specs();

// Throws invalid_argument, naming what was expected, and then leaves `options` as it was.
void set_option(Options& options, std::string_view key, std::string_view value);

}  // namespace plait
