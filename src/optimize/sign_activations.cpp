// A quantized uint8 tensor has an int8 twin with the same real values: both the stored numbers and
// the zero point are 128 less. Operations are rewritten to use the twins, and a conversion appears
// only where someone needs the form that does not exist yet.

#include "graph/builder.h"
#include "graph/uses.h"
#include "optimize/optimize.h"

namespace plait {
namespace {

class Signer {
 public:
  explicit Signer(Graph& graph)
      : graph_(graph), builder_(graph), uses_(graph), forms_(graph.tensors.size()) {}

  void rewrite(Operation operation) {
    const bool converts = operation.as<Convert>() != nullptr;
    const bool signable = can_be_signed(operation);
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      TensorId& input = operation.inputs[i];
      if (!has_twin(input)) continue;
      if (converts || is_weights(operation, i)) {  // these take either form
        input = forms_[input].original_is_written ? input : forms_[input].twin;
      } else {
        input = signable ? as_signed(input) : as_unsigned(input);
      }
    }
    for (TensorId& output : operation.outputs) {
      if (!has_twin(output) || !signable || (converts && uses_.is_output(output))) continue;
      forms_[output] = {make_twin(output), false};
      output = forms_[output].twin;
    }
    graph_.operations.add(std::move(operation));
  }

  TensorId as_unsigned(TensorId id) {
    if (!std::exchange(forms_[id].original_is_written, true)) {
      builder_.add(Convert{}, {forms_[id].twin}, {id});
    }
    return id;
  }

 private:
  struct Forms {
    TensorId twin = kAbsent;
    bool original_is_written = true;
  };

  static bool is_weights(const Operation& operation, size_t input) {
    return operation.has_weights() && input == 1;
  }

  static bool sees_bytes(const Operation& operation) {
    return operation.as<Cast>() != nullptr || operation.as<Bitcast>() != nullptr ||
           operation.as<LookUp>() != nullptr || operation.as<HashProjection>() != nullptr;
  }

  bool has_twin(TensorId id) const {
    return id != kAbsent && graph_.tensors[id].dtype == DType::u8 &&
           is_numeric(graph_.tensors[id], kQuantized8);
  }

  // Not if an operand is plain or per-channel uint8, whose bytes must stay as they are.
  bool can_be_signed(const Operation& operation) const {
    if (operation.is_opaque() || sees_bytes(operation)) return false;
    const auto blocks = [&](TensorId id) {
      return id != kAbsent && graph_.tensors[id].dtype == DType::u8 && !has_twin(id);
    };
    return operation.has_weights() || (std::ranges::none_of(operation.inputs, blocks) &&
                                       std::ranges::none_of(operation.outputs, blocks));
  }

  TensorId make_twin(TensorId id) {
    const Tensor& tensor = graph_.tensors[id];
    return builder_.reencoded(
        id, {.dtype = DType::i8, .quantization = {{tensor.scale()}, {tensor.zero_point() - 128}}});
  }

  TensorId as_signed(TensorId id) {
    if (forms_[id].twin == kAbsent) {
      forms_[id].twin = make_twin(id);
      builder_.add(Convert{}, {id}, {forms_[id].twin});
    }
    return forms_[id].twin;
  }

  Graph& graph_;
  GraphBuilder builder_;
  Uses uses_;
  IdVector<TensorId, Forms> forms_;
};

}  // namespace

Graph sign_activations(Graph graph) {
  Signer signer(graph);
  for (Operation& operation : std::exchange(graph.operations, {})) {
    signer.rewrite(std::move(operation));
  }
  for (const TensorId output : graph.outputs) signer.as_unsigned(output);
  return graph;
}

}  // namespace plait
