#include "compat/neurun/options.h"

#include "base/text.h"
#include "compat/neurun/log.h"
#include "compat/neurun/names.h"
#include "runtime/backends.h"

namespace plait::neurun {
namespace {

// Calls `use(value)` if the key is set.
template <class Use>
void read_setting(const Settings& settings, std::string_view key, const Use& use) {
  const std::string value = settings.text(key);
  if (value.empty()) return;
  with_context([&] { return format("{} is '{}'", key, value); }, [&] { use(value); });
}

Executor executor_named(std::string_view name) {
  const std::string upper = in_upper_case(name);
  if (upper == "LINEAR") return Executor::linear;
  if (upper == "DATAFLOW") return Executor::dataflow;
  if (upper == "PARALLEL") return Executor::parallel;
  fail(ErrorCode::invalid_argument, "expected Linear, Dataflow or Parallel");
}

Planner planner_named(std::string_view name, const Log& log) {
  const std::string upper = in_upper_case(name);
  if (upper == "WIC") return Planner::largest_first;
  if (upper == "BUMP") return Planner::bump;
  if (upper != "FIRSTFIT") log("there is no memory planner '{}'; FirstFit stands in for it", name);
  return Planner::first_fit;
}

void add_rule(Rules& rules, const Settings& settings, std::string_view key, Rule rule) {
  read_setting(settings, key, [&](const std::string& backend) {
    rule.text = format("{}={}", key, backend);
    rule.backend = backend_for(backend);
    rules.list.push_back(rule);
  });
}

// The names of the model's operators, each with neurun's for it, the most general first.
std::map<std::string, std::vector<std::string>> names_in(const Model& model) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Origin& origin : model.operators) {
    if (names.contains(origin.name)) continue;
    names[origin.name] = {family_name(origin.name), operation_name(origin.name)};
  }
  for (const Graph& graph : model.graphs) {
    for (const Operation& operation : graph.operations) {
      if (const auto* custom = operation.as<Custom>()) names[custom->name] = {"Custom"};
    }
  }
  return names;
}

Rules rules_for(const Model& model, const Settings& settings) {
  Rules rules;
  add_rule(rules, settings, "OP_BACKEND_ALLOPS", {.name = "*"});
  for (const auto& [own, neuruns] : names_in(model)) {
    for (const std::string& name : neuruns) {
      add_rule(rules, settings, Settings::operation_key(name), {.name = own});
    }
  }
  read_setting(settings, "OP_BACKEND_MAP", [&](const std::string& map) {
    for (Rule& rule : Rules::parse(map).list) {
      if (!rule.index) fail(ErrorCode::invalid_argument, "expected a list such as 0=cpu;3=opencl");
      rule.backend = backend_for(rule.backend);
      rules.list.push_back(rule);
    }
  });
  return rules;
}

}  // namespace

Options backend_options(const Settings& settings) {
  Options options;
  if (in_upper_case(settings.text("ACL_LAYOUT")) == "NCHW")
    set_option(options, "acl-layout", "nchw");
  return options;
}

Options options_for(const Model& model, const Settings& settings) {
  Options options = backend_options(settings);
  read_setting(settings, "NUM_THREADS", [&](const std::string& count) {
    if (count != "-1" && count != "0") set_option(options, "threads", count);
  });
  read_setting(settings, "CPU_MEMORY_PLANNER", [&](const std::string& name) {
    options.planner = planner_named(name, Log(settings));
  });
  if (settings.flag("DISABLE_COMPILE")) {
    options.optimize = false;
    return options;
  }
  read_setting(settings, "EXECUTOR",
               [&](const std::string& name) { options.executor = executor_named(name); });
  options.rules = rules_for(model, settings);
  const bool is_profiling = settings.flag("PROFILING_MODE");
  if (is_profiling || settings.flag("USE_SCHEDULER")) options.scheduler = Scheduler::heft;
  if (is_profiling) options.cache_folder = "";  // so that everything is measured afresh
  return options;
}

Backends start_backends(const Settings& settings) {
  const Log log(settings);
  const std::string list =
      settings.flag("DISABLE_COMPILE") ? "reference" : settings.text("BACKENDS");
  Lineup started;
  for (const std::string_view listed : split(list, ";")) {
    const std::string name = backend_for(listed);
    try {
      if (!started.find(name)) started.all.add(open_backend(name, backend_options(settings)));
    } catch (const Error& error) {
      log("BACKENDS: {} is passed over: {}", listed, error.what());
    }
  }
  if (started.all.size() == 0) {
    if (!list.empty()) report(format("no back end of '{}' can start, so cpu runs the model", list));
    started.all.add(open_backend("cpu", {}));
  }
  return started.all;
}

}  // namespace plait::neurun
