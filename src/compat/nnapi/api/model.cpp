#include "handles.h"
#include "plait/compat/NeuralNetworksEx.h"

using namespace plait::nnapi;
using plait::SharedBytes;

namespace {

Draft& draft_of(ANeuralNetworksModel* model) { return non_null(model, "model").draft; }

std::vector<uint32_t> indices_of(const uint32_t* indices, uint32_t count, const char* name) {
  const std::span<const uint32_t> all = array_of(indices, count, name);
  return {all.begin(), all.end()};
}

SharedBytes copied_or_borrowed(std::span<const std::byte> value) {
  if (value.size() <= ANEURALNETWORKS_MAX_SIZE_OF_IMMEDIATELY_COPIED_VALUES) {
    return SharedBytes::copy_of(value.data(), value.size());
  }
  return {std::shared_ptr<const void>(value.data(), [](const void*) {}), value};
}

}  // namespace

int ANeuralNetworksModel_create(ANeuralNetworksModel** model) {
  return create(__func__, model, [] { return Draft(); });
}

int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type) {
  return guarded(__func__, [&] { draft_of(model).add_operand(non_null(type, "type")); });
}

int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t length) {
  return guarded(__func__, [&] {
    if (buffer == nullptr && length == 0) return draft_of(model).omit(index);
    const auto value = array_of(static_cast<const std::byte*>(buffer), length, "buffer");
    draft_of(model).set_value(index, copied_or_borrowed(value));
  });
}

int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t length) {
  return guarded(__func__, [&] {
    const std::shared_ptr<Memory>& owner = non_null(memory, "memory").body;
    draft_of(model).set_value(index, {owner, owner->part(offset, length, Side::input)});
  });
}

int ANeuralNetworksModel_setOperandValueFromModel(ANeuralNetworksModel* model, int32_t index,
                                                  const ANeuralNetworksModel* value) {
  return guarded(__func__, [&] {
    draft_of(model).set_model(index, non_null(value, "value").draft.finished());
  });
}

int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    ANeuralNetworksModel* model, int32_t index,
    const ANeuralNetworksSymmPerChannelQuantParams* params) {
  return guarded(__func__, [&] {
    draft_of(model).set_channel_scales(index, non_null(params, "channelQuant"));
  });
}

int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType type, uint32_t input_count,
                                      const uint32_t* inputs, uint32_t output_count,
                                      const uint32_t* outputs) {
  return guarded(__func__, [&] {
    draft_of(model).add_call({.code = type,
                              .inputs = indices_of(inputs, input_count, "inputs"),
                              .outputs = indices_of(outputs, output_count, "outputs")});
  });
}

int ANeuralNetworksModel_addOperationEx(ANeuralNetworksModel* model,
                                        ANeuralNetworksOperationTypeEx type, uint32_t input_count,
                                        const uint32_t* inputs, uint32_t output_count,
                                        const uint32_t* outputs) {
  return guarded(__func__, [&] {
    draft_of(model).add_call({.code = type,
                              .is_extension = true,
                              .inputs = indices_of(inputs, input_count, "inputs"),
                              .outputs = indices_of(outputs, output_count, "outputs")});
  });
}

int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t input_count,
                                                  const uint32_t* inputs, uint32_t output_count,
                                                  const uint32_t* outputs) {
  return guarded(__func__, [&] {
    draft_of(model).identify(array_of(inputs, input_count, "inputs"),
                             array_of(outputs, output_count, "outputs"));
  });
}

// A permission that plait does not use.
int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model,
                                                          bool /*allow*/) {
  return guarded(__func__, [&] { draft_of(model).require_unfinished(); });
}

int ANeuralNetworksModel_finish(ANeuralNetworksModel* model) {
  return guarded(__func__, [&] { draft_of(model).finish(); });
}

int ANeuralNetworksModel_getSupportedOperationsForDevices(
    const ANeuralNetworksModel* model, const ANeuralNetworksDevice* const* devices, uint32_t count,
    bool* supported) {
  return guarded(__func__, [&] {
    non_null(supported, "supportedOps");
    const Draft& draft = non_null(model, "model").draft;
    const Selection selection = selection_of(devices, count);
    std::ranges::copy(selection.supported_calls(*draft.finished()), supported);
  });
}

void ANeuralNetworksModel_free(ANeuralNetworksModel* model) { delete model; }
