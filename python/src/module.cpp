// plait._core: the core's Model, Program, Session and Decoder, as _core.pyi describes them. All
// that can be written in Python is: names, conversions, locks and pickling.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/file.h"
#include "decoder.h"
#include "dlpack.h"
#include "frames.h"
#include "import/import.h"
#include "import/ports.h"
#include "kernels.h"
#include "onnxruntime.h"
#include "outline.h"
#include "runtime/forecast.h"
#include "threads.h"
#include "trainer.h"
#include "writer.h"

namespace plait::python {
namespace {

struct ProgramHandle {
  std::shared_ptr<const Program> program;
};

struct SessionHandle {
  std::shared_ptr<const Program> program;
  std::shared_ptr<Session> session;
};

// A signature's position among the model's, or nothing for the main graph.
using Entry = std::optional<size_t>;

void raise_error(ErrorCode code, const char* message) {
  const nb::object type =
      nb::module_::import_("plait._errors").attr("BY_STATUS")[nb::int_(static_cast<int>(code))];
  PyErr_SetObject(type.ptr(), to_python(message).ptr());
}

void translate_exception(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    raise_error(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    raise_error(ErrorCode::out_of_memory, "out of memory");
  }
}

nb::list describe_options() {
  nb::list options;
  for (const OptionSpec& spec : option_specs()) {
    options.append(nb::make_tuple(to_python(spec.key), to_python(spec.help)));
  }
  return options;
}

SharedBytes copy_content(nb::handle bytes) {
  const Buffer buffer(bytes);
  return SharedBytes::copy_of(buffer.data(), buffer.bytes());
}

SharedBytes map_content(const nb::bytes& path) {
  SharedBytes content;
  without_gil([&, name = text_of(path)] { content = map_file(name); });
  return content;
}

nb::bytes bytes_of(const SharedBytes& content) {
  if (const auto file = content.mapped_file()) file->check();
  return to_python(content.span());
}

Model model_of_content(const SharedBytes& content) {
  Model model;
  without_gil([&] { model = import_model(content); });
  return model;
}

nb::tuple model_of_file(const nb::bytes& path, const std::string& external_data) {
  Package package;
  without_gil([&, name = text_of(path)] {
    package = import_package(name, parse_external_data(external_data));
  });
  nb::dict files;
  for (const auto& [name, content] : package.files) {
    content.release_pages();  // of what was unpacked from it, which only a pickle needs again
    files[nb::bytes(name.data(), name.size())] = nb::cast(content, nb::rv_policy::copy);
  }
  return nb::make_tuple(std::move(package.model), files);
}

nb::object describe_dimension(const Dimension& dimension) {
  if (dimension.length) return nb::int_(*dimension.length);
  return dimension.name.empty() ? nb::none() : nb::object(to_python(dimension.name));
}

nb::tuple describe_tensor(const Tensor& tensor) {
  const bool has_one_scale = tensor.quantization.scales.size() == 1;
  nb::list dims;
  for (const Dimension& each : dimensions_of(tensor)) dims.append(describe_dimension(each));
  const bool lacks_rank = dims.size() == 0 && (tensor.open_shape || tensor.rank() > 0);
  return nb::make_tuple(to_python(tensor.name), to_python(to_string(tensor.dtype)),
                        to_python(tensor.shape), has_one_scale ? tensor.scale() : 0.0F,
                        has_one_scale ? tensor.zero_point() : 0,
                        lacks_rank ? nb::none() : nb::object(nb::tuple(dims)));
}

nb::list describe_tensors(const Graph& graph, const std::vector<TensorId>& ids) {
  nb::list tensors;
  for (const TensorId id : ids) tensors.append(describe_tensor(graph.tensors[id]));
  return tensors;
}

nb::list describe_overridable(const Model& model) {
  nb::list tensors;
  for (const Tensor& tensor : model.overridable) tensors.append(describe_tensor(tensor));
  return tensors;
}

Model model_with_ports(const Model& model, std::vector<std::string> overrides,
                       std::vector<std::string> outputs) {
  Model chosen;
  without_gil([&] { chosen = with_ports(model, {std::move(overrides), std::move(outputs)}); });
  return chosen;
}

nb::dict positions_by_name(const decltype(Signature::inputs)& names) {
  nb::dict positions;
  for (const auto& [name, position] : names) positions[to_python(name)] = position;
  return positions;
}

nb::list describe_signatures(const Model& model) {
  nb::list signatures;
  for (const Signature& signature : model.signatures) {
    signatures.append(nb::make_tuple(to_python(signature.key), positions_by_name(signature.inputs),
                                     positions_by_name(signature.outputs)));
  }
  return signatures;
}

GraphId graph_of(const Model& model, Entry entry) {
  return entry ? model.signatures.at(*entry).graph : GraphId::main;
}

nb::tuple describe_entry(const Model& model, Entry entry) {
  const Graph& graph = model.graphs[graph_of(model, entry)];
  return nb::make_tuple(describe_tensors(graph, graph.inputs),
                        describe_tensors(graph, graph.outputs));
}

ProgramHandle compile_program(const Model& model, const nb::dict& settings) {
  const Options options = options_from(settings);
  ProgramHandle handle;
  without_gil([&] { handle.program = owned_by_this_process(compile(model, options)); });
  return handle;
}

bool uses_device(const ProgramHandle& self) {
  return std::ranges::any_of(self.program->backends(),
                             [](const auto& backend) { return backend->info().has_own_memory; });
}

SessionHandle open_session(const ProgramHandle& self) {
  SessionHandle handle{self.program};
  without_gil(
      [&] { handle.session = owned_by_this_process(std::make_shared<Session>(self.program)); });
  return handle;
}

nb::list forecast_shapes(const ProgramHandle& self, Entry entry, const nb::list& input_shapes) {
  const GraphId graph = graph_of(self.program->model(), entry);
  Forecast shapes;
  for (const nb::handle dims : input_shapes) shapes.emplace_back(shape_from(dims));
  expect(shapes.size() == self.program->model().graphs[graph].inputs.size(),
         "expected a shape for each input");
  without_gil([&] { shapes = forecast_outputs(*self.program, graph, shapes); });
  nb::list outputs;
  for (const std::optional<Shape>& shape : shapes) {
    outputs.append(shape ? nb::object(to_python(*shape)) : nb::none());
  }
  return outputs;
}

// The caller's arrays, bound to a Session for one run. If any is on a GPU, the outputs stay there.
class Bindings {
 public:
  Bindings(Session& session, const Graph& graph, const nb::list& arrays) : session_(session) {
    std::optional<size_t> beside;
    for (size_t i = 0; i < session.input_count(); ++i) {
      if (!nb::isinstance<nb::capsule>(arrays[i])) {
        const Buffer& buffer = resized(i, on_host_.emplace_back(arrays[i]));
        session.bind_input(i, buffer.data(), buffer.bytes());
        continue;
      }
      const DeviceBuffer& buffer =
          resized(i, on_device_.emplace_back(arrays[i], graph.tensors[graph.inputs[i]]));
      session.bind_device_input(i, buffer.address(), buffer.bytes());
      beside = i;
    }
    if (beside) device_ = on_device_.back().device();
    for (size_t i = 0; i < session.output_count(); ++i)
      beside ? session.keep_output_beside(i, *beside) : session.bind_output(i, nullptr, 0);
  }

