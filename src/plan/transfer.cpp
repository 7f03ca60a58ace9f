#include "plan/transfer.h"

namespace plait {
namespace {

class TransferTask final : public Task {
 public:
  TransferTask(const Tensor& tensor, Direction direction, const Buffer& from, const Buffer& to,
               Queue& queue)
      : tensor_(tensor), direction_(direction), from_(from), to_(to), queue_(queue) {}

  void run(Crew& /*crew*/) override {
    const bool is_upload = direction_ == Direction::upload;
    const Buffer& plain = is_upload ? from_ : to_;
    if (plain.host == nullptr && plain.memory != nullptr) {  // see Location::far_end
      queue_.copy(tensor_, from_, to_);
    } else if (is_upload) {
      queue_.upload(tensor_, from_.host, to_);
    } else {
      queue_.download(tensor_, from_, to_.host);
    }
  }

 private:
  const Tensor& tensor_;
  Direction direction_;
  const Buffer& from_;
  const Buffer& to_;
  Queue& queue_;
};

class TransferStep final : public Step {
 public:
  TransferStep(const Graph& graph, Transfer transfer, Direction direction)
      : tensor_(graph.tensors[transfer.from]), direction_(direction) {
    info = {.kernel = to_string(direction),
            .inputs = {transfer.from},
            .outputs = {transfer.to},
            .reads_lengths = true};
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const override {
    return std::make_unique<TransferTask>(tensor_, direction_, frame.buffer(info.inputs[0]),
                                          frame.buffer(info.outputs[0]), queue);
  }

 private:
  const Tensor& tensor_;
  Direction direction_;
};

}  // namespace

std::unique_ptr<Step> transfer_step(const Graph& graph, Transfer transfer, Direction direction) {
  return std::make_unique<TransferStep>(graph, transfer, direction);
}

}  // namespace plait
