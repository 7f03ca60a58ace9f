#include "environment.h"

#include <cstdio>

#include "slots.h"

namespace plait::ort {

void Logger::warn(const std::string& message) const {
  if (least_severity > kWarning) return;
  if (function != nullptr)
    return function(user_data, kWarning, "plait", id.c_str(), "", message.c_str());
  std::fprintf(stderr, "plait: %s\n", message.c_str());
}

Slots environment_slots() {
  using Id = std::string_view;
  return {
      checked("CreateEnv",
              [](int severity, Id id, Environment*& made) {
                made = new Environment{{severity, std::string(id)}};
              }),
      checked("CreateEnvWithCustomLogger",
              [](Logger::Function log, void* user_data, int severity, Id id, Environment*& made) {
                made = new Environment{{severity, std::string(id), log, user_data}};
              }),
      checked("CreateEnvWithGlobalThreadPools",
              [](int severity, Id id, const ThreadingOptions& threading, Environment*& made) {
                made = new Environment{{severity, std::string(id)}, threading};
              }),
      checked("CreateEnvWithCustomLoggerAndGlobalThreadPools",
              [](Logger::Function log, void* user_data, int severity, Id id,
                 const ThreadingOptions& threading, Environment*& made) {
                made = new Environment{{severity, std::string(id), log, user_data}, threading};
              }),
      checked("UpdateEnvWithCustomLogLevel",
              [](Environment& environment, int severity) {
                environment.logger.least_severity = severity;
              }),
      releaser<Environment>("ReleaseEnv"),
      without_effect("EnableTelemetryEvents"),
      without_effect("DisableTelemetryEvents"),
      without_effect("SetLanguageProjection"),

      creator<ThreadingOptions>("CreateThreadingOptions"),
      checked("SetGlobalIntraOpNumThreads",
              [](ThreadingOptions& options, int threads) { options.threads = threads; }),
      without_effect("SetGlobalInterOpNumThreads"),
      without_effect("SetGlobalSpinControl"),
      releaser<ThreadingOptions>("ReleaseThreadingOptions"),
  };
}

}  // namespace plait::ort
