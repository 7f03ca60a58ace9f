#include "runtime/session.h"

namespace plait {
namespace {

void check_index(const char* kind, size_t index, size_t count) {
  if (index >= count) {
    fail(ErrorCode::invalid_argument, "there is no {} {}; the model has {}", kind, index, count);
  }
}

void check_alignment(const Tensor& tensor, const void* data) {
  if (!is_aligned(data, alignment_of(tensor.dtype))) {
    fail(ErrorCode::invalid_argument, "the buffer for '{}' is not aligned for {}", tensor.name,
         tensor.dtype);
  }
}

void check_fixed_axes(const Tensor& tensor, const Shape& shape) {
  if (!tensor.fixed_axes) return;
  const auto is_fixed = [&](size_t axis) { return (*tensor.fixed_axes >> axis & 1) != 0; };
  bool fits = shape.size() == tensor.rank();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    fits = !is_fixed(axis) || shape[axis] == tensor.shape[axis];
  }
  if (fits) return;
  std::vector<std::string> declared;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    declared.push_back(is_fixed(axis) ? format("{}", tensor.shape[axis]) : "any");
  }
  fail(ErrorCode::invalid_argument, "the model declares the shape [{}], which {} does not fit",
       join(declared), shape);
}

size_t position_named(const char* kind, std::string_view name, const std::vector<Tensor>& tensors,
                      const decltype(Signature::inputs)& positions,
                      const decltype(Signature::inputs)& aliases) {
  for (const auto* names : {&aliases, &positions}) {
    if (const auto found = names->find(name); found != names->end()) return found->second;
  }
  std::vector<std::string> names;
  for (const auto& [alias, position] : aliases) names.push_back(format("'{}'", alias));
  for (const Tensor& tensor : tensors) names.push_back(format("'{}'", tensor.name));
  fail(ErrorCode::invalid_argument, "there is no {} named '{}'; the model has {}", kind, name,
       join(names));
}

}  // namespace

const Signature* find_signature(const Model& model, std::string_view key) {
  const auto chosen = std::ranges::find_if(model.signatures, [&](const Signature& signature) {
    return key.empty() ? signature.graph == GraphId::main : signature.key == key;
  });
  const Signature* signature = chosen != model.signatures.end() ? &*chosen : nullptr;
  if (signature == nullptr && !key.empty()) {
    std::vector<std::string> keys;
    for (const Signature& each : model.signatures) keys.push_back(format("'{}'", each.key));
    fail(ErrorCode::invalid_argument, "there is no signature '{}'; the model has {}", key,
         keys.empty() ? "none" : join(keys));
  }
  return signature;
}

void check_input_shape(const Tensor& input, const Shape& shape) {
  try {
    check_shape(shape);
    check_fixed_axes(input, shape);
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, "input '{}': {}", input.name, error.what());
  }
}

Session::Entry::Entry(const Graph& graph, GraphId id)
    : graph_id(id), device_inputs(graph.inputs.size()), results(graph.outputs.size()) {
  for (const TensorId input : graph.inputs) {
    input_positions.emplace(graph.tensors[input].name, inputs.size());
    inputs.push_back(graph.tensors[input]);
    arguments.push_back({graph.tensors[input].shape});
  }
  for (const TensorId output : graph.outputs) {
    output_positions.emplace(graph.tensors[output].name, outputs.size());
    outputs.push_back(graph.tensors[output]);
  }
  extents.reserve(inputs.size() + outputs.size());
  for (Result& result : results) destinations.push_back(&result);
}

Session::Session(std::shared_ptr<const Program> program)
    : program_(std::move(program)), runner_(*program_) {
  select_signature("");
}

void Session::select_signature(std::string_view key) {
  const Model& model = program_->model();
  const Signature* signature = find_signature(model, key);
  const GraphId graph = signature != nullptr ? signature->graph : GraphId::main;
  entry_ = &entries_.try_emplace(graph, model.graphs[graph], graph).first->second;
  signature_ = signature;
}

std::span<const std::byte> Session::variable(size_t index) {
  const auto handle = static_cast<int32_t>(index);
  const DType dtype = program_->model().variables.at(index).dtype;
  const Argument value =
      runner_.variables().read({{}, reinterpret_cast<const std::byte*>(&handle)}, dtype);
  return {host_data(value), product(value.shape) * size_of(dtype)};
}

