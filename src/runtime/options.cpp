#include "runtime/options.h"

#include "base/error.h"
#include "base/text.h"
#include "runtime/backends.h"

namespace plait {
namespace {

constexpr int kMaxThreads = 1024;

template <class Value>
Value one_of(std::string_view text,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::vector<std::string_view> names;
  for (const auto& [name, value] : choices) {
    if (name == text) return value;
    names.push_back(name);
  }
  fail(ErrorCode::invalid_argument, "expected one of {}", join(names));
}

void set_threads(Options& options, std::string_view text) {
  const auto threads = parse_integer(text);
  if (!threads || *threads < 1 || *threads > kMaxThreads) {
    fail(ErrorCode::invalid_argument, "expected a whole number from 1 to {}", kMaxThreads);
  }
  options.threads = static_cast<int>(*threads);
}

void set_cores(Options& options, std::string_view text) { options.cores = parse_cores(text); }

void set_backends(Options& options, std::string_view text) {
  const std::vector<std::string_view> names = split(text, ",;");
  if (names.empty()) fail(ErrorCode::invalid_argument, "expected a list such as opencl,cpu");
  if (names.size() > 1 && std::ranges::count(names, "auto") > 0) {
    fail(ErrorCode::invalid_argument, "expected auto alone, or a list without it");
  }
  options.backends.assign(names.begin(), names.end());
}

void set_rules(Options& options, std::string_view text) { options.rules = Rules::parse(text); }

void set_scheduler(Options& options, std::string_view text) {
  options.scheduler =
      one_of<Scheduler>(text, {{"manual", Scheduler::manual}, {"heft", Scheduler::heft}});
}

void set_executor(Options& options, std::string_view text) {
  options.executor = one_of<std::optional<Executor>>(text, {{"linear", Executor::linear},
                                                            {"dataflow", Executor::dataflow},
                                                            {"parallel", Executor::parallel},
                                                            {"auto", std::nullopt}});
}

void set_cache_folder(Options& options, std::string_view text) { options.cache_folder = text; }

void set_loop_limit(Options& options, std::string_view text) {
  const auto limit = parse_integer(text);
  if (!limit || *limit < 1) fail(ErrorCode::invalid_argument, "expected a whole number above zero");
  options.loop_limit = *limit;
}

size_t parse_size(std::string_view text, int64_t least) {
  const std::string size = in_upper_case(text);
  const size_t unit = size.empty() ? std::string::npos : std::string_view("KMGT").find(size.back());
  const size_t shift = unit == std::string::npos ? 0 : 10 * (unit + 1);
  const auto count = parse_integer(shift > 0 ? text.substr(0, text.size() - 1) : text);
  if (!count || *count < least || *count > INT64_MAX >> shift) {
    fail(ErrorCode::invalid_argument, "expected a number of bytes, such as 65536, 512M or 2G");
  }
  return *count << shift;
}

void set_memory_limit(Options& options, std::string_view text) {
  options.memory_limit = parse_size(text, 1);
}

void set_cache_limit(Options& options, std::string_view text) {
  options.cache_limit = parse_size(text, 0);
}

void set_planner(Options& options, std::string_view text) {
  options.planner = one_of<Planner>(text, {{"largest-first", Planner::largest_first},
                                           {"first-fit", Planner::first_fit},
                                           {"bump", Planner::bump}});
}

void set_optimize(Options& options, std::string_view text) {
  options.optimize = one_of<bool>(text, {{"on", true}, {"off", false}});
}

void set_backend_option(const BackendOption& option, Options& options, std::string_view text) {
  const std::vector<std::string_view> choices = split(option.choices, ",");
  if (!choices.empty() && std::ranges::count(choices, text) == 0) {
    fail(ErrorCode::invalid_argument, "expected one of {}", join(choices));
  }
  options.backend_options[std::string(option.key)] = text;
}

std::vector<OptionSpec> core_specs() {
  return {
      OptionSpec{"threads", "N", "CPU threads (default: the big cores that the process may use)",
                 set_threads},
      OptionSpec{"cores", "LIST", "keep the CPU threads on these cores, such as 4-7", set_cores},
      OptionSpec{"backends", "LIST",
                 "back ends in order of preference, or auto to go by measurement (default: cpu)",
                 set_backends},
      OptionSpec{"place", "RULES", "force operators onto back ends: 'CONV_2D=opencl;3=cpu'",
                 set_rules},
      OptionSpec{"scheduler", "NAME", "manual (default), or heft to place by cost", set_scheduler},
      OptionSpec{"executor", "NAME", "linear (default), dataflow or parallel", set_executor},
      OptionSpec{"cache-dir", "DIR",
                 "for compiled models, costs and GPU programs (default: ~/.cache/plait)",
                 set_cache_folder},
      OptionSpec{"cache-limit", "SIZE", "the most that compiled models take there (default: 1G)",
                 set_cache_limit},
      OptionSpec{"loop-limit", "N",
                 "the most loop iterations and branches in one run (default: 1000000)",
                 set_loop_limit},
      OptionSpec{"memory-limit", "SIZE",
                 "the most memory that a model may take, such as 512M (default: the machine's)",
                 set_memory_limit},
      OptionSpec{"planner", "NAME", "memory planner: largest-first (default), first-fit or bump",
                 set_planner},
      OptionSpec{"optimize", "on|off", "rewrite the graph before running it (default: on)",
                 set_optimize},
  };
}

std::vector<OptionSpec> all_specs() {
  std::vector<OptionSpec> specs = core_specs();
  for (const BackendOption& option : backend_options()) {
    specs.push_back(
        {option.key, option.value, option.help, std::bind_front(set_backend_option, option)});
  }
  return specs;
}

}  // namespace

std::span<const OptionSpec> option_specs() {
  static const std::vector<OptionSpec> kSpecs = all_specs();
  return kSpecs;
}

void set_option(Options& options, std::string_view key, std::string_view value) {
  std::vector<std::string_view> keys;
  for (const OptionSpec& spec : option_specs()) {
    if (spec.key == key) {
      return with_context([&] { return format("{} is '{}'", key, value); },
                          [&] { spec.set(options, trim(value)); });
    }
    keys.push_back(spec.key);
  }
  fail(ErrorCode::invalid_argument, "there is no option '{}'; expected one of {}", key, join(keys));
}

}  // namespace plait
