#include "ports.h"

#include "backends/nchw.h"
#include "graph/verify.h"
#include "status.h"
#include "tensor_info.h"

namespace plait::nnfw {
namespace {

std::byte* room_in(AlignedBytes& memory, size_t bytes) {
  if (memory.size() < bytes) memory = AlignedBytes(bytes);
  return memory.data();
}

bool has_reader(const Graph& graph, TensorId id) {
  const auto reads = [&](const Operation& each) { return std::ranges::count(each.inputs, id) > 0; };
  return std::ranges::count(graph.outputs, id) > 0 || std::ranges::any_of(graph.operations, reads);
}

template <class Side>
Side& port_at(std::vector<Side>& ports, size_t index, const char* kind) {
  if (index < ports.size()) return ports[index];
  fail(ErrorCode::invalid_argument, "there is no {} {}; the model has {}", kind, index,
       ports.size());
}

template <class Side>
size_t port_named(const std::vector<Side>& ports, std::string_view name,
                  const decltype(Signature::inputs)& aliases, const char* kind) {
  if (const auto alias = aliases.find(name); alias != aliases.end()) return alias->second;
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (port.tensor.name == name) return names.size();
    names.push_back(format("'{}'", port.tensor.name));
  }
  fail(ErrorCode::invalid_argument, "there is no {} named '{}'; the model has {}", kind, name,
       join(names));
}

void take_type(Port& port, const Tensor& tensor) {
  port.tensor.dtype = tensor.dtype;
  port.tensor.quantization = tensor.quantization;
}

}  // namespace

void Port::set_buffer(NNFW_TYPE type, const void* data, size_t length) {
  if (data != nullptr && length > 0) check_buffer_type(tensor, type);
  set_bytes(data, length);
}

void Port::set_bytes(const void* data, size_t length) {
  if (length > 0) not_null(data, "buffer", NNFW_STATUS_ERROR);
  buffer_.emplace(static_cast<std::byte*>(const_cast<void*>(data)), length);
}

void Port::set_layout(NNFW_LAYOUT layout) {
  if (static_cast<unsigned>(layout) > NNFW_LAYOUT_CHANNELS_FIRST) {
    fail(ErrorCode::invalid_argument, "there is no layout {}", static_cast<int>(layout));
  }
  is_channels_first_ = layout == NNFW_LAYOUT_CHANNELS_FIRST;
}

Input::Input(const Graph& graph, TensorId id)
    : Port(graph.tensors[id]), is_read_(has_reader(graph, id)) {}

const std::byte* Input::values() {
  const size_t bytes = tensor.bytes();
  const std::span<const std::byte> given = buffer_.value_or(std::span<std::byte>());
  if (given.data() == nullptr && !is_read_) return room_in(aligned_, bytes);
  if (given.size() < bytes) {
    fail(ErrorCode::invalid_argument, "input '{}' is {} and needs {} bytes, but was given {}",
         tensor.name, tensor, bytes, given.size());
  }
  const std::byte* data = given.data();
  if (!is_aligned(data, alignment_of(tensor.dtype))) {
    copy_bytes(room_in(aligned_, bytes), data, bytes);
    data = aligned_.data();
  }
  if (!is_channels_first_) return data;
  from_nchw(tensor, data, room_in(transposed_, bytes));
  return transposed_.data();
}

void Output::check_room(bool needs_buffer) const {
  const bool is_wanted = buffer_ ? buffer_->data() != nullptr : needs_buffer;
  const size_t room = buffer_ ? buffer_->size() : 0;
  if (!is_wanted || room >= tensor.bytes()) return;
  throw StatusError(NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE,
                    format("output '{}' is {} and needs {} bytes, but was given {}", tensor.name,
                           tensor, tensor.bytes(), room));
}

const std::byte* Output::arranged(const std::byte* values) {
  if (!is_channels_first_) return values;
  to_nchw(tensor, values, room_in(transposed_, tensor.bytes()));
  return transposed_.data();
}

void Output::deliver(const std::byte* values) {
  if (buffer_ && buffer_->data() != nullptr) {
    copy_bytes(buffer_->data(), arranged(values), tensor.bytes());
  }
}

Ports::Ports(const Graph& graph) {
  for (const TensorId id : graph.inputs) inputs_.emplace_back(graph, id);
  for (const TensorId id : graph.outputs) outputs_.emplace_back(graph, id);
}

Input& Ports::input(size_t index) { return port_at(inputs_, index, "input"); }

Output& Ports::output(size_t index) { return port_at(outputs_, index, "output"); }

size_t Ports::find_input(std::string_view name, const Signature* signature) const {
  return port_named(inputs_, name, (signature ? *signature : Signature{}).inputs, "input");
}

size_t Ports::find_output(std::string_view name, const Signature* signature) const {
  return port_named(outputs_, name, (signature ? *signature : Signature{}).outputs, "output");
}

std::vector<Shape> Ports::input_shapes() const {
  std::vector<Shape> shapes(inputs_.size());
  std::ranges::transform(inputs_, shapes.begin(), [](const Input& in) { return in.tensor.shape; });
  return shapes;
}

void resize_inputs(Graph& graph, const std::vector<Shape>& shapes) {
  bool is_changed = false;
  for (size_t i = 0; i < shapes.size(); ++i) {
    Tensor& tensor = graph.tensors[graph.inputs[i]];
    if (tensor.shape == shapes[i]) continue;
    tensor.shape = shapes[i];
    tensor.open_shape = false;
    is_changed = true;
  }
  if (!is_changed) return;
  graph = with_context([] { return "the model cannot take the resized inputs"; },
                       [&] { return verified(std::move(graph)); });
}

void Ports::take_types(const Graph& graph) {
  for (size_t i = 0; i < inputs_.size(); ++i) take_type(inputs_[i], graph.tensors[graph.inputs[i]]);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    take_type(outputs_[i], graph.tensors[graph.outputs[i]]);
  }
}

void Ports::take_output_shapes(const Graph& graph) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].tensor.shape = graph.tensors[graph.outputs[i]].shape;
  }
}

void Ports::bind_inputs(Session& session) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    session.resize_input(i, inputs_[i].tensor.shape);
    session.bind_input(i, inputs_[i].values(), inputs_[i].tensor.bytes());
  }
}

std::string Ports::input_image() {
  std::string image;
  for (Input& input : inputs_) {
    image += to_string(input.tensor.shape);
    if (!input.is_read()) continue;
    image.append(reinterpret_cast<const char*>(input.values()), input.tensor.bytes());
  }
  return image;
}

void Ports::deliver_outputs(const Session& session, bool needs_buffers) {
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].tensor.shape = session.output(i).shape;
  for (const Output& output : outputs_) output.check_room(needs_buffers);
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].deliver(session.output_bytes(i).data());
}

}  // namespace plait::nnfw
