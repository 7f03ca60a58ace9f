#include "compat/neurun/exec_time_file.h"

#include <unistd.h>

#include <array>

#include "base/disk_cache.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "import/json_document.h"
#include "report/json.h"

namespace plait::neurun {
namespace {

void expect_layout(bool condition, const char* expected) {
  if (!condition) fail(ErrorCode::invalid_argument, "expected {}", expected);
}

void read_json(JsonValue json, Series& series) {
  const auto count_of = [](JsonValue number) {
    const int64_t count = number.integer().value_or(-1);
    expect_layout(count >= 0 && count <= INT64_MAX / 2,
                  "[size, time] in whole numbers, neither of them negative");
    return count;
  };
  expect_layout(json.is_array(), "a list of [size, time]");
  for (const JsonValue item : json.list()) {
    const std::vector<JsonValue> pair = item.list();
    expect_layout(pair.size() == 2, "[size, time]");
    series[count_of(pair[0])] = count_of(pair[1]);
  }
}

template <class Value>
void read_json(JsonValue json, std::map<std::string, Value>& map) {
  expect_layout(json.is_object(), "a JSON object");
  for (const std::string& key : json.keys()) {
    with_context([&] { return key; }, [&] { read_json(json[key], map[key]); });
  }
}

Json as_json(const Series& series) {
  return Json::array(series, [](const auto& pair) {
    return Json::array(std::array{pair.first, pair.second});
  });
}

template <class Value>
Json as_json(const std::map<std::string, Value>& map) {
  Json::Members members;
  for (const auto& [key, value] : map) members.emplace_back(key, as_json(value));
  return Json::object(members);
}

void add_missing(Series& series, const Series& others) {
  series.insert(others.begin(), others.end());
}

template <class Value>
void add_missing(std::map<std::string, Value>& map, const std::map<std::string, Value>& others) {
  for (const auto& [key, value] : others) add_missing(map[key], value);
}

Times parse_times(const std::string& path, std::string_view text) {
  Times times;
  if (trim(text).empty()) return times;
  try {
    read_json(JsonDocument(text).root(), times);
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, "{} is damaged (delete it to start anew): {}", path,
         error.what());
  }
  return times;
}

}  // namespace

Times read_times(const std::string& path) {
  return access(path.c_str(), F_OK) == 0 ? parse_times(path, map_file(path).text()) : Times();
}

void write_times(const std::string& path, const Times& times) {
  const size_t name_start = path.rfind('/') + 1;
  const DiskCache folder(path.substr(0, name_start) + ".");
  const bool is_written = folder.update(path.substr(name_start), [&](const std::string& stored) {
    Times merged = times;
    add_missing(merged, parse_times(path, stored));
    return to_string(as_json(merged));
  });
  if (!is_written) fail(ErrorCode::io, "cannot write '{}'; is the disk full or read-only?", path);
}

}  // namespace plait::neurun
