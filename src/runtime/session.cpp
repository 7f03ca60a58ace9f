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

Session::Entry::Entry(const Graph& graph, GraphId id)
    : graph_id(id), results(graph.outputs.size()) {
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
  const GraphId graph = signature != nullptr ? signature->graph : GraphId::main;
  entry_ = &entries_.try_emplace(graph, model.graphs[graph], graph).first->second;
  signature_ = signature;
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
  try {
    check_shape(shape);
    check_fixed_axes(tensor, shape);
  } catch (const Error& error) {
    fail(ErrorCode::invalid_argument, "input '{}': {}", tensor.name, error.what());
  }
  if (shape != tensor.shape) runner_.expect_other_shapes();
  entry_->inputs[index].shape = shape;
  entry_->arguments[index] = {shape};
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
  entry_->arguments[index].data = static_cast<const std::byte*>(data);
  entry_->overlaps_checked = false;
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
    add(inputs[i], arguments[i].data, inputs[i].bytes(), /*is_written=*/false);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    add(outputs[i], results[i].storage().data(), results[i].storage().size(), /*is_written=*/true);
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
  try {
    runner_.run(entry_->graph_id, entry_->arguments, entry_->destinations, observer);
  } catch (const Error& error) {
    // The model was verified, so what fails a shape rule now is the caller's input.
    if (error.code() != ErrorCode::invalid_model) throw;
    fail(ErrorCode::invalid_argument, "the model cannot take the inputs {}: {}",
         join(entry_->inputs), error.what());
  }
  program_->model().check_files();  // the process may have been stopped meanwhile
  for (size_t i = 0; i < entry_->outputs.size(); ++i)
    entry_->outputs[i].shape = entry_->results[i].shape();
  entry_->has_outputs = true;
}

void Session::give_up_outputs() {
  for (auto& [graph, entry] : entries_) entry.has_outputs = false;
  runner_.give_up_results();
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
  return entry_->results[index].bytes();
}

}  // namespace plait
