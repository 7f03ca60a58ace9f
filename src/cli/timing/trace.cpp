#include "timing/trace.h"

#include "report/trace.h"

namespace plait::cli {

void trace_runs(const Program& program, Session& session, int runs, const std::string& path) {
  Trace trace(program.backends());
  for (int i = 0; i < runs; ++i) session.run(&trace);
  trace.write(path);
}

void trace_random_run(const std::shared_ptr<const Program>& program, const std::string& path,
                      const InputArguments& given) {
  const auto trace = [&] {
    Session session(program);
    const std::vector<Input> inputs = bind_inputs(session, given, MissingInputs::randomize);
    session.run();
    trace_runs(*program, session, 1, path);
  };
  if (!given.files.empty()) return trace();
  with_context([] { return "tracing a run on random inputs"; }, trace);
}

}  // namespace plait::cli
