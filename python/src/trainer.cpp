#include "trainer.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "import/import.h"
#include "threads.h"
#include "train/checkpoint.h"

namespace plait::python {
namespace {

struct TrainerHandle {
  std::shared_ptr<Trainer> trainer;
};

Recipe recipe_from(const nb::dict& given) {
  const auto number = [&](const char* key) { return nb::cast<double>(given[key]); };
  return {.loss = parse_loss(nb::cast<std::string>(given["loss"])),
          .class_axis = nb::cast<std::optional<int64_t>>(given["class_axis"]),
          .optimizer = parse_optimizer(nb::cast<std::string>(given["optimizer"])),
          .learning_rate = number("learning_rate"),
          .momentum = number("momentum"),
          .beta1 = number("beta1"),
          .beta2 = number("beta2"),
          .epsilon = number("epsilon")};
}

TrainerHandle open_trainer(const nb::bytes& path, const std::string& external_data,
                           const nb::dict& given, size_t last_layers,
                           std::vector<std::string> layers, std::vector<std::string> frozen,
                           const nb::dict& settings) {
  const Recipe recipe = recipe_from(given);
  const Options options = options_from(settings);
  TrainerHandle handle;
  without_gil([&, name = text_of(path)] {
    Package source = for_training(import_package(name, parse_external_data(external_data)));
    Weights weights =
        chosen_weights(source.model, {last_layers, std::move(layers), std::move(frozen)});
    handle.trainer = owned_by_this_process(
        std::make_shared<Trainer>(std::move(source), std::move(weights), recipe, options));
  });
  return handle;
}

// The inputs have the model's types, and each target is int64, float32 or None.
float run_batch(const TrainerHandle& self, const nb::list& inputs, const nb::list& targets,
                bool learns) {
  const Graph& graph = self.trainer->source().model.main();
  std::vector<Buffer> buffers;
  const auto array_of = [&](nb::handle array, DType dtype) -> BatchArray {
    const Buffer& buffer = buffers.emplace_back(array);
    return {dtype, buffer.shape(), buffer.data()};
  };
  Batch batch;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    batch.inputs.push_back(array_of(inputs[i], graph.tensors[graph.inputs[i]].dtype));
  }
  for (const nb::handle target : targets) {
    std::optional<BatchArray>& added = batch.targets.emplace_back();
    if (target.is_none()) continue;
    const bool is_wide = nb::cast<size_t>(target.attr("itemsize")) == sizeof(int64_t);
    added = array_of(target, is_wide ? DType::i64 : DType::f32);
  }
  float loss = 0;
  without_gil([&] { loss = learns ? self.trainer->step(batch) : self.trainer->evaluate(batch); });
  return loss;
}

nb::list predictions_of(const TrainerHandle& self) {
  nb::list arrays;
  for (size_t i = 0; i < self.trainer->source().model.main().outputs.size(); ++i) {
    const BatchArray array = self.trainer->prediction(i);
    arrays.append(copy_to_array(array.dtype, array.shape, array.data));
  }
  return arrays;
}

nb::dict weights_by_name(const TrainerHandle& self) {
  Trainer& trainer = *self.trainer;
  nb::dict arrays;
  for (size_t i = 0; i < trainer.weights().size(); ++i) {
    const Tensor& tensor = trainer.tensor_of(i);
    const nb::str name = to_python(tensor.name);
    // TFLite's names need not differ.
    arrays[arrays.contains(name) ? to_python(format("{}:{}", tensor.name, i)) : name] =
        copy_to_array(DType::f32, tensor.shape, trainer.value_of(i).data());
  }
  return arrays;
}

template <auto Work>
void with_file(const TrainerHandle& self, const nb::bytes& path) {
  without_gil([&, name = text_of(path)] { Work(*self.trainer, name); });
}

void save_model(Trainer& trainer, const std::string& path) { trainer.save(path); }

}  // namespace

void define_trainer(nb::module_& module) {
  nb::class_<TrainerHandle>(module, "Trainer")
      .def_static("open", open_trainer)
      .def("model", [](const TrainerHandle& self) { return self.trainer->source().model; })
      .def("run", run_batch)
      .def("outputs", predictions_of)
      .def("weights", weights_by_name)
      .def("steps", [](const TrainerHandle& self) { return self.trainer->steps(); })
      .def("learning_rate",
           [](const TrainerHandle& self) { return self.trainer->recipe().learning_rate; })
      .def("set_learning_rate",
           [](const TrainerHandle& self, double rate) { self.trainer->set_learning_rate(rate); })
      .def("save", with_file<save_model>)
      .def("save_checkpoint", with_file<save_checkpoint>)
      .def("load_checkpoint", with_file<load_checkpoint>);
}

}  // namespace plait::python
