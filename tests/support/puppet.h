// Wraps a back end, to count what is asked of it and to make it refuse or fail on demand.
#pragma once

#include <atomic>
#include <functional>

#include "backends/backend.h"

namespace plait::test {

class Puppet final : public Backend {
 public:
  explicit Puppet(std::shared_ptr<const Backend> inner) : inner_(std::move(inner)) {}

  BackendInfo info() const override { return inner_->info(); }
  std::optional<std::string> refusal(const Graph& graph, const Operation& operation) const override;
  Steps compile(const Partition& partition, const CompileContext& context) const override;
  std::unique_ptr<Queue> open_queue() const override;
  size_t stored_bytes(const Tensor& tensor) const override { return inner_->stored_bytes(tensor); }

  // By the index of the file's operator. The reason is "it was told to refuse".
  std::optional<int> refused_operator;
  // Called as a step is started, with its operator's index, and after each wait. They may throw.
  std::function<void(int)> on_step = [](int) {};
  std::function<void()> on_wait = [] {};

  mutable std::atomic<int> steps_run = 0;
  // Those with work in the queue; any other returns at once.
  mutable std::atomic<int> waits = 0;

 private:
  std::shared_ptr<const Backend> inner_;
};

inline auto puppet_of(std::shared_ptr<const Backend> inner) {
  return std::make_shared<Puppet>(std::move(inner));
}

}  // namespace plait::test
