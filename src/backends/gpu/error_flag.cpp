#include "backends/gpu/error_flag.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace plait::gpu {

Region ErrorFlag::region() {
  if (!memory_) memory_ = device_.allocate(sizeof value_);
  return Region::of(*memory_);
}

int ErrorFlag::number_of(const std::string& message) {
  if (std::ranges::count(messages_, message) == 0) messages_.push_back(message);
  return 1 + static_cast<int>(std::ranges::find(messages_, message) - messages_.begin());
}

void ErrorFlag::watch(Stream& stream) {
  static constexpr int32_t kClear = 0;
  if (is_watched_) return;
  if (!std::exchange(is_known_clear_, false)) {
    stream.write(region().start, std::as_bytes(std::span(&kClear, 1)), "the error flag");
  }
  is_watched_ = true;
}

void ErrorFlag::finish_and_check(Stream& stream) {
  is_watched_ = false;
  try {
    stream.read(region().start, std::as_writable_bytes(std::span(&value_, 1)), "the error flag");
  } catch (...) {
    stream.finish();  // earlier transfers may still be using the caller's arrays
    throw;
  }
  stream.finish();
  if (value_ != 0) fail(ErrorCode::run_failed, "{}", messages_.at(value_ - 1));
  is_known_clear_ = true;
}

}  // namespace plait::gpu
