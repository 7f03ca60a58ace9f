// A Session: the memory, variables and bound arrays for running a Program on one thread.
// The methods mean what their namesakes in plait.h do, and throw where those return a status.
#pragma once

#include "execute/runner.h"
#include "runtime/compile.h"

namespace plait {

// An empty key stands for the main graph's, which is null if it has none. Throws for a wrong key.
const Signature* find_signature(const Model& model, std::string_view key);
// Throws unless the model's input may be given that shape.
void check_input_shape(const Tensor& input, const Shape& shape);

class Session {
 public:
  explicit Session(std::shared_ptr<const Program> program);

  const Program& program() const { return *program_; }

  // All that follows is about the selected signature's graph. An empty key selects the main one.
  void select_signature(std::string_view key);

  size_t input_count() const { return entry_->inputs.size(); }
  size_t output_count() const { return entry_->outputs.size(); }
  // By the signature's name for it, or else the tensor's own.
  size_t find_input(std::string_view name) const;
  size_t find_output(std::string_view name) const;
  // Null if the selected graph has none.
  const Signature* signature() const { return signature_; }
  // With its present shape.
  const Tensor& input(size_t index) const;

  void resize_input(size_t index, const Shape& shape);
  void bind_input(size_t index, const void* data, size_t bytes);
  void bind_output(size_t index, void* data, size_t capacity);
  void bind_device_input(size_t index, const void* address, size_t bytes);
  void bind_device_output(size_t index, void* address, size_t capacity);
  // The output goes to memory of the Session's own, on the device that holds that input.
  void keep_output_beside(size_t index, size_t input);
  void set_stream(void* stream) { stream_ = stream; }

  void run(Observer* observer = nullptr);
  void cancel() { runner_.cancel(); }
  void set_time_limits(const TimeLimits& limits) { runner_.set_time_limits(limits); }
  void reset_variables() { runner_.reset_variables(); }
  // One of the model's, by its index. No initializer runs again.
  void reset_variable(size_t index) { runner_.variables().reset(index); }
  void assign_zeros(size_t variable, const Shape& shape) {
    runner_.variables().assign_zeros(variable, shape);
  }
  // Its bytes, until it changes, and a new value of the type and shape that it starts with.
  std::span<const std::byte> variable(size_t index);
  void assign_variable(size_t index, const std::byte* value);
  // For a caller who knows that what a failed run wrote to them does no harm.
  void keep_variables() { runner_.keep_variables(); }

  // The shape and the bytes from the latest run, which must have succeeded.
  const Tensor& output(size_t index) const;
  std::span<const std::byte> output_bytes(size_t index) const;
  // For an output on a device, whose bytes are not on the host. Null for any other.
  std::shared_ptr<Memory> device_output(size_t index) const;
  // Gives a large output's memory to the caller, who then need not copy it, and must not ask for
  // its bytes again. Null if it is small, or if the memory limit was chosen and so should count it.
  std::shared_ptr<std::byte> take_output(size_t index);
  // Those of all signatures have been read, and may be evicted under the memory limit.
  void give_up_outputs();
  void release_memory();
  bool has_outputs() const { return entry_->has_outputs; }

 private:
  using Positions = decltype(Signature::inputs);

  // The bytes of an input or an output.
  struct Extent {
    uintptr_t start;
    uintptr_t end;
    const Tensor* tensor;
    bool is_written;
  };

  // A graph that the user runs, with what is bound to it.
  struct Entry {
    Entry(const Graph& graph, GraphId id);
    void check_overlaps();

    GraphId graph_id;
    std::vector<Tensor> inputs;
    std::vector<Tensor> outputs;
    Positions input_positions;  // by name
    Positions output_positions;
    std::vector<Argument> arguments;
    std::vector<Result> device_inputs;  // each has a home if the input is bound there
    std::vector<Result> results;
    std::vector<Result*> destinations;
    std::vector<Extent> extents;  // kept, so that checking them allocates nothing
    bool overlaps_checked = false;
    bool has_outputs = false;
  };

  void check_input(size_t index, const void* data, size_t bytes) const;
  std::unique_ptr<DeviceCopy> borrow(const Tensor& tensor, void* address, size_t bytes);
  void take_up_device_bindings();

  std::shared_ptr<const Program> program_;
  std::map<GraphId, Entry> entries_;
  Runner runner_;  // after the entries, whose results it may free
  Entry* entry_ = nullptr;
  const Signature* signature_ = nullptr;
  void* stream_ = nullptr;
};

}  // namespace plait
