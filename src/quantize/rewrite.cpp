#include "quantize/rewrite.h"

#include <map>
#include <set>

#include "graph/builder.h"
#include "quantize/bias.h"
#include "quantize/encoding.h"
#include "quantize/float_model.h"
#include "quantize/roles.h"

namespace plait::quantize {
namespace {

// An activation keeps its id for its float form, and gains a twin for each integer encoding in
// which something reads it. Conversions are made when they are first needed.
class Rewriter {
 public:
  Rewriter(const Graph& source, const Statistics& statistics, const Blueprint& blueprint)
      : source_(source), statistics_(statistics), blueprint_(blueprint), graph_(source) {
    graph_.operations = {};
  }

  Graph rewrite() && {
    for (TensorId& input : graph_.inputs) {
      if (is_integer_port(input)) input = as_port(input, add_integer_result(input));
    }
    for (const OperationId id : source_.operations.ids()) {
      origins_ = source_.operations[id].origins;
      blueprint_.forms[id] == Form::integer ? add_in_integers(id) : add_in_floats(id);
    }
    for (TensorId& output : graph_.outputs) {
      output = is_integer_port(output) ? as_port(output, integer_form(output)) : float_form(output);
    }
    return std::move(graph_);
  }

 private:
  bool is_integer_port(TensorId id) const {
    if (!blueprint_.quantizes_ports || !is_activation(source_.tensors[id])) return false;
    expect_supported(!blueprint_.scales[id].scales.empty(),
                     "'{}' cannot be quantized, since it is not always finite",
                     source_.tensors[id].name);
    return true;
  }

  TensorId as_port(TensorId id, TensorId twin) {
    graph_.tensors[twin].name = source_.tensors[id].name;
    graph_.tensors[id].name = source_.tensors[id].name + "/float";
    return twin;
  }

  void add(const Attributes& attributes, std::vector<TensorId> inputs, TensorId output) {
    graph_.operations.add({attributes, std::move(inputs), {output}, origins_});
  }

  Tensor integer_like(TensorId id, const Quantization& encoding) const {
    const Tensor& real = source_.tensors[id];
    return {real.name + "/quantized", blueprint_.activations, real.shape, encoding};
  }

  TensorId add_integer_result(TensorId id) {
    lacks_float_form_.insert(id);
    return twins_[id].emplace_back(graph_.tensors.add(integer_like(id, blueprint_.scales[id])));
  }

  TensorId float_form(TensorId id) {
    if (lacks_float_form_.erase(id) > 0) add(Convert{}, {twins_[id][0]}, id);
    return id;
  }

  TensorId integer_form(TensorId id, const Quantization& encoding) {
    std::vector<TensorId>& twins = twins_[id];
    for (const TensorId twin : twins) {
      if (graph_.tensors[twin].quantization == encoding) return twin;
    }
    const Tensor& real = source_.tensors[id];
    const Tensor model = integer_like(id, encoding);
    const TensorId twin =
        graph_.tensors.add(real.is_constant() ? encoded(decoded(real), model) : model);
    if (!real.is_constant()) add(Convert{}, {lacks_float_form_.contains(id) ? twins[0] : id}, twin);
    return twins.emplace_back(twin);
  }

  // In its own encoding.
  TensorId integer_form(TensorId id) {
    const Tensor& real = source_.tensors[id];
    if (!real.is_constant()) return integer_form(id, blueprint_.scales[id]);
    return integer_form(id, encoding_for(range_of_values(decoded(real)), blueprint_.activations));
  }

  void add_in_integers(OperationId id) {
    Operation operation = source_.operations[id];
    const bool is_move = role_of(source_, operation, blueprint_.activations) == Role::move;
    const Quantization& shared = blueprint_.scales[operation.outputs[0]];
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      if (!is_real_operand(source_, source_.operations[id], i)) continue;
      TensorId& input = operation.inputs[i];
      input = is_move ? integer_form(input, shared) : integer_form(input);
    }
    for (TensorId& output : operation.outputs) output = add_integer_result(output);
    if (operation.has_weights()) give_integer_weights(id, operation);
    const auto* unary = operation.as<Unary>();
    if (unary != nullptr && unary->kind == Unary::Kind::swish) return add_swish(operation);
    graph_.operations.add(std::move(operation));
  }

  // TFLite has no operator for it.
  void add_swish(const Operation& swish) {
    const TensorId x = swish.inputs[0];
    Tensor gate = graph_.tensors[x];
    gate.name += "/gate";
    gate.quantization = prescribed_encoding({0, 1}, gate.dtype);
    const TensorId gate_id = graph_.tensors.add(std::move(gate));
    add(Unary{Unary::Kind::logistic}, {x}, gate_id);
    add(Binary{Binary::Kind::multiply}, {x, gate_id}, swish.outputs[0]);
  }

  void give_integer_weights(OperationId id, Operation& layer) {
    const Operation& original = source_.operations[id];
    const Tensor& input = graph_.tensors[layer.inputs[0]];
    const Weights weights = weights_of(source_, original);
    std::vector<float> bias = bias_of(source_, original);
    const Tensor codes =
        in_integers(weights, input.dtype == DType::u8 ? DType::u8 : DType::i8,
                    least_weight_scales(bias, input, graph_.tensors[layer.outputs[0]]));
    correct_bias(source_, original, statistics_.input_means[id], weights, codes, bias);
    set_weights(graph_, layer, codes);
    set_bias(graph_, layer, integer_bias(bias, input, codes));
  }

  void add_in_floats(OperationId id) {
    Operation operation = source_.operations[id];
    for (const TensorId input : operation.inputs) float_form(input);
    if (blueprint_.forms[id] != Form::unchanged) give_narrow_weights(id, operation);
    graph_.operations.add(std::move(operation));
  }

  void give_narrow_weights(OperationId id, Operation& operation) {
    const Operation& original = source_.operations[id];
    const Form form = blueprint_.forms[id];
    const Weights weights = weights_of(source_, original);
    const Tensor narrow = narrow_weights(weights, form);
    set_weights(graph_, operation, narrow);
    // No layer reads int16 weights beside floats, and no gather widens float16 as it picks.
    if (form == Form::int16_weights ||
        (form == Form::float16_weights && !operation.has_weights())) {
      const TensorId wide = graph_.tensors.add({narrow.name + "/float", DType::f32, narrow.shape});
      add(Convert{}, {std::exchange(operation.inputs[weights_input(operation)], wide)}, wide);
    }
    if (form >= Form::int16_weights || statistics_.input_means[id].empty()) return;
    std::vector<float> bias = bias_of(source_, original);
    correct_bias(source_, original, statistics_.input_means[id], weights, narrow, bias);
    set_bias(graph_, operation, float_bias(bias, narrow.name));
  }

  const Graph& source_;
  const Statistics& statistics_;
  const Blueprint& blueprint_;
  Graph graph_;
  std::vector<Origin> origins_;  // of what is being added
  std::map<TensorId, std::vector<TensorId>> twins_;
  std::set<TensorId> lacks_float_form_;  // so far: only its first twin has been computed
};

}  // namespace

Graph quantized_graph(const Graph& graph, const Statistics& statistics,
                      const Blueprint& blueprint) {
  return Rewriter(graph, statistics, blueprint).rewrite();
}

Tensor narrow_weights(const Weights& weights, Form form) {
  if (form == Form::int4_weights) return in_blocks(weights);
  if (form == Form::float16_weights) return in_float16(weights);
  return in_integers(weights, form == Form::int16_weights ? DType::i16 : DType::i8);
}

}  // namespace plait::quantize
