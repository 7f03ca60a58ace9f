#include "support/simulated.h"

#include <cstring>
#include <thread>

#include "backends/nchw.h"
#include "backends/reference/reference.h"

namespace plait::test {
namespace {

// Makes a NaN of every float that nothing wrote.
constexpr int kGarbage = 0xff;

// How a layout stores a tensor.
class Codec {
 public:
  Codec(Layout layout, const Tensor& tensor) : layout_(layout), tensor_(tensor) {}

  bool is_dense() const {
    return layout_ == Layout::nhwc || tensor_.is_constant() || tensor_.elements() == 0 ||
           (layout_ == Layout::nchw && tensor_.rank() != 4);
  }
  size_t stored_bytes() const {
    return layout_ == Layout::own && !is_dense() ? rows() * pitch() : tensor_.bytes();
  }

  void encode(const std::byte* dense, std::byte* stored) const {
    if (is_dense()) return copy_bytes(stored, dense, tensor_.bytes());
    if (layout_ == Layout::nchw) return to_nchw(tensor_, dense, stored);
    std::memset(stored, kGarbage, stored_bytes());
    copy_rows(dense, row_bytes(), stored, pitch());
  }

  void decode(const std::byte* stored, std::byte* dense) const {
    if (is_dense()) return copy_bytes(dense, stored, tensor_.bytes());
    if (layout_ == Layout::nchw) return from_nchw(tensor_, stored, dense);
    copy_rows(stored, pitch(), dense, row_bytes());
  }

 private:
  size_t row_bytes() const {
    return (tensor_.rank() > 0 ? tensor_.shape.back() : 1) * size_of(tensor_.dtype);
  }
  size_t pitch() const { return round_up(row_bytes(), 4 * size_of(tensor_.dtype)); }
  size_t rows() const { return tensor_.bytes() / row_bytes(); }

  void copy_rows(const std::byte* from, size_t from_pitch, std::byte* to, size_t to_pitch) const {
    for (size_t row = 0; row < rows(); ++row) {
      copy_bytes(to + row * to_pitch, from + row * from_pitch, row_bytes());
    }
  }

  Layout layout_;
  const Tensor& tensor_;
};

struct DeviceMemory final : Memory {
  explicit DeviceMemory(size_t size) : bytes(size) { std::memset(bytes.data(), kGarbage, size); }

  AlignedBytes bytes;
};

std::byte* address_of(const Buffer& buffer) {
  const auto* device = dynamic_cast<const DeviceMemory*>(buffer.memory);
  return device != nullptr ? device->bytes.data() + buffer.offset : buffer.host;
}

class SimulatedTask;

class SimulatedQueue final : public Queue {
 public:
  explicit SimulatedQueue(Simulation simulation) : simulation_(std::move(simulation)) {}

  std::unique_ptr<Memory> allocate(size_t bytes) override {
    return simulation_.is_device ? std::make_unique<DeviceMemory>(bytes) : Queue::allocate(bytes);
  }
  void upload(const Tensor& tensor, const std::byte* from, const Buffer& to) override {
    submit({.tensor = &tensor, .from = from, .to = address_of(to), .is_upload = true});
  }
  void download(const Tensor& tensor, const Buffer& from, std::byte* to) override {
    submit({.tensor = &tensor, .from = address_of(from), .to = to});
  }
  void copy(const Tensor& tensor, const Buffer& from, const Buffer& to) override {
    submit({.tensor = &tensor, .from = address_of(from), .to = address_of(to), .is_copy = true});
  }
  void launch(SimulatedTask& task) { submit({&task}); }

  // An event is the number of commands up to the last transfer. Later ones stay undone.
  Event mark() override { return Event{until_last_transfer_}; }
  void wait(Event event) override { perform_until(static_cast<uint64_t>(event)); }
  void finish() override { perform_until(performed_ + pending_.size()); }

 private:
  // A task, or else a transfer.
  struct Command {
    SimulatedTask* task = nullptr;
    const Tensor* tensor = nullptr;
    const std::byte* from = nullptr;
    std::byte* to = nullptr;
    bool is_upload = false;
    bool is_copy = false;
  };

  void submit(const Command& command) {
    if (!simulation_.is_device) return perform(command);
    pending_.push_back(command);
    if (command.task == nullptr) until_last_transfer_ = performed_ + pending_.size();
  }
  void perform_until(uint64_t count) {
    auto end = std::chrono::steady_clock::now();
    const auto due = static_cast<ptrdiff_t>(std::max(count, performed_) - performed_);
    for (const Command& command : std::span(pending_).first(due)) {
      perform(command);
      if (command.task != nullptr) end += simulation_.operation_time;
    }
    pending_.erase(pending_.begin(), pending_.begin() + due);
    performed_ += due;
    std::this_thread::sleep_until(end);
  }
  void perform(const Command& command) const;

