// An operation's operands in host memory, for the kernels that back ends share.
#pragma once

#include <array>

#include "backends/step.h"
#include "base/arithmetic.h"

namespace plait {

class HostCall : public Node {
 public:
  // `scratch` is aligned, and as large as the kernel asks.
  HostCall(const Node& node, const Frame& frame, std::byte* scratch,
           const Cancellation& cancellation)
      : Node(node), poll(cancellation), scratch_(scratch) {
    for (size_t i = 0; i < input_count(); ++i) inputs_.at(i) = frame.data(input_id(i));
    for (size_t i = 0; i < output_count(); ++i) outputs_.at(i) = frame.data(output_id(i));
  }

  // Null for an absent operand.
  template <class T = std::byte>
  const T* in(size_t i = 0) const {
    return reinterpret_cast<const T*>(inputs_[i]);
  }
  template <class T = std::byte>
  T* out(size_t i = 0) const {
    return reinterpret_cast<T*>(outputs_[i]);
  }

  // What `take` uses up.
  template <class T>
  static size_t room_for(int64_t count) {
    return round_up(count * sizeof(T), kAlignment);
  }
  // The next part of the scratch, uninitialized.
  template <class T>
  T* take(int64_t count) {
    std::byte* const part = scratch_;
    scratch_ += room_for<T>(count);
    return reinterpret_cast<T*>(part);
  }

  // Throws if the run is cancelled. For loops that may take long.
  Poll poll;

 private:
  std::array<const std::byte*, 11> inputs_{};
  std::array<std::byte*, 4> outputs_{};
  std::byte* scratch_;
};

}  // namespace plait
