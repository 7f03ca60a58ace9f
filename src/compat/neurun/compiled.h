// A model compiled under neurun's settings. A library that compiles and runs through this obeys
// all of them:
//
//   const Compiled compiled(model, Settings::from_environment());
//   Session session(compiled.program());
//   compiled.run(session);
#pragma once

#include "compat/neurun/settings.h"
#include "runtime/session.h"

namespace plait {
class Trace;
}  // namespace plait

namespace plait::neurun {

class Compiled {
 public:
  // Also writes the drawings and exec_time.json, if they are asked for.
  Compiled(const Model& model, const Settings& settings);
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  // Writes the trace, if one is asked for.
  ~Compiled();

  const std::shared_ptr<const Program>& program() const { return program_; }

  // Traces the runs to come, or stops, as the settings now say. Not during a run.
  void update_tracing(const Settings& settings);

  // The session is one of `program()`'s. Several may run at once.
  void run(Session& session) const;

 private:
  std::shared_ptr<const Program> program_;
  std::string trace_path_;
  std::unique_ptr<Trace> trace_;
  bool is_tracing_ = false;
};

}  // namespace plait::neurun