  Simulation simulation_;
  std::vector<Command> pending_;
  uint64_t performed_ = 0;
  uint64_t until_last_transfer_ = 0;
};

// A reference step. Operands that are not dense pass through the scratch.
class SimulatedStep final : public Step {
 public:
  SimulatedStep(const Graph& graph, Layout layout, std::unique_ptr<Step> kernel)
      : graph_(graph), layout_(layout), kernel_(std::move(kernel)) {
    info = kernel_->info;
    for (const auto* operands : {&info.inputs, &info.outputs}) {
      for (const TensorId id : *operands) {
        if (codec(id).is_dense() || !staged_.emplace(id, info.scratch_bytes).second) continue;
        info.scratch_bytes += round_up(graph.tensors[id].bytes(), kAlignment);
      }
    }
    if (!staged_.empty()) info.pieces.clear();
    info.reads_lengths &= layout == Layout::nhwc;  // the scratch is laid out for these shapes
  }

  std::unique_ptr<Task> bind(const Frame& frame, Queue& queue) const override;

  std::unique_ptr<Task> bind_kernel(const Buffers& dense, Queue& queue) const {
    return kernel_->bind({dense, {}}, queue);
  }

  // `dense` is where the kernel finds its operands.
  void perform(const Frame& frame, Buffers& dense, Task& kernel) const {
    for (const auto* operands : {&info.inputs, &info.outputs}) {
      for (const TensorId id : *operands) {
        dense[id] = {.host = staged_.contains(id) ? address_of(frame.scratch()) + staged_.at(id)
                                                  : address_of(frame.buffer(id)),
                     .pitch = frame.buffer(id).pitch};
      }
    }
    for (const TensorId id : info.inputs) {
      if (staged_.contains(id)) codec(id).decode(address_of(frame.buffer(id)), dense[id].host);
    }
    Crew alone;
    kernel.run(alone);
    for (const TensorId id : info.outputs) {
      if (staged_.contains(id)) codec(id).encode(dense[id].host, address_of(frame.buffer(id)));
    }
  }

 private:
  Codec codec(TensorId id) const { return {layout_, graph_.tensors[id]}; }

  const Graph& graph_;
  Layout layout_;
  std::unique_ptr<Step> kernel_;
  std::map<TensorId, size_t> staged_;  // offsets into the scratch
};

class SimulatedTask final : public Task {
 public:
  SimulatedTask(const SimulatedStep& step, const Frame& frame, SimulatedQueue& queue,
                size_t tensors)
      : step_(step),
        frame_(frame),
        queue_(queue),
        dense_(tensors),
        kernel_(step.bind_kernel(dense_, queue)) {}

  void run(Crew& /*crew*/) override { queue_.launch(*this); }
  void perform() { step_.perform(frame_, dense_, *kernel_); }

 private:
  const SimulatedStep& step_;
  Frame frame_;
  SimulatedQueue& queue_;
  Buffers dense_;
  std::unique_ptr<Task> kernel_;
};

std::unique_ptr<Task> SimulatedStep::bind(const Frame& frame, Queue& queue) const {
  return std::make_unique<SimulatedTask>(*this, frame, dynamic_cast<SimulatedQueue&>(queue),
                                         graph_.tensors.size());
}

void SimulatedQueue::perform(const Command& command) const {
  if (command.task != nullptr) return command.task->perform();
  const Codec codec(simulation_.layout, *command.tensor);
  if (command.is_copy) return copy_bytes(command.to, command.from, codec.stored_bytes());
  if (simulation_.bus_bytes != nullptr) *simulation_.bus_bytes += command.tensor->bytes();
  command.is_upload ? codec.encode(command.from, command.to)
                    : codec.decode(command.from, command.to);
}

class SimulatedBackend final : public Backend {
 public:
  explicit SimulatedBackend(Simulation simulation) : simulation_(std::move(simulation)) {}

  BackendInfo info() const override {
    return {.name = simulation_.name,
            .device = "simulated",
            .has_own_memory = simulation_.is_device,
            .layout = simulation_.layout,
            .uses_host_cores = !simulation_.is_device,
            .copies_within_memory = simulation_.is_device};
  }

  std::optional<std::string> refusal(const Graph& /*graph*/,
                                     const Operation& operation) const override {
    if (operation.as<Custom>() != nullptr) return "it is a custom operator";
    return std::nullopt;
  }

  Steps compile(const Partition& partition, const CompileContext& context) const override {
    Steps steps = reference::make_backend()->compile(partition, context);
    for (std::unique_ptr<Step>& step : steps) {
      step = std::make_unique<SimulatedStep>(partition.graph, simulation_.layout, std::move(step));
    }
    return steps;
  }

  std::unique_ptr<Queue> open_queue() const override {
    return std::make_unique<SimulatedQueue>(simulation_);
  }
  size_t stored_bytes(const Tensor& tensor) const override {
    return Codec(simulation_.layout, tensor).stored_bytes();
  }

 private:
  Simulation simulation_;
};

}  // namespace

std::shared_ptr<const Backend> simulate(Simulation simulation) {
  return std::make_shared<SimulatedBackend>(std::move(simulation));
}

Backends backends_of(const std::vector<std::shared_ptr<const Backend>>& list) {
  Backends backends;
  for (const auto& backend : list) backends.add(backend);
  return backends;
}

}  // namespace plait::test
