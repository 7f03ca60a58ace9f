#include "backends/gpu/error_flag.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace plait::gpu {

Region ErrorFlag::region() {
  if (!memory_) {
    memory_ = device_.capabilities().reaches_host_memory ? device_.allocate_on_host(sizeof value_)
                                                         : device_.allocate(sizeof value_);
  }
  return Region::of(*memory_);
}

int ErrorFlag::number_of(const std::string& message) {
  return numbers_.try_emplace(message, 1 + numbers_.size()).first->second;
}

void ErrorFlag::watch(Stream& stream) {
  static constexpr int32_t kClear = 0;
  if (is_watched_) return;
  if (!std::exchange(is_known_clear_, false)) {
    const Address flag = region().start;
    if (device_.capabilities().reaches_host_memory) {
      mapped_ = stream.map(memory_.value());
      std::memcpy(mapped_.get(), &kClear, sizeof kClear);
    } else {
      stream.write(flag, std::as_bytes(std::span(&kClear, 1)), "the error flag");
    }
  }
  is_watched_ = true;
}

void ErrorFlag::read(Stream& stream) {
  try {
    if (!mapped_)
      stream.read(region().start, std::as_writable_bytes(std::span(&value_, 1)), "the error flag");
  } catch (...) {
    stream.finish();  // earlier transfers may still be using the caller's arrays
    throw;
  }
  stream.finish();
  if (mapped_) std::memcpy(&value_, mapped_.get(), sizeof value_);
}

void ErrorFlag::finish_and_check(Stream& stream) {
  is_watched_ = false;
  read(stream);
  is_known_clear_ = value_ == 0;
  if (is_known_clear_) return;
  for (const auto& [message, number] : numbers_) {
    if (number == value_) fail(ErrorCode::run_failed, "{}", message);
  }
}

}  // namespace plait::gpu
