#include "schedule/cost_table.h"

#include <charconv>
#include <cmath>

#include "base/hash.h"
#include "base/text.h"

namespace plait {
namespace {

// Far beyond anything real, and far below what would overflow in a sum.
constexpr double kLongestTime = 1e12;

std::optional<double> parse_time(std::string_view text) {
  double time = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), time);
  const bool sound = end == text.data() + text.size() && time >= 0 && time <= kLongestTime;
  return sound ? std::optional(time) : std::nullopt;
}

}  // namespace

CostTable::CostTable(const DiskCache& disk, std::string device)
    : disk_(disk), device_(std::move(device)), times_(parse(disk.read(file_name()).value_or(""))) {}

// With the version in the name, releases that share a folder never write over each other's tables.
std::string CostTable::file_name() const { return format("costs-1-{}.tsv", fingerprint(device_)); }

std::string CostTable::header() const { return format("plait costs 1\t{}\n", device_); }

CostTable::Times CostTable::parse(std::string_view text) {
  Times times;
  for (const std::string_view line : split(text.substr(0, text.rfind('\n') + 1), "\n")) {
    const std::vector<std::string_view> fields = split(line, "\t");
    if (fields.size() != 3) continue;
    const auto size = parse_integer(fields[1]);
    const auto time = parse_time(fields[2]);
    if (size && *size >= 0 && time) times[std::string(fields[0])][*size] = *time;
  }
  return times;
}

std::optional<double> CostTable::estimate(const std::string& kind, int64_t size) const {
  const auto series = times_.find(kind);
  if (series == times_.end()) return std::nullopt;
  const auto above = series->second.lower_bound(size);
  if (above == series->second.end()) return std::nullopt;
  if (above->first == size) return above->second;
  if (above == series->second.begin()) return std::nullopt;
  const auto below = std::prev(above);
  if (above->first / kWidestGap > below->first) return std::nullopt;
  const auto span = static_cast<double>(above->first - below->first);
  return std::lerp(below->second, above->second, static_cast<double>(size - below->first) / span);
}

void CostTable::record(const std::string& kind, int64_t size, double microseconds) {
  times_[kind][size] = microseconds;
  changed_ = true;
}

void CostTable::save() const {
  if (!changed_) return;
  disk_.update(file_name(), [&](const std::string& stored) {
    Times merged = times_;
    for (auto& [kind, series] : parse(stored)) merged[kind].merge(series);
    std::string text = header();
    for (const auto& [kind, series] : merged) {
      for (const auto& [size, time] : series) text += format("{}\t{}\t{:.3f}\n", kind, size, time);
    }
    return text;
  });
}

}  // namespace plait
