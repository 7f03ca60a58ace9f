#include "backends/acl/library_step.h"

#include <deque>

namespace plait::acl {
namespace {

// With a pitch it is a sub-tensor of a concatenation, whose other parts pass for its padding.
arm::TensorInfo as_planned(const View& view, const Frame& frame) {
  arm::TensorInfo info = view.info;
  const auto* id = std::get_if<TensorId>(&view.place);
  if (const size_t pitch = id != nullptr ? frame.buffer(*id).pitch : 0; pitch != 0) {
    info.extend_padding(arm::PaddingSize(0, pitch / info.element_size() - info.dimension(0), 0, 0));
  }
  return info;
}

// One function with its tensors. Those lie in planned memory, unless the function wants padding
// around one: that gets memory of its own, and is copied in or out on each run.
class BoundCall {
 public:
  BoundCall(const Call& call, const Frame& frame, Workspace& workspace) {
    std::vector<DeviceTensor*> operands;
    operands.reserve(call.operands.size());
    for (const View& view : call.operands) {
      operands.push_back(view.is_in_place ? operands.front()
                                          : &tensors_.emplace_back(as_planned(view, frame)));
    }
    function_ = call.configure(operands, workspace);
    for (size_t i = 0; i < operands.size(); ++i) {
      give_memory(*operands[i], call.operands[i], frame,
                  i + 1 < operands.size() ? staged_inputs_ : staged_outputs_);
    }
    function_->prepare();
    for (DeviceTensor* constant : constants_) {
      if (!constant->is_used()) constant->allocator()->free();  // the function has packed it
    }
  }

  void run() {
    for (const auto& [padded, planned] : staged_inputs_) copy(*planned, *padded);
    function_->run();
    for (const auto& [padded, planned] : staged_outputs_) copy(*padded, *planned);
  }

 private:
  struct Staging {
    DeviceTensor* padded;
    DeviceTensor* planned;
  };

  static void copy(const DeviceTensor& from, DeviceTensor& to) {
    copy_rows(from, Rows::of(*from.info()), to, Rows::of(*to.info()));
  }

  void give_memory(DeviceTensor& tensor, const View& view, const Frame& frame,
                   std::vector<Staging>& staged) {
    if (const auto* contents = std::get_if<Contents>(&view.place)) {
      tensor.allocator()->allocate();
      tensor.fill((*contents)().data());
      constants_.push_back(&tensor);
      return;
    }
    const arm::TensorInfo planned = as_planned(view, frame);
    if (tensor.info()->total_size() == planned.total_size()) {
      return tensor.borrow(buffer_of(view, frame));
    }
    if (!view.is_in_place) tensor.allocator()->allocate();
    staged.push_back({&tensor, &tensors_.emplace_back(planned)});
    tensors_.back().borrow(buffer_of(view, frame));
  }

  const Buffer& buffer_of(const View& view, const Frame& frame) {
    if (const auto* id = std::get_if<TensorId>(&view.place)) return frame.buffer(*id);
    const size_t offset = std::get<ScratchOffset>(view.place).bytes;
    Buffer& buffer = scratch_.emplace_back(frame.scratch());
    if (buffer.host != nullptr) buffer.host += offset;
    buffer.offset += offset;
    return buffer;
  }

  std::deque<Buffer> scratch_;
  std::deque<DeviceTensor> tensors_;
  std::vector<DeviceTensor*> constants_;
  std::vector<Staging> staged_inputs_;
  std::vector<Staging> staged_outputs_;
  std::unique_ptr<arm::IFunction> function_;
};

class LibraryTask final : public Task {
 public:
  // The queue is without its workspace meanwhile, since a failure would leave that half updated.
  LibraryTask(std::span<const Call> calls, int threads, const Frame& frame, LibraryQueue& queue)
      : threads_(threads),
        workspace_(queue.workspace ? std::move(queue.workspace) : std::make_shared<Workspace>()) {
    const LibraryScope scope(threads);
    for (const Call& call : calls) calls_.emplace_back(call, frame, *workspace_);
    queue.workspace = workspace_;
  }

  void run(Crew& crew) override {
    const LibraryScope scope(threads_, &crew);
    translating_errors([&] {
      workspace_->allocate(device_allocator());
      for (BoundCall& call : calls_) call.run();
    });
  }

 private:
  int threads_;
  std::shared_ptr<Workspace> workspace_;
  std::deque<BoundCall> calls_;
};

class LibraryStep final : public Step {
 public:
  LibraryStep(std::vector<Call> calls, int threads) : calls_(std::move(calls)), threads_(threads) {}

  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const override {
    const auto make_task = [&] {
      return std::make_unique<LibraryTask>(calls_, threads_, frame,
                                           static_cast<LibraryQueue&>(queue));
    };
    return with_context([&] { return info.kernel; }, [&] { return translating_errors(make_task); });
  }

 private:
  std::vector<Call> calls_;
  int threads_;
};

}  // namespace

std::unique_ptr<Step> library_step(StepInfo info, std::vector<Call> calls, int threads) {
  auto step = std::make_unique<LibraryStep>(std::move(calls), threads);
  step->info = std::move(info);
  return step;
}

}  // namespace plait::acl
