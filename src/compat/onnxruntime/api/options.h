// OrtSessionOptions and OrtRunOptions.
#pragma once

#include <atomic>
#include <mutex>

#include "compat/onnxruntime/settings.h"
#include "environment.h"
#include "runtime/session.h"
#include "values.h"

namespace plait::ort {

using NamedValues = std::map<std::string, Value, std::less<>>;

struct SessionOptions {
  Settings settings;
  bool has_own_threads = true;
  Logger logger{.least_severity = -1};  // what it leaves unset is the environment's
  NamedValues initializers;
  std::map<std::string, int64_t, std::less<>> lengths;  // of open dimensions, by name
};

// Any number of runs may share one.
class RunOptions {
 public:
  int log_verbosity = 0;
  int log_severity = -1;
  std::string tag;
  Texts config;

  bool releases_memory() const;
  // Returns once the runs in progress have ended. Later ones fail, until `resume`.
  void terminate();
  void resume() { is_terminated_ = false; }
  void run(plait::Session& session);

 private:
  std::atomic<bool> is_terminated_ = false;
  std::mutex mutex_;
  std::vector<plait::Session*> running_;
};

}  // namespace plait::ort
