#include "compat/neurun/compiled.h"

#include "base/file.h"
#include "compat/neurun/exec_time.h"
#include "compat/neurun/log.h"
#include "compat/neurun/options.h"
#include "compat/neurun/trace_file.h"
#include "report/dot.h"
#include "runtime/explain.h"

namespace plait::neurun {
namespace {

// Nothing if no drawing is wanted.
std::optional<Constants> drawing_style(const Settings& settings) {
  if (!settings.flag("GRAPH_DOT_DUMP")) return std::nullopt;
  return settings.text("GRAPH_DOT_DUMP") == "2" ? Constants::shown : Constants::hidden;
}

std::string trace_path(const Settings& settings) {
  const std::string path = settings.text("TRACE_FILEPATH");
  const bool is_implied = path.empty() && settings.flag("TRACING_MODE");
  return is_implied ? settings.in_workspace("trace.chrome.json") : path;
}

std::shared_ptr<const Program> compile_under(const Model& model, const Settings& settings) {
  const Options options = options_for(model, settings);
  std::optional<ExecTime> times;
  if (options.scheduler == Scheduler::heft) {
    times.emplace("exec_time.json", settings.flag("PROFILING_MODE"));
  }
  auto program = compile(model, options, start_backends(settings), times ? &*times : nullptr);
  if (times) times->save();
  return program;
}

void log_outcome(const Log& log, const Model& model, const Program& program) {
  log("executor: {}; threads: {}", program.executor(), program.pool().threads());
  for (const OperatorFate& fate : explain(model, program)) {
    log("{}: {} ({})", title_of(fate.origin), fate.backend.empty() ? "nowhere" : fate.backend,
        fate.reason);
  }
  if (const auto& plan = program.declared_plan()) log("arena: {} bytes", plan->arena_bytes);
}

}  // namespace

Compiled::Compiled(const Model& model, const Settings& settings) {
  const Log log(settings);
  for (const auto& [key, value] : settings.values()) {
    log("{}={}{}", key, value, Settings::is_known(key) ? "" : " has no effect");
  }
  const std::optional<Constants> style = drawing_style(settings);
  if (style) write_file(settings.in_workspace("before_lower.dot"), draw(model, *style));
  program_ = compile_under(model, settings);
  if (style) write_file(settings.in_workspace("after_lower.dot"), draw(model, *program_, *style));
  if (log.is_on()) log_outcome(log, model, *program_);
  update_tracing(settings);
}

Compiled::~Compiled() {
  try {
    if (trace_) add_to_trace_file(*trace_, trace_path_);
  } catch (const std::exception& error) {
    report(error.what());
  }
}

void Compiled::update_tracing(const Settings& settings) {
  const std::string path = trace_path(settings);
  is_tracing_ = !path.empty();
  if (!is_tracing_ || trace_) return;
  trace_path_ = path;
  trace_ = std::make_unique<Trace>(program_->backends());
}

void Compiled::run(Session& session) const { session.run(is_tracing_ ? trace_.get() : nullptr); }

}  // namespace plait::neurun
