#include "runtime/session.h"

namespace plait {
namespace {

void check_index(const char* kind, size_t index, size_t count) {
  if (index >= count) {
    fail(ErrorCode::invalid_argument, "there is no {} {}; the model has {}", kind, index, count);
  }
}

void check_alignment(const Tensor& tensor, const void* data) {
  if (reinterpret_cast<uintptr_t>(data) % size_of(tensor.dtype) != 0) {
    fail(ErrorCode::invalid_argument, "the buffer for '{}' is not aligned for {}", tensor.name,
         tensor.dtype);
  }
}

void check_apart(const Tensor& a, std::span<const std::byte> first, const Tensor& b,
                 std::span<const std::byte> second) {
  const auto start = [](auto bytes) { return reinterpret_cast<uintptr_t>(bytes.data()); };
  if (std::max(start(first), start(second)) <
      std::min(start(first) + first.size(), start(second) + second.size())) {
    fail(ErrorCode::invalid_argument,
         "the buffers of '{}' and '{}' overlap; give each output memory of its own", a.name,
         b.name);
  }
}

}  // namespace

Session::Session(std::shared_ptr<const Program> program)
    : program_(std::move(program)), runner_(*program_), results_(program_->graph().outputs.size()) {
  const Graph& graph = program_->graph();
  for (const TensorId id : graph.inputs) {
    inputs_.push_back(graph.tensors[id]);
    arguments_.push_back({graph.tensors[id].shape});
  }
  for (const TensorId id : graph.outputs) outputs_.push_back(graph.tensors[id]);
}

const Tensor& Session::input(size_t index) const {
  check_index("input", index, inputs_.size());
  return inputs_[index];
}

void Session::resize_input(size_t index, const Shape& shape) {
  const Tensor& tensor = input(index);
  try {
    check_shape(shape);
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, "input '{}': {}", tensor.name, error.what());
  }
  inputs_[index].shape = shape;
  arguments_[index] = {shape};
}

void Session::bind_input(size_t index, const void* data, size_t bytes) {
  const Tensor& tensor = input(index);
  if (bytes != tensor.bytes()) {
    fail(ErrorCode::invalid_argument, "input '{}' is {}: expected {} bytes, got {}", tensor.name,
         tensor, tensor.bytes(), bytes);
  }
  if (data == nullptr && bytes > 0) {
    fail(ErrorCode::invalid_argument, "the buffer for input '{}' is null", tensor.name);
  }
  check_alignment(tensor, data);
  arguments_[index].data = static_cast<const std::byte*>(data);
  overlaps_checked_ = false;
}

void Session::bind_output(size_t index, void* data, size_t capacity) {
  check_index("output", index, outputs_.size());
  check_alignment(outputs_[index], data);
  results_[index].use_callers(static_cast<std::byte*>(data), capacity);
  overlaps_checked_ = false;
  has_outputs_ = false;
}

// This also catches an output that the session owns being fed straight back as an input.
void Session::check_overlaps() {
  for (size_t out = 0; out < results_.size(); ++out) {
    const auto written = results_[out].storage();
    for (size_t in = 0; in < inputs_.size(); ++in) {
      check_apart(inputs_[in], {arguments_[in].data, inputs_[in].bytes()}, outputs_[out], written);
    }
    for (size_t other = 0; other < out; ++other) {
      check_apart(outputs_[other], results_[other].storage(), outputs_[out], written);
    }
  }
  overlaps_checked_ = true;
}

void Session::run(Observer* observer) {
  has_outputs_ = false;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (arguments_[i].data == nullptr && inputs_[i].bytes() > 0) {
      fail(ErrorCode::invalid_argument, "input {} ('{}', {}) is not bound", i, inputs_[i].name,
           inputs_[i]);
    }
  }
  if (!overlaps_checked_) check_overlaps();
  try {
    runner_.run(arguments_, results_, observer);
  } catch (const Error& error) {
    // The model was verified, so what fails a shape rule now is the caller's input.
    if (error.code() != ErrorCode::invalid_model) throw;
    fail(ErrorCode::invalid_argument, "the model cannot take the inputs {}: {}", join(inputs_),
         error.what());
  }
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].shape = results_[i].shape();
  has_outputs_ = true;
}

const Tensor& Session::output(size_t index) const {
  check_index("output", index, outputs_.size());
  if (!has_outputs_) fail(ErrorCode::invalid_argument, "there are no outputs before a good run");
  return outputs_[index];
}

std::span<const std::byte> Session::output_bytes(size_t index) const {
  output(index);
  return results_[index].bytes();
}

}  // namespace plait
