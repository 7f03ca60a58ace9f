// A graph's inputs and outputs as the caller sees them, and the way to and from its buffers.
//
// Inputs are read where they lie. Outputs are copied out after the run, as neurun copies them, so
// a caller may use one buffer for both, and learns the size that a short one should have had.
#pragma once

#include "nnfw.h"
#include "runtime/session.h"

namespace plait::nnfw {

class Port {
 public:
  Tensor tensor;

  void set_buffer(NNFW_TYPE type, const void* data, size_t length);
  // The same, whatever the tensor's type.
  void set_bytes(const void* data, size_t length);
  bool has_buffer() const { return buffer_.has_value(); }
  void set_layout(NNFW_LAYOUT layout);
  void take_layout(const Port& other) { is_channels_first_ = other.is_channels_first_; }

 protected:
  explicit Port(Tensor declared) : tensor(std::move(declared)) {}

  std::optional<std::span<std::byte>> buffer_;  // with null data if the caller omits it
  bool is_channels_first_ = false;
  AlignedBytes transposed_;
};

class Input : public Port {
 public:
  Input(const Graph& graph, TensorId id);

  // The caller's values, aligned and in the model's layout.
  const std::byte* values();
  bool is_read() const { return is_read_; }

 private:
  bool is_read_;
  AlignedBytes aligned_;
};

class Output : public Port {
 public:
  Output(const Graph& graph, TensorId id) : Port(graph.tensors[id]) {}

  // Throws INSUFFICIENT_OUTPUT_SIZE.
  void check_room(bool needs_buffer) const;
  // The model's `values` in the caller's layout.
  const std::byte* arranged(const std::byte* values);
  void deliver(const std::byte* values);
};

// Gives the graph's inputs these shapes, and infers the rest.
void resize_inputs(Graph& graph, const std::vector<Shape>& shapes);

class Ports {
 public:
  explicit Ports(const Graph& graph);

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  // These throw if there is none such. The signature may be null.
  Input& input(size_t index);
  Output& output(size_t index);
  size_t find_input(std::string_view name, const Signature* signature) const;
  size_t find_output(std::string_view name, const Signature* signature) const;

  std::vector<Shape> input_shapes() const;
  void resize(Graph& graph) const { resize_inputs(graph, input_shapes()); }
  void take_types(const Graph& graph);
  void take_output_shapes(const Graph& graph);

  void bind_inputs(Session& session);
  // The shapes and the bytes of all inputs, by which a repeated call is known.
  std::string input_image();
  void deliver_outputs(const Session& session, bool needs_buffers);

 private:
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
};

}  // namespace plait::nnfw
