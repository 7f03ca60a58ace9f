// Making, describing and running an OrtSession.

#include <thread>

#include "import/import.h"
#include "inference.h"
#include "slots.h"
#include "types.h"

namespace plait::ort {
namespace {

using NameList = const char* const*;

SessionHandle* open_session(const Environment& environment, const SessionOptions* options,
                            Inference::Opener open) {
  return new SessionHandle(std::make_shared<Inference>(
      environment, options != nullptr ? *options : SessionOptions(), open));
}

SessionHandle* from_file(const Environment& environment, std::string_view path,
                         const SessionOptions* options) {
  return open_session(environment, options, [&](ExternalData allowed) {
    return import_file(std::string(path), allowed);
  });
}

SessionHandle* from_memory(const Environment& environment, const std::byte& first, size_t bytes,
                           const SessionOptions* options) {
  return open_session(environment, options, [&](ExternalData /*allowed*/) {
    return import_model(SharedBytes::copy_of(&first, bytes));
  });
}

enum class Side : uint8_t { inputs, outputs, initializers };

size_t port_count(const Model& model, Side side) {
  if (side == Side::initializers) return model.overridable.size();
  return (side == Side::inputs ? model.main().inputs : model.main().outputs).size();
}

const Tensor& port_at(const Model& model, Side side, size_t index) {
  if (index >= port_count(model, side))
    fail(ErrorCode::invalid_argument, "the index is {}, but there are only {}", index,
         port_count(model, side));
  if (side == Side::initializers) return model.overridable[index];
  const Graph& graph = model.main();
  return graph.tensors[(side == Side::inputs ? graph.inputs : graph.outputs)[index]];
}

TypeInfo declared_type(const Inference& session, const Tensor& port) {
  TypeInfo info{element_number(port.dtype)};
  for (Dimension& each : session.dimensions(port)) {
    info.dims.push_back(each.length.value_or(TypeInfo::kOpen));
    info.names.push_back(std::move(each.name));
  }
  info.has_shape = !info.dims.empty() || !port.open_shape;
  return info;
}

template <Side kSide>
struct PortSlots {
  struct Count {
    void operator()(const SessionHandle& session, size_t& count) const {
      count = port_count(session->model(), kSide);
    }
  };
  struct Name {
    void operator()(const SessionHandle& session, size_t index, Allocator& allocator,
                    char*& name) const {
      name = copy_of_text(allocator, port_at(session->model(), kSide, index).name).release();
    }
  };
  struct Type {
    void operator()(const SessionHandle& session, size_t index, TypeInfo*& info) const {
      info = new TypeInfo(declared_type(*session, port_at(session->model(), kSide, index)));
    }
  };
};

// The arguments of Run. `outputs` has the client's tensors, and NULL where it wants new ones.
struct RunCall {
  RunOptions* options;
  NameList input_names;
  const Value* const* inputs;
  size_t input_count;
  NameList output_names;
  size_t output_count;
  Value** outputs;

  void make(Inference& session) const {
    if (output_count == 0) fail(ErrorCode::invalid_argument, "no output is asked for");
    std::vector<Feed> feeds(input_count);
    for (size_t i = 0; i < input_count; ++i)
      feeds[i] = {required_text(input_names[i]), &required(inputs[i])};
    std::vector<Fetch> fetches(output_count);
    for (size_t i = 0; i < output_count; ++i) {
      fetches[i].name = required_text(output_names[i]);
      if (outputs[i] != nullptr) fetches[i].given = *outputs[i];
    }
    std::vector<std::unique_ptr<Value>> made;
    for (Value& value : session.run(std::move(feeds), fetches, options))
      made.push_back(std::make_unique<Value>(std::move(value)));
    for (size_t i = 0; i < output_count; ++i) {
      if (outputs[i] == nullptr) outputs[i] = made[i].release();
    }
  }
};

using Callback = void(void* user_data, Value** outputs, size_t count, Status* status);

void run_in_background(const SessionHandle& session, const RunCall& call, Callback* callback,
                       void* user_data) {
  std::thread([=] {
    Status* status = guarded([&] { call.make(*session); });
    callback(user_data, call.outputs, status == nullptr ? call.output_count : 0, status);
  }).detach();
}

}  // namespace

Slots session_slots() {
  using Inputs = PortSlots<Side::inputs>;
  using Outputs = PortSlots<Side::outputs>;
  using Initializers = PortSlots<Side::initializers>;
  using Env = const Environment&;
  using Given = const SessionOptions*;
  // Every back end takes its inputs from there.
  const auto on_the_host = [](const SessionHandle& /*session*/, const MemoryInfo*& first,
                              size_t count) {
    static const MemoryInfo kHost;
    std::fill_n(&first, count, &kHost);
  };
  return {
      checked("CreateSession",
              [](Env environment, std::string_view path, Given options, SessionHandle*& made) {
                made = from_file(environment, path, options);
              }),
      checked("CreateSessionWithPrepackedWeightsContainer",
              [](Env environment, std::string_view path, Given options, void* /*container*/,
                 SessionHandle*& made) { made = from_file(environment, path, options); }),
      checked("CreateSessionFromArray",
              [](Env environment, const std::byte& first, size_t bytes, Given options,
                 SessionHandle*& made) { made = from_memory(environment, first, bytes, options); }),
      checked("CreateSessionFromArrayWithPrepackedWeightsContainer",
              [](Env environment, const std::byte& first, size_t bytes, Given options,
                 void* /*container*/,
                 SessionHandle*& made) { made = from_memory(environment, first, bytes, options); }),
      releaser<SessionHandle>("ReleaseSession"),
      // The name of no file. Making the session has warned that none would be written.
      checked("SessionEndProfiling",
              [](const SessionHandle& /*session*/, Allocator& allocator, char*& path) {
                path = copy_of_text(allocator, "").release();
              }),
      checked("SessionGetMemoryInfoForInputs", on_the_host),
      checked("SessionGetMemoryInfoForOutputs", on_the_host),

      checked("SessionGetInputCount", Inputs::Count()),
      checked("SessionGetInputName", Inputs::Name()),
      checked("SessionGetInputTypeInfo", Inputs::Type()),
      checked("SessionGetOutputCount", Outputs::Count()),
      checked("SessionGetOutputName", Outputs::Name()),
      checked("SessionGetOutputTypeInfo", Outputs::Type()),
      checked("SessionGetOverridableInitializerCount", Initializers::Count()),
      checked("SessionGetOverridableInitializerName", Initializers::Name()),
      checked("SessionGetOverridableInitializerTypeInfo", Initializers::Type()),

      checked("Run",
              [](const SessionHandle& session, RunOptions* options, NameList input_names,
                 const Value* const* inputs, size_t input_count, const char* const& output_names,
                 size_t output_count, Value*& outputs) {
                RunCall{options,       input_names,  inputs,  input_count,
                        &output_names, output_count, &outputs}
                    .make(*session);
              }),
      checked("RunAsync",
              [](const SessionHandle& session, RunOptions* options, NameList input_names,
                 const Value* const* inputs, size_t input_count, const char* const& output_names,
                 size_t output_count, Value*& outputs, Callback& callback, void* user_data) {
                run_in_background(session,
                                  {options, input_names, inputs, input_count, &output_names,
                                   output_count, &outputs},
                                  callback, user_data);
              }),
  };
}

}  // namespace plait::ort
