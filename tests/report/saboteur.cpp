#include "saboteur.h"

namespace plait::test {
namespace {

class SpoiltTask final : public Task {
 public:
  SpoiltTask(std::unique_ptr<Task> inner, const Tensor& output, const Buffer& buffer, Queue& queue,
             const Damage& damage)
      : inner_(std::move(inner)),
        output_(output),
        buffer_(buffer),
        queue_(queue),
        damage_(damage) {}

  void run(Crew& crew) override {
    inner_->run(crew);
    Tensor part = output_;
    Buffer start = buffer_;
    if (std::exchange(start.pitch, 0) != 0) part.shape = {part.shape.back()};
    AlignedBytes bytes(part.bytes());
    queue_.download(part, start, bytes.data());
    queue_.finish();
    part.constant = std::move(bytes);
    Values values = values_of(part);
    damage_(values);
    const Tensor spoilt = array(part.shape, values, encoding_of(part));
    queue_.upload(part, spoilt.constant.data(), start);
    queue_.finish();
  }

 private:
  std::unique_ptr<Task> inner_;
  const Tensor& output_;
  const Buffer& buffer_;
  Queue& queue_;
  const Damage& damage_;
};

class SpoiltStep final : public Step {
 public:
  SpoiltStep(std::unique_ptr<Step> inner, const Graph& graph, const Damage& damage)
      : inner_(std::move(inner)), graph_(graph), damage_(damage) {
    info = inner_->info;
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const override {
    const TensorId output = info.outputs[0];
    return std::make_unique<SpoiltTask>(inner_->bind(frame, queue), graph_.tensors[output],
                                        frame.buffer(output), queue, damage_);
  }

 private:
  std::unique_ptr<Step> inner_;
  const Graph& graph_;
  const Damage& damage_;
};

class Saboteur final : public Backend {
 public:
  Saboteur(std::shared_ptr<const Backend> inner, int victim, Damage damage, int quantized_leeway)
      : inner_(std::move(inner)),
        victim_(victim),
        damage_(std::move(damage)),
        info_(inner_->info()) {
    info_.quantized_leeway = quantized_leeway;
  }

  BackendInfo info() const override { return info_; }
  std::optional<std::string> refusal(const Graph& graph,
                                     const Operation& operation) const override {
    return inner_->refusal(graph, operation);
  }
  std::unique_ptr<Queue> open_queue() const override { return inner_->open_queue(); }
  size_t stored_bytes(const Tensor& tensor) const override { return inner_->stored_bytes(tensor); }

  Steps compile(const Partition& partition, const CompileContext& context) const override {
    const auto is_victim = [&](OperationId id) {
      return std::ranges::count(partition.graph.operations[id].origins, victim_, &Origin::index) >
             0;
    };
    Steps steps = inner_->compile(partition, context);
    for (std::unique_ptr<Step>& step : steps) {
      if (std::ranges::none_of(step->info.operations, is_victim)) continue;
      step = std::make_unique<SpoiltStep>(std::move(step), partition.graph, damage_);
    }
    return steps;
  }

 private:
  std::shared_ptr<const Backend> inner_;
  int victim_;
  Damage damage_;
  BackendInfo info_;
};

}  // namespace

std::shared_ptr<const Backend> sabotaged(std::shared_ptr<const Backend> inner, int victim,
                                         Damage damage, int quantized_leeway) {
  return std::make_shared<Saboteur>(std::move(inner), victim, std::move(damage), quantized_leeway);
}

}  // namespace plait::test
