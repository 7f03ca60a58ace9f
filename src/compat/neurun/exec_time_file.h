// exec_time.json in neurun's layout: back end, operation, "0" or "1" (quantized), [size, time]s.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace plait::neurun {

// The time that says "this back end cannot run it".
inline constexpr int64_t kUnsupportedTime = INT32_MAX;

using Series = std::map<int64_t, int64_t>;  // from bytes to microseconds
using TimesByOperation = std::map<std::string, std::map<std::string, Series>>;
using Times = std::map<std::string, TimesByOperation>;

// A missing or empty file has none. Throws if the file is of another layout.
Times read_times(const std::string& path);

// Keeps what others have added to the file meanwhile. It appears whole or not at all.
void write_times(const std::string& path, const Times& times);

}  // namespace plait::neurun
