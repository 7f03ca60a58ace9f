// One run of a compilation. `start` belongs to the client's thread; `compute` may follow on any.
#pragma once

#include "compat/nnapi/compilation.h"

namespace plait::nnapi {

inline constexpr uint64_t kDefaultLoopNanoseconds = 2'000'000'000;
inline constexpr uint64_t kMostLoopNanoseconds = 15'000'000'000;

class Execution {
 public:
  explicit Execution(std::shared_ptr<const Compilation> compilation);

  const Compilation& compilation() const { return *compilation_; }

  // `type` may be null.
  void set(Side side, int32_t index, const ANeuralNetworksOperandType* type,
           std::span<std::byte> bytes);
  void set(Side side, int32_t index, const ANeuralNetworksOperandType* type,
           const std::shared_ptr<Memory>& memory, size_t offset, size_t length);
  void measure_timing(bool is_wanted);
  // In nanoseconds. 0 is no timeout.
  void set_timeout(uint64_t duration);
  void set_loop_timeout(uint64_t duration);
  void require_known_output_shapes() const;

  // Ends the preparation, unless something is missing.
  void start();
  // `prerequisite` comes first. If it throws, the execution has failed. `timeout` counts from its
  // end.
  void compute(FunctionRef<void()> prerequisite, uint64_t timeout);
  void compute() {
    compute([] {}, 0);
  }
  // In place of `compute`, if no thread can be had for that. The execution has then failed.
  void abandon() { conclude(State::failed); }

  // After completion.
  const Binding& output(int32_t index) const;
  uint64_t duration(int32_t code) const;

 private:
  enum class State : uint8_t { preparing, computing, failed, too_short, succeeded };

  std::vector<Binding>& bindings(Side side) { return side == Side::input ? inputs_ : outputs_; }
  Binding fresh_binding(Side side, int32_t index, const ANeuralNetworksOperandType* type);
  void install(Side side, size_t index, Binding binding);
  void require_preparing() const;
  void tighten_deadline(uint64_t timeout);
  void run();
  void conclude(State state);

  std::shared_ptr<const Compilation> compilation_;
  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
  bool is_measured_ = false;
  uint64_t timeout_ = 0;
  TimeLimits limits_{.loop = std::chrono::nanoseconds(kDefaultLoopNanoseconds)};
  Clock::duration in_run_{};
  Clock::duration in_library_{};
  std::atomic<State> state_ = State::preparing;
};

}  // namespace plait::nnapi
