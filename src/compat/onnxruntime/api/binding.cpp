// OrtIoBinding: inputs and outputs that are named once for many runs.

#include "inference.h"
#include "slots.h"

namespace plait::ort {
namespace {

struct IoBinding {
  SessionHandle session;
  NamedValues inputs;
  std::vector<Fetch> fetches;  // in the order in which they were first bound
  std::vector<Value> results;  // of the latest run

  void bind_output(Fetch fetch) {
    session->find_output(fetch.name);
    const auto known = std::ranges::find(fetches, fetch.name, &Fetch::name);
    (known != fetches.end() ? *known : fetches.emplace_back()) = std::move(fetch);
    results.clear();
  }

  void run(Inference& on, RunOptions* options) {
    if (fetches.empty()) fail(ErrorCode::invalid_argument, "no output is bound");
    std::vector<Feed> feeds;
    for (const auto& [name, value] : inputs) feeds.push_back({name, &value});
    results = on.run(std::move(feeds), fetches, options);
  }

  const Value& output(size_t index) const {
    if (!results.empty()) return results[index];
    const std::optional<Value>& given = fetches[index].given;
    if (!given)
      fail(ErrorCode::invalid_argument, "there is no '{}' before a run", fetches[index].name);
    return *given;
  }
};

// The names follow each other with nothing between them.
void copy_output_names(const IoBinding& binding, Allocator& allocator, char*& text,
                       size_t*& lengths) {
  text = nullptr;
  lengths = nullptr;
  if (binding.fetches.empty()) return;
  Allocation<size_t> sizes = allocate<size_t>(allocator, binding.fetches.size());
  std::string all;
  for (size_t i = 0; i < binding.fetches.size(); ++i) {
    all += binding.fetches[i].name;
    sizes[i] = binding.fetches[i].name.size();
  }
  text = copy_of_text(allocator, all).release();
  lengths = sizes.release();
}

Value** copy_outputs(const IoBinding& binding, Allocator& allocator) {
  if (binding.fetches.empty()) return nullptr;
  std::vector<std::unique_ptr<Value>> values(binding.fetches.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::make_unique<Value>(binding.output(i));
  Allocation<Value*> list = allocate<Value*>(allocator, values.size());
  std::ranges::transform(values, list.get(), &std::unique_ptr<Value>::release);
  return list.release();
}

}  // namespace

Slots binding_slots() {
  using Name = std::string_view;
  return {
      checked("CreateIoBinding", [](const SessionHandle& session,
                                    IoBinding*& made) { made = new IoBinding{session}; }),
      releaser<IoBinding>("ReleaseIoBinding"),
      checked("BindInput",
              [](IoBinding& binding, Name name, const Value& value) {
                binding.session->check_input(name);
                binding.inputs[std::string(name)] = value;
              }),
      checked("BindOutput",
              [](IoBinding& binding, Name name, const Value& value) {
                binding.bind_output({std::string(name), value});
              }),
      checked("BindOutputToDevice",
              [](IoBinding& binding, Name name, const MemoryInfo& memory) {
                binding.bind_output({.name = std::string(name), .memory = memory});
              }),
      plain("ClearBoundInputs", [](IoBinding* binding) { binding->inputs.clear(); }),
      plain("ClearBoundOutputs",
            [](IoBinding* binding) {
              binding->fetches.clear();
              binding->results.clear();
            }),
      checked("RunWithBinding", [](const SessionHandle& session, RunOptions* options,
                                   IoBinding& binding) { binding.run(*session, options); }),
      checked("GetBoundOutputNames",
              [](const IoBinding& binding, Allocator& allocator, char*& text, size_t*& lengths,
                 size_t& count) {
                copy_output_names(binding, allocator, text, lengths);
                count = binding.fetches.size();
              }),
      checked("GetBoundOutputValues",
              [](const IoBinding& binding, Allocator& allocator, Value**& values, size_t& count) {
                values = copy_outputs(binding, allocator);
                count = binding.fetches.size();
              }),
      // A run waits for its inputs, and returns once its outputs are written.
      without_effect("SynchronizeBoundInputs"),
      without_effect("SynchronizeBoundOutputs"),
  };
}

}  // namespace plait::ort
