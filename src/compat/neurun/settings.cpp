#include "compat/neurun/settings.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace plait::neurun {
namespace {

constexpr std::string_view kKeys[] = {
    "ACL_LAYOUT",   "BACKENDS",       "CPU_MEMORY_PLANNER", "DISABLE_COMPILE", "ENABLE_LOG",
    "EXECUTOR",     "GRAPH_DOT_DUMP", "NUM_THREADS",        "PROFILING_MODE",  "TRACE_FILEPATH",
    "TRACING_MODE", "USE_SCHEDULER",  "WORKSPACE_DIR"};

// The log switch has had three names.
std::string present_name(std::string_view key) {
  if (key.starts_with(Settings::kOperationPrefix)) return in_upper_case(key);
  return std::string(key == "NEURUN_LOG_ENABLE" || key == "ONERT_LOG_ENABLE" ? "ENABLE_LOG" : key);
}

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view line = *entry;
    const size_t equals = std::min(line.find('='), line.size());
    if (equals + 1 < line.size() && is_known(line.substr(0, equals))) {
      settings.set(line.substr(0, equals), line.substr(equals + 1), Source::environment);
    }
  }
  return settings;
}

bool Settings::is_known(std::string_view key) {
  return key.starts_with(kOperationPrefix) || std::ranges::count(kKeys, present_name(key)) > 0;
}

bool Settings::is_path(std::string_view key) {
  return key == "TRACE_FILEPATH" || key == "WORKSPACE_DIR";
}

std::string Settings::operation_key(std::string_view operation) {
  return std::string(kOperationPrefix).append(operation);
}

void Settings::set(std::string_view key, std::string_view value, Source source) {
  values_[present_name(key)][static_cast<size_t>(source)] = trim(value);
}

std::string Settings::text(std::string_view key) const {
  const auto found = values_.find(present_name(key));
  if (found == values_.end()) return "";
  for (const std::string& value : found->second) {
    if (!value.empty()) return value;
  }
  return "";
}

bool Settings::flag(std::string_view key) const {
  constexpr std::string_view kFalse[] = {"", "0", "OFF", "FALSE", "N", "NO"};
  return std::ranges::count(kFalse, in_upper_case(text(key))) == 0;
}

std::string Settings::in_workspace(std::string_view name) const {
  const std::string folder = text("WORKSPACE_DIR");
  return (folder.empty() ? "." : folder) + "/" + std::string(name);
}

std::map<std::string, std::string> Settings::values() const {
  std::map<std::string, std::string> values;
  for (const auto& [key, sources] : values_) {
    if (std::string value = text(key); !value.empty()) values[key] = std::move(value);
  }
  return values;
}

}  // namespace plait::neurun
