// How a kernel fails. It cannot throw, so it sets an integer on the device to the number of a
// message, and the host throws that message when it next waits.
#pragma once

#include <map>
#include <optional>

#include "backends/gpu/device.h"

namespace plait::gpu {

class ErrorFlag {
 public:
  explicit ErrorFlag(const Device& device) : device_(device) {}

  // What a kernel needs in order to set it.
  Region region();
  int number_of(const std::string& message);

  // Call this before enqueuing such a kernel.
  void watch(Stream& stream);
  bool is_watched() const { return is_watched_; }
  // Waits for the stream, and throws if a kernel has set the flag.
  void finish_and_check(Stream& stream);

 private:
  void read(Stream& stream);

  const Device& device_;
  std::optional<DeviceMemory> memory_;
  std::shared_ptr<std::byte> mapped_;  // if the host can look at it without a transfer
  std::map<std::string, int> numbers_;
  bool is_watched_ = false;
  bool is_known_clear_ = false;
  int32_t value_ = 0;  // as last read
};

}  // namespace plait::gpu
