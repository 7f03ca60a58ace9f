#include "errors.h"
#include "handles.h"
#include "import/import.h"
#include "import/ports.h"

using plait::guarded;
using plait::names_from;
using plait::not_null;

namespace {

plait_model* new_model(plait::Model imported) {
  auto model = std::make_unique<plait_model>();
  model->model = std::move(imported);
  const plait::Graph& graph = model->model.main();
  for (const plait::TensorId id : graph.inputs) model->inputs.push_back({&graph.tensors[id]});
  for (const plait::TensorId id : graph.outputs) model->outputs.push_back({&graph.tensors[id]});
  for (const plait::Tensor& each : model->model.overridable) model->overridable.push_back({&each});
  for (const auto& [key, text] : model->model.metadata) model->metadata_keys.push_back(key.c_str());
  return model.release();
}

const char* text_at(const plait::Texts& texts, const char* key, size_t* bytes) {
  const auto found = key != nullptr ? texts.find(key) : texts.end();
  if (found == texts.end()) return nullptr;
  if (bytes != nullptr) *bytes = found->second.size();
  return found->second.c_str();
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

size_t plait_model_overridable_count(const plait_model* model) {
  return model != nullptr ? model->overridable.size() : 0;
}

const plait_tensor* plait_model_overridable(const plait_model* model, size_t index) {
  return index < plait_model_overridable_count(model) ? &model->overridable[index] : nullptr;
}

plait_status plait_model_with_ports(const plait_model* model, const char* const* overrides,
                                    size_t override_count, const char* const* outputs,
                                    size_t output_count, plait_model** made) {
  return guarded([&] {
    not_null(made, "made");
    const plait::Ports ports{names_from(overrides, override_count, "overrides"),
                             names_from(outputs, output_count, "outputs")};
    *made = new_model(plait::with_ports(not_null(model, "model")->model, ports));
  });
}

size_t plait_model_metadata_count(const plait_model* model) {
  return model != nullptr ? model->metadata_keys.size() : 0;
}

const char* plait_model_metadata_key(const plait_model* model, size_t index) {
  return index < plait_model_metadata_count(model) ? model->metadata_keys[index] : nullptr;
}

const char* plait_model_metadata(const plait_model* model, const char* key, size_t* bytes) {
  return model != nullptr ? text_at(model->model.metadata, key, bytes) : nullptr;
}

const char* plait_model_provenance(const plait_model* model, const char* key, size_t* bytes) {
  return model != nullptr ? text_at(model->model.provenance, key, bytes) : nullptr;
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