void Session::assign_variable(size_t index, const std::byte* value) {
  const auto handle = static_cast<int32_t>(index);
  const Tensor& tensor = program_->model().variables.at(index);
  runner_.variables().assign({{}, reinterpret_cast<const std::byte*>(&handle)}, tensor,
                             {tensor.shape, value}, nullptr);
}

size_t Session::find_input(std::string_view name) const {
  const Positions none;
  return position_named("input", name, entry_->inputs, entry_->input_positions,
                        signature_ != nullptr ? signature_->inputs : none);
}

size_t Session::find_output(std::string_view name) const {
  const Positions none;
  return position_named("output", name, entry_->outputs, entry_->output_positions,
                        signature_ != nullptr ? signature_->outputs : none);
}

const Tensor& Session::input(size_t index) const {
  check_index("input", index, entry_->inputs.size());
  return entry_->inputs[index];
}

void Session::resize_input(size_t index, const Shape& shape) {
  const Tensor& tensor = input(index);
  check_input_shape(tensor, shape);
  if (shape != tensor.shape) runner_.expect_other_shapes();
  entry_->inputs[index].shape = shape;
  entry_->arguments[index] = {shape};
  entry_->device_inputs[index].use_callers(nullptr, 0);
}

void Session::check_input(size_t index, const void* data, size_t bytes) const {
  const Tensor& tensor = input(index);
  if (bytes != tensor.bytes()) {
    fail(ErrorCode::invalid_argument, "input '{}' is {}: expected {} bytes, got {}", tensor.name,
         tensor, tensor.bytes(), bytes);
  }
  if (data == nullptr && bytes > 0) {
    fail(ErrorCode::invalid_argument, "the buffer for input '{}' is null", tensor.name);
  }
  check_alignment(tensor, data);
}

void Session::bind_input(size_t index, const void* data, size_t bytes) {
  check_input(index, data, bytes);
  entry_->arguments[index] = {input(index).shape, static_cast<const std::byte*>(data)};
  entry_->device_inputs[index].use_callers(nullptr, 0);
  entry_->overlaps_checked = false;
}

std::unique_ptr<DeviceCopy> Session::borrow(const Tensor& tensor, void* address, size_t bytes) {
  const Tenant::Stay stay = runner_.begin();
  return with_context([&] { return format("the buffer for '{}'", tensor.name); },
                      [&] { return DeviceCopy::borrow(runner_.workspace(), address, bytes); });
}

// The host has room for it too, which stays untouched unless a step on the host reads it.
void Session::bind_device_input(size_t index, const void* address, size_t bytes) {
  check_input(index, address, bytes);
  const Tensor& tensor = input(index);
  std::unique_ptr<DeviceCopy> memory = borrow(tensor, const_cast<void*>(address), bytes);
  Result& held = entry_->device_inputs[index];
  entry_->arguments[index] = {tensor.shape};
  held.prepare(tensor, tensor.shape, runner_.memory());
  held.use_callers(std::move(memory));
  entry_->arguments[index] = held.argument();
  entry_->overlaps_checked = false;
}

void Session::bind_device_output(size_t index, void* address, size_t capacity) {
  if (address == nullptr) return bind_output(index, nullptr, 0);
  check_index("output", index, entry_->outputs.size());
  check_alignment(entry_->outputs[index], address);
  entry_->results[index].use_callers(borrow(entry_->outputs[index], address, capacity));
  entry_->overlaps_checked = false;
  entry_->has_outputs = false;
}

void Session::keep_output_beside(size_t index, size_t input) {
  check_index("output", index, entry_->outputs.size());
  entry_->results[index].keep_on(entry_->device_inputs.at(input).home().value());
  entry_->has_outputs = false;
}

// The caller may have written new values there since the last run, or still be writing them.
void Session::take_up_device_bindings() {
  std::optional<SpaceId> followed;
  for (const auto* all : {&entry_->device_inputs, &entry_->results}) {
    for (const Result& each : *all) {
      if (each.home() && std::exchange(followed, each.home()) != each.home())
        runner_.workspace().queue(owner_of(*followed)).follow(stream_);
    }
  }
  for (size_t i = 0; followed && i < entry_->inputs.size(); ++i) {
    Result& held = entry_->device_inputs[i];
    if (!held.home()) continue;
    held.note_written_on_device(entry_->inputs[i]);
    entry_->arguments[i] = held.argument();
  }
}