  nb::object output(size_t index) const {
    const Tensor& tensor = session_.output(index);
    if (device_) return device_array(tensor, session_.device_output(index), *device_);
    std::shared_ptr<std::byte> taken = session_.take_output(index);
    return taken ? array_over(tensor.dtype, tensor.shape, std::move(taken))
                 : copy_to_array(tensor.dtype, tensor.shape, session_.output_bytes(index).data());
  }

 private:
  template <class AnyBuffer>
  const AnyBuffer& resized(size_t index, const AnyBuffer& buffer) {
    if (buffer.shape() != session_.input(index).shape) session_.resize_input(index, buffer.shape());
    return buffer;
  }

  Session& session_;
  std::vector<Buffer> on_host_;
  std::vector<DeviceBuffer> on_device_;
  std::optional<int> device_;
};

nb::list run_session(const SessionHandle& self, Entry entry, const nb::list& arrays,
                     Cancellation& cancellation) {
  Session& session = *self.session;
  const Model& model = self.program->model();
  session.select_signature(entry ? model.signatures.at(*entry).key : "");
  const Bindings bindings(session, model.graphs[graph_of(model, entry)], arrays);
  // Even after a failure, which may have left some of them half written.
  const std::unique_ptr<Session, void (*)(Session*)> once_copied(
      &session, [](Session* done) { done->give_up_outputs(); });
  cancellation.run([&] { session.run(); }, [&] { session.cancel(); });
  nb::list outputs;
  for (size_t i = 0; i < session.output_count(); ++i) outputs.append(bindings.output(i));
  return outputs;
}

// A recurrent layer's variable has a first value, and a resource variable has none.
void reset_recurrent_state(const SessionHandle& self, Entry entry) {
  const Model& model = self.program->model();
  const Graph& graph = model.graphs[graph_of(model, entry)];
  for (const Operation& operation : graph.operations) {
    if (operation.as<AssignVariable>() == nullptr) continue;
    const Node node = graph.node(operation);
    if (!node.input().is_constant() || node.input().elements() != 1) continue;
    const auto index = static_cast<size_t>(node.integer(0));
    if (index < model.variables.size() && model.variables[index].is_constant()) {
      self.session->reset_variable(index);
    }
  }
}

void define_content(nb::module_& module) {
  nb::class_<SharedBytes>(module, "Content")
      .def_static("copy_of", copy_content)
      .def_static("of_file", map_content)
      .def("__len__", &SharedBytes::size)
      .def("__bytes__", bytes_of)
      .def("outline", outline_of)
      .def("gguf_metadata", gguf_metadata);
}

void define_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("of_content", model_of_content)
      .def_static("of_file", model_of_file)
      .def("has_state", [](const Model& self) { return !self.variables.empty(); })
      .def("is_main",
           [](const Model& self, size_t at) { return graph_of(self, at) == GraphId::main; })
      .def("signatures", describe_signatures)
      .def("edges", describe_entry, nb::arg().none())
      .def("overridable", describe_overridable)
      .def("metadata", [](const Model& self) { return to_python(self.metadata); })
      .def("provenance", [](const Model& self) { return to_python(self.provenance); })
      .def("with_ports", model_with_ports)
      .def("add_kernel",
           [](Model& self, const char* name, nb::handle kernel) {
             self.custom_ops.add(custom_op_for(name, kernel));
           })
      .def("load_kernels",
           [](Model& self, const nb::bytes& path) { self.custom_ops.load(text_of(path)); })
      .def("compile", compile_program);
}

void define_runtime(nb::module_& module) {
  nb::class_<ProgramHandle>(module, "Program")
      .def("uses_device", uses_device)
      .def("forecast", forecast_shapes, nb::arg().none(), nb::arg())
      .def("session", open_session)
      .def("release_memory",
           [](const ProgramHandle& self) { without_gil([&] { self.program->release_memory(); }); })
      .def(
          "converter",
          [](const ProgramHandle& self, Entry entry, size_t input, const nb::dict& options) {
            const GraphId graph = graph_of(self.program->model(), entry);
            return ConverterHandle(self.program, graph, input, options);
          },
          nb::arg().none(), nb::arg(), nb::arg())
      .def("decoder", [](const ProgramHandle& self, size_t context) {
        return open_decoder(self.program, context);
      });
  nb::class_<Cancellation>(module, "Cancellation")
      .def(nb::init<>())
      .def("request", &Cancellation::request);
  nb::class_<SessionHandle>(module, "Session")
      .def("run", run_session, nb::arg().none(), nb::arg(), nb::arg())
      .def("reset_recurrent_state", reset_recurrent_state, nb::arg().none())
      .def("set_stream", [](const SessionHandle& self,
                            uintptr_t stream) { self.session->set_stream(pointer_at(stream)); })
      .def("release_memory",
           [](const SessionHandle& self) { without_gil([&] { self.session->release_memory(); }); })
      .def("reset", [](const SessionHandle& self) { self.session->reset_variables(); });
}

}  // namespace
}  // namespace plait::python

NB_MODULE(_core, module) {
  using namespace plait::python;
  // A model may well outlive the interpreter, in a daemon thread or a child of fork().
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_exception);
  module.attr("VERSION") = PLAIT_VERSION;
  module.def("options", describe_options);
  define_content(module);
  define_model(module);
  define_runtime(module);
  define_decoder(module);
  define_trainer(module);
  define_writer(module);
  define_gpu_memory(module);
  define_onnxruntime(module);
  define_frames(module);
}
