#include "options.h"

#include <thread>

#include "slots.h"

namespace plait::ort {
namespace {

// By ONNX Runtime's convention, a null buffer asks only for the size.
void copy_entry(const Texts& entries, std::string_view key, char* buffer, size_t& room) {
  const auto found = entries.find(key);
  if (found == entries.end()) fail(ErrorCode::invalid_argument, "there is no entry '{}'", key);
  const size_t needed = found->second.size() + 1;
  if (std::exchange(room, needed) < needed && buffer != nullptr)
    fail(ErrorCode::invalid_argument, "the entry '{}' takes {} bytes", key, needed);
  if (buffer != nullptr) copy_bytes(buffer, found->second.c_str(), needed);
}

}  // namespace

bool RunOptions::releases_memory() const {
  const auto found = config.find("memory.enable_memory_arena_shrinkage");
  return found != config.end() && !found->second.empty();
}

// A run forgets the cancellations from before its start, so they are repeated until it is over.
void RunOptions::terminate() {
  for (is_terminated_ = true; is_terminated_;
       std::this_thread::sleep_for(std::chrono::microseconds(200))) {
    const std::lock_guard lock(mutex_);
    if (running_.empty()) return;
    std::ranges::for_each(running_, &plait::Session::cancel);
  }
}

void RunOptions::run(plait::Session& session) {
  const auto leave = [this](plait::Session* done) {
    const std::lock_guard lock(mutex_);
    std::erase(running_, done);
  };
  const std::unique_ptr<plait::Session, decltype(leave)> until_done(&session, leave);
  {
    const std::lock_guard lock(mutex_);
    running_.push_back(&session);
  }
  if (is_terminated_) fail(ErrorCode::cancelled, "the run options have their terminate flag set");
  session.run();
}

Slots option_slots() {
  using Text = std::string_view;
  using Own = SessionOptions&;
  return {
      creator<SessionOptions>("CreateSessionOptions"),
      checked("CloneSessionOptions",
              [](const SessionOptions& options, SessionOptions*& made) {
                made = new SessionOptions(options);
              }),
      releaser<SessionOptions>("ReleaseSessionOptions"),
      checked("SetIntraOpNumThreads",
              [](Own options, int count) { options.settings.threads = count; }),
      checked("DisablePerSessionThreads", [](Own options) { options.has_own_threads = false; }),
      checked("SetSessionGraphOptimizationLevel",
              [](Own options, int level) { options.settings.optimizes = level != 0; }),
      checked(
          "SetOptimizedModelFilePath",
          [](Own options, Text path) { options.settings.saves_optimized_model = !path.empty(); }),
      checked("EnableProfiling", [](Own options) { options.settings.profiles = true; }),
      checked("DisableProfiling", [](Own options) { options.settings.profiles = false; }),
      checked("SetSessionLogId", [](Own options, Text id) { options.logger.id = id; }),
      checked("SetSessionLogSeverityLevel",
              [](Own options, int severity) { options.logger.least_severity = severity; }),
      checked("SetUserLoggingFunction",
              [](Own options, Logger::Function log, void* user_data) {
                options.logger.function = log;
                options.logger.user_data = user_data;
              }),
      checked("AddFreeDimensionOverrideByName",
              [](Own options, Text name, int64_t length) {
                options.lengths[std::string(name)] = length;
              }),
      checked("AddInitializer",
              [](Own options, Text name, const Value& value) {
                options.initializers[std::string(name)] = value;
              }),
      checked("AddSessionConfigEntry",
              [](Own options, Text key, Text value) {
                options.settings.config[std::string(key)] = value;
              }),
      checked("HasSessionConfigEntry",
              [](Own options, Text key, int& answer) {
                answer = options.settings.config.contains(key) ? 1 : 0;
              }),
      checked("GetSessionConfigEntry",
              [](Own options, Text key, char* buffer, size_t& room) {
                copy_entry(options.settings.config, key, buffer, room);
              }),
      without_effect("SetInterOpNumThreads"),
      without_effect("SetSessionExecutionMode"),
      without_effect("SetSessionLogVerbosityLevel"),
      without_effect("SetDeterministicCompute"),
      without_effect("EnableMemPattern"),
      without_effect("DisableMemPattern"),
      without_effect("EnableCpuMemArena"),
      without_effect("DisableCpuMemArena"),
  };
}

Slots run_option_slots() {
  using Text = std::string_view;
  using Own = RunOptions&;
  return {
      creator<RunOptions>("CreateRunOptions"),
      releaser<RunOptions>("ReleaseRunOptions"),
      checked("RunOptionsSetTerminate", [](Own options) { options.terminate(); }),
      checked("RunOptionsUnsetTerminate", [](Own options) { options.resume(); }),
      checked("RunOptionsSetRunTag", [](Own options, Text tag) { options.tag = tag; }),
      checked("RunOptionsGetRunTag",
              [](Own options, const char*& tag) { tag = options.tag.c_str(); }),
      checked("RunOptionsSetRunLogVerbosityLevel",
              [](Own options, int level) { options.log_verbosity = level; }),
      checked("RunOptionsGetRunLogVerbosityLevel",
              [](Own options, int& level) { level = options.log_verbosity; }),
      checked("RunOptionsSetRunLogSeverityLevel",
              [](Own options, int level) { options.log_severity = level; }),
      checked("RunOptionsGetRunLogSeverityLevel",
              [](Own options, int& level) { level = options.log_severity; }),
      checked("AddRunConfigEntry",
              [](Own options, Text key, Text value) { options.config[std::string(key)] = value; }),
      plain("GetRunConfigEntry",
            [](const RunOptions* options, const char* key) {
              const auto found = options->config.find(key);
              return found != options->config.end() ? found->second.c_str() : nullptr;
            }),
  };
}

}  // namespace plait::ort