void Session::bind_output(size_t index, void* data, size_t capacity) {
  check_index("output", index, entry_->outputs.size());
  check_alignment(entry_->outputs[index], data);
  entry_->results[index].use_callers(static_cast<std::byte*>(data), capacity);
  entry_->overlaps_checked = false;
  entry_->has_outputs = false;
}

// This also catches an output that the session owns being fed straight back as an input.
void Session::Entry::check_overlaps() {
  extents.clear();
  const auto add = [&](const Tensor& tensor, const std::byte* data, size_t bytes, bool is_written) {
    const auto start = reinterpret_cast<uintptr_t>(data);
    if (bytes > 0) extents.push_back({start, start + bytes, &tensor, is_written});
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::span held = device_inputs[i].callers_on_device();
    add(inputs[i], held.empty() ? arguments[i].data : held.data(), inputs[i].bytes(),
        /*is_written=*/false);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::span held =
        results[i].home() ? results[i].callers_on_device() : results[i].storage();
    add(outputs[i], held.data(), held.size(), /*is_written=*/true);
  }
  std::ranges::sort(extents, {}, &Extent::start);

  // An output that is not the furthest has met another already.
  const Extent* furthest = nullptr;
  for (const Extent& next : extents) {
    if (furthest != nullptr && next.start < furthest->end &&
        (furthest->is_written || next.is_written)) {
      const auto [first, second] = std::minmax(*furthest, next, [](const auto& a, const auto& b) {
        return std::tie(a.is_written, a.tensor) < std::tie(b.is_written, b.tensor);
      });
      fail(ErrorCode::invalid_argument,
           "the buffers of '{}' and '{}' overlap; give each output memory of its own",
           first.tensor->name, second.tensor->name);
    }
    if (furthest == nullptr || next.end > furthest->end) furthest = &next;
  }
}

void Session::run(Observer* observer) {
  entry_->has_outputs = false;
  for (size_t i = 0; i < entry_->inputs.size(); ++i) {
    if (entry_->arguments[i].data == nullptr && entry_->inputs[i].bytes() > 0) {
      fail(ErrorCode::invalid_argument, "input {} ('{}', {}) is not bound", i,
           entry_->inputs[i].name, entry_->inputs[i]);
    }
  }
  program_->model().check_files();
  const Tenant::Stay stay = runner_.begin();  // no other Session frees the results from here on
  if (!entry_->overlaps_checked) entry_->check_overlaps();
  entry_->overlaps_checked = true;
  take_up_device_bindings();
  try {
    runner_.run(entry_->graph_id, entry_->arguments, entry_->destinations, observer);
  } catch (const Error& error) {
    // The model was verified, so what fails a shape rule now is the caller's input.
    if (error.code() != ErrorCode::invalid_model) throw;
    fail(ErrorCode::invalid_argument, "the model cannot take the inputs {}: {}",
         join(entry_->inputs), error.what());
  }
  program_->model().check_files();  // the process may have been stopped meanwhile
  for (size_t i = 0; i < entry_->outputs.size(); ++i) {
    entry_->outputs[i].shape = entry_->results[i].shape();
    entry_->results[i].deliver(entry_->outputs[i], runner_.workspace());
  }
  entry_->has_outputs = true;
}

void Session::give_up_outputs() {
  for (auto& [graph, entry] : entries_) entry.has_outputs = false;
  runner_.give_up_results();
}

void Session::release_memory() {
  give_up_outputs();
  runner_.release_memory();
}

const Tensor& Session::output(size_t index) const {
  check_index("output", index, entry_->outputs.size());
  if (!entry_->has_outputs)
    fail(ErrorCode::invalid_argument, "there are no outputs before a good run");
  return entry_->outputs[index];
}

std::shared_ptr<std::byte> Session::take_output(size_t index) {
  output(index);
  return runner_.memory().has_chosen_limit() ? nullptr : entry_->results[index].hand_over();
}

std::span<const std::byte> Session::output_bytes(size_t index) const {
  output(index);
  const Result& result = entry_->results[index];
  return result.home() ? std::span<std::byte>() : result.bytes();
}

std::shared_ptr<Memory> Session::device_output(size_t index) const {
  output(index);
  return entry_->results[index].home() ? entry_->results[index].device_memory() : nullptr;
}

}  // namespace plait
