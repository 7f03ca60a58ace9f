#include "compat/neurun/exec_time_file.h"

#include <unistd.h>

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

void read_json(const nlohmann::json& json, Series& series) {
  const auto is_count = [](const nlohmann::json& number) {
    return number.is_number_unsigned() && number.get<uint64_t>() <= INT64_MAX / 2;
  };
  expect_layout(json.is_array(), "a list of [size, time]");
  for (const nlohmann::json& pair : json) {
    expect_layout(pair.is_array() && pair.size() == 2 && is_count(pair[0]) && is_count(pair[1]),
                  "[size, time] in whole numbers, neither of them negative");
    series[pair[0].get<int64_t>()] = pair[1].get<int64_t>();
  }
}

template <class Value>
void read_json(const nlohmann::json& json, std::map<std::string, Value>& map) {
  expect_layout(json.is_object(), "a JSON object");
  for (auto item = json.begin(); item != json.end(); ++item) {
    with_context([&] { return item.key(); }, [&] { read_json(item.value(), map[item.key()]); });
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

JsonDocument parse_object(std::string_view text) {
  try {
    return {text, /*allows_comments=*/false};
  } catch (const nlohmann::json::exception&) {
    fail(ErrorCode::invalid_argument, "expected a JSON object");
  }
}

Times parse_times(const std::string& path, std::string_view text) {
  Times times;
  if (trim(text).empty()) return times;
  with_context([&] { return format("{} is damaged (delete it to start anew)", path); },
               [&] { read_json(parse_object(text).root(), times); });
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
