#include "support/puppet.h"

namespace plait::test {
namespace {

int index_in_file(const Operation& operation) {
  return operation.origins.empty() ? -1 : operation.origins.front().index;
}

struct PuppetQueue final : Queue {
  PuppetQueue(const Puppet& owner, std::unique_ptr<Queue> wrapped)
      : puppet(owner), inner(std::move(wrapped)) {}

  std::unique_ptr<Memory> allocate(size_t bytes) override { return inner->allocate(bytes); }
  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override {
    has_work = true;
    inner->upload(tensor, from, to);
  }
  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override {
    has_work = true;
    inner->download(tensor, from, to);
  }
  void finish() override {
    inner->finish();
    count_wait();
  }
  Event mark() override { return inner->mark(); }
  void wait(Event event) override {
    inner->wait(event);
    count_wait();
  }
  void record_or_replay(FunctionRef<void()> enqueue) override { inner->record_or_replay(enqueue); }

  void count_wait() {
    if (!std::exchange(has_work, false)) return;
    ++puppet.waits;
    puppet.on_wait();
  }

  const Puppet& puppet;
  std::unique_ptr<Queue> inner;
  bool has_work = false;
};

class PuppetTask final : public Task {
 public:
  PuppetTask(std::unique_ptr<Task> inner, PuppetQueue& queue, int index)
      : inner_(std::move(inner)), queue_(queue), index_(index) {}

  void run(Crew& crew) override {
    queue_.puppet.on_step(index_);
    ++queue_.puppet.steps_run;
    queue_.has_work = true;
    inner_->run(crew);
  }

 private:
  std::unique_ptr<Task> inner_;
  PuppetQueue& queue_;
  int index_;
};

class PuppetStep final : public Step {
 public:
  PuppetStep(const Graph& graph, std::unique_ptr<Step> inner)
      : inner_(std::move(inner)),
        index_(index_in_file(graph.operations[inner_->info.operations.front()])) {
    info = inner_->info;
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const override {
    auto& own = dynamic_cast<PuppetQueue&>(queue);
    return std::make_unique<PuppetTask>(inner_->bind(frame, *own.inner), own, index_);
  }

 private:
  std::unique_ptr<Step> inner_;
  int index_;
};

}  // namespace

std::optional<std::string> Puppet::refusal(const Graph& graph, const Operation& operation) const {
  if (refused_operator == index_in_file(operation)) return "it was told to refuse";
  return inner_->refusal(graph, operation);
}

Steps Puppet::compile(const Partition& partition, const CompileContext& context) const {
  Steps steps = inner_->compile(partition, context);
  for (std::unique_ptr<Step>& step : steps) {
    step = std::make_unique<PuppetStep>(partition.graph, std::move(step));
  }
  return steps;
}

std::unique_ptr<Queue> Puppet::open_queue() const {
  return std::make_unique<PuppetQueue>(*this, inner_->open_queue());
}

}  // namespace plait::test
