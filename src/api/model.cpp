#include "errors.h"
#include "handles.h"
#include "import/import.h"

using plait::guarded;
using plait::not_null;

namespace {

plait_model* new_model(plait::Model imported) {
  auto model = std::make_unique<plait_model>();
  model->model = std::move(imported);
  const plait::Graph& graph = model->model.main();
  for (const plait::TensorId id : graph.inputs) model->inputs.push_back({&graph.tensors[id]});
  for (const plait::TensorId id : graph.outputs) model->outputs.push_back({&graph.tensors[id]});
  return model.release();
}

}  // namespace

plait_status plait_model_load_file(const char* path, plait_model** model) {
  return plait_model_load_file_allowing(path, PLAIT_EXTERNAL_DATA_OWN, model);
}

plait_status plait_model_load_file_allowing(const char* path, plait_external_data allowed,
                                            plait_model** model) {
  using enum plait::ExternalData;
  return guarded([&] {
    not_null(model, "model");
    *model = new_model(plait::import_file(not_null(path, "path"),
                                          allowed == PLAIT_EXTERNAL_DATA_FOLDER ? folder : own));
  });
}

plait_status plait_model_load_memory(const void* data, size_t bytes, plait_model** model) {
  return guarded([&] {
    not_null(model, "model");
    if (bytes > 0) not_null(data, "data");
    *model = new_model(plait::import_model(plait::SharedBytes::copy_of(data, bytes)));
  });
}

void plait_model_destroy(plait_model* model) { delete model; }

size_t plait_model_input_count(const plait_model* model) {
  return model != nullptr ? model->inputs.size() : 0;
}

size_t plait_model_output_count(const plait_model* model) {
  return model != nullptr ? model->outputs.size() : 0;
}

const plait_tensor* plait_model_input(const plait_model* model, size_t index) {
  return index < plait_model_input_count(model) ? &model->inputs[index] : nullptr;
}

const plait_tensor* plait_model_output(const plait_model* model, size_t index) {
  return index < plait_model_output_count(model) ? &model->outputs[index] : nullptr;
}

plait_status plait_model_add_custom_op(plait_model* model, const plait_custom_op* op) {
  return plait::guarded(
      [&] { plait::not_null(model, "model")->model.custom_ops.add(*plait::not_null(op, "op")); });
}

plait_status plait_model_load_custom_ops(plait_model* model, const char* library) {
  return plait::guarded([&] {
    plait::not_null(model, "model")->model.custom_ops.load(plait::not_null(library, "library"));
  });
}

size_t plait_model_signature_count(const plait_model* model) {
  return model != nullptr ? model->model.signatures.size() : 0;
}

const char* plait_model_signature_key(const plait_model* model, size_t index) {
  return index < plait_model_signature_count(model) ? model->model.signatures[index].key.c_str()
                                                    : nullptr;
}
