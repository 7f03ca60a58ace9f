#include "compat/neurun/exec_time_file.h"

#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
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

}  // namespace

Times read_times(const std::string& path) {
  Times times;
  if (access(path.c_str(), F_OK) != 0) return times;
  const SharedBytes bytes = map_file(path);
  if (trim(bytes.text()).empty()) return times;
  with_context([&] { return format("{} is damaged (delete it to start anew)", path); },
               [&] { read_json(nlohmann::json::parse(bytes.text(), nullptr, false), times); });
  return times;
}

void write_times(const std::string& path, const Times& times) {
  const std::string draft = format("{}.{}", path, gettid());
  write_file(draft, to_string(as_json(times)));
  if (std::rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
    fail(ErrorCode::io, "cannot replace '{}'", path);
  }
}

}  // namespace plait::neurun
