// What one device has been measured to take, in microseconds, by kind of work and size in bytes.
//
// Stored as text, format version 1. After the line "plait costs 1", a tab and the device, each line
// is a kind, a size and a time, separated by tabs. A line that cannot be read is passed over.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/disk_cache.h"

namespace plait {

class CostTable {
 public:
  // No time is interpolated between two sizes that are further apart than this factor.
  static constexpr int64_t kWidestGap = 4;

  // `device` names the back end, the hardware and the driver.
  CostTable(const DiskCache& disk, std::string device);

  // Measured, or on the line between the two neighbouring sizes. Nothing if it must be measured.
  std::optional<double> estimate(const std::string& kind, int64_t size) const;
  void record(const std::string& kind, int64_t size, double microseconds);
  // Adds what was recorded to what is on disk by now.
  void save() const;

 private:
  using Times = std::map<std::string, std::map<int64_t, double>>;

  std::string file_name() const;
  std::string header() const;
  static Times parse(std::string_view text);

  const DiskCache& disk_;
  std::string device_;
  Times times_;
  bool changed_ = false;
};

}  // namespace plait
