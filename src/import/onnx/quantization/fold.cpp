#include "import/onnx/quantization/fold.h"

#include "graph/infer.h"
#include "graph/uses.h"
#include "graph/widen.h"
#include "import/onnx/quantization/products.h"

namespace plait::onnx {
namespace {

// Each element of its results is one of input 0's, whatever that stands for.
bool only_moves(const Operation& operation) {
  return operation.is_one_of<Reshape, Transpose, Slice, StridedSlice, SliceAxes, Cut, Reverse,
                             Gather, MirrorPad, EdgePad, SpaceToDepth, ResizeNearest>();
}

// The same, though it chooses by their order.
bool only_selects(const Operation& operation) {
  const auto* pool = operation.as<Pool>();
  return only_moves(operation) ||
         (pool != nullptr && pool->kind == Pool::Kind::max && pool->activation.is_identity());
}

bool pads_with_zeros(const Graph& graph, const Operation& operation) {
  if (operation.as<Pad>() == nullptr) return false;
  const Node node = graph.node(operation);
  if (node.input().dtype != DType::f32) return false;
  return !node.has_input(2) ||
         (node.input(2).is_constant() && node.input(2).elements() == 1 &&
          element_as<float>(DType::f32, node.input(2).constant.data(), 0) == 0);
}

// Whether it makes no difference if input 0 is quantized before it or its result after.
bool commutes_with_rounding(const Graph& graph, const Operation& operation) {
  const auto* unary = operation.as<Unary>();
  return only_selects(operation) || pads_with_zeros(graph, operation) ||
         (unary != nullptr && unary->kind == Unary::Kind::identity);
}

// Whether one multiplication by the ratio of the scales rounds every 8-bit value as the float
// operators do, which multiply and then divide. It does not if some value lands on a tie.
bool has_exact_ratio(const Tensor& from, const Tensor& to) {
  const auto ratio = static_cast<float>(double{from.scale()} / to.scale());
  for (int step = 1; step < 256; ++step) {
    const auto value = static_cast<float>(step);
    if (std::rint(value * ratio) != std::rint(value * from.scale() / to.scale())) return false;
  }
  return true;
}

// How many of its first inputs are values, if it can compute on quantized ones. Otherwise 0.
// Softmax could, but is faster on floats even with the two conversions.
size_t quantizable_inputs(const Operation& operation) {
  // The least change of a step function's input can move its result by many steps.
  if (const auto* unary = operation.as<Unary>(); unary != nullptr && unary->makes_whole()) return 0;
  if (const auto* binary = operation.as<Binary>())
    return binary->kind <= Binary::Kind::divide ? 2 : 0;
  if (const auto* reduce = operation.as<Reduce>())
    return reduce->kind != Reduce::Kind::product ? 1 : 0;
  if (operation.as<Concat>() != nullptr) return operation.inputs.size();
  return operation.is_one_of<Unary, Pool, Resize>() ? 1 : 0;
}

// If all that it does is to multiply a float input 0.
std::optional<double> constant_factor(const Graph& graph, const Operation& operation) {
  const auto* binary = operation.as<Binary>();
  if (binary == nullptr || !binary->activation.is_identity()) return std::nullopt;
  const Tensor& operand = graph.tensors[operation.inputs[1]];
  if (!operand.is_constant() || operand.dtype != DType::f32 || operand.rank() > 0)
    return std::nullopt;
  const auto number = element_as<double>(operand.dtype, operand.constant.data(), 0);
  if (binary->kind == Binary::Kind::divide) return 1 / number;
  return binary->kind == Binary::Kind::multiply ? std::optional(number) : std::nullopt;
}

// For each float tensor that is of no use but to be quantized into one encoding, a tensor of that.
class Destinies {
 public:
  explicit Destinies(const Graph& graph) : graph_(graph) {
    const Uses uses(graph);
    for (size_t i = graph.operations.size(); i-- > 0;) {
      for (const TensorId id : graph.operations[OperationId(i)].outputs) {
        if (graph.tensors[id].dtype != DType::f32 || uses.is_output(id)) continue;
        if (const Tensor* wanted = agreed(id, uses.readers(id))) wanted_[id] = wanted;
      }
    }
  }

  const Tensor* of(TensorId id) const { return wanted_.contains(id) ? wanted_.at(id) : nullptr; }

 private:
  const Tensor* wanted_by(const Operation& reader, TensorId id) const {
    if (reader.inputs[0] != id || reader.outputs.size() != 1) return nullptr;
    const Tensor& result = graph_.tensors[reader.outputs[0]];
    if (reader.as<Convert>() != nullptr) return is_numeric(result, kQuantized8) ? &result : nullptr;
    return commutes_with_rounding(graph_, reader) ? of(reader.outputs[0]) : nullptr;
  }

  const Tensor* agreed(TensorId id, std::span<const OperationId> readers) const {
    const Tensor* first = nullptr;
    for (const OperationId reader : readers) {
      if (graph_.operations[reader].as<ShapeOf>() != nullptr) continue;
      const Tensor* wanted = wanted_by(graph_.operations[reader], id);
      if (first == nullptr) first = wanted;
      if (wanted == nullptr || !same_encoding(*wanted, *first)) return nullptr;
    }
    return first;
  }

  const Graph& graph_;
  std::map<TensorId, const Tensor*> wanted_;
};

// Where a move takes the axis of a tensor's scales. The shapes of such tensors are exact.
std::optional<int> moved_axis(const Operation& move, const Node& node, int axis) {
  const Shape& from = node.input().shape;
  const Shape& to = node.output().shape;
  for (int i = 0; i < std::ssize(to); ++i) {
    if (to[i] != from[axis]) continue;
    if (move.as<Reshape>() != nullptr && product(to, 0, i) == product(from, 0, axis)) return i;
    if (move.as<Transpose>() != nullptr && resolve_axis(node.integer(1, i), to.size()) == axis)
      return i;
  }
  return std::nullopt;
}

class QuantizationFolder {
 public:
  QuantizationFolder(Graph& graph, TwinMap dynamic)
      : graph_(graph), destinies_(graph), twins_(graph, std::move(dynamic)) {}

  void rewrite(Operation operation) {
    if (operation.inputs.empty() || !fold(operation)) twins_.add(std::move(operation));
  }

  void write_outputs() {
    for (const TensorId output : graph_.outputs) twins_.written(output);
  }

 private:
  // Whether it has been dealt with.
  bool fold(Operation& operation) {
    if (operation.as<Convert>() != nullptr) return fold_conversion(operation);
    if (operation.has_weights())
      return fold_product(twins_, operation, destinies_.of(operation.outputs[0]));
    const Twin* twin = twins_.find(operation.inputs[0]);
    if (twin == nullptr) return fold_relabelling(operation);
    if (operation.as<ShapeOf>() != nullptr) {
      operation.inputs[0] = twin->values;
      return false;
    }
    if (only_selects(operation) || pads_with_zeros(graph_, operation))
      return fold_move(operation, *twin);
    if (fold_arithmetic(operation)) return true;
    note_scaling(operation);
    return false;
  }

  // A quantized tensor itself, or an older one with the same bytes and encoding.
  TensorId original(TensorId id) {
    const Twin* twin = twins_.find(id);
    return twin != nullptr && same_encoding(twins_[twin->values], twins_[id]) ? twin->values
                                                                              : twins_.written(id);
  }

  bool fold_conversion(Operation& conversion) {
    const Node node = graph_.node(conversion);
    if (node.input().is_quantized() && node.output().dtype == DType::f32) {
      twins_.defer(conversion, original(node.input_id()));
      return true;
    }
    const TensorId twin = twins_.simple(node.input_id());
    if (twin == kAbsent || node.input().dtype != DType::f32 ||
        !is_numeric(node.output(), kQuantized8)) {
      return false;
    }
    if (same_encoding(twins_[twin], node.output())) {
      twins_.defer(conversion, twin);
      twins_.credit(twin, conversion);
      return true;
    }
    conversion = requantization(twin, node.output_id(), conversion);
    return false;
  }

  // ONNX's quantized values are plain integers, so each quantization ends by dropping the scale.
  bool fold_relabelling(const Operation& operation) {
    const auto* reshape = operation.as<Reshape>();
    if (reshape == nullptr || reshape->kind != Reshape::Kind::same) return false;
    if (!twins_[operation.inputs[0]].is_quantized()) return false;
    twins_.defer(operation, operation.inputs[0]);
    return true;
  }

  bool fold_move(const Operation& move, Twin twin) {
    const auto* reshape = move.as<Reshape>();
    if (twin.is_dynamic()) {
      if (only_moves(move) && move.outputs.size() == 1) {
        twin.values = moved(move, twin.values, twins_[twin.values])[0];
        twins_.note(move.outputs[0], twin);
      }
      return false;
    }
    if (reshape != nullptr && reshape->kind == Reshape::Kind::same) {
      twins_.defer(move, twin.values);
      return true;
    }
    const Tensor& values = twins_[twin.values];
    if (values.is_constant() && move.as<Gather>() != nullptr)
      return fold_look_up(move, twin.values);
    if (values.quantization.per_channel() || (values.is_constant() && reshape != nullptr)) {
      return fold_move_of_weights(move, twin.values);
    }
    if (!is_8_bit(values.dtype)) return false;
    const std::vector<TensorId> results = moved(move, twin.values, values);
    for (size_t i = 0; i < results.size(); ++i) {
      twins_.defer({.outputs = {move.outputs[i]}, .origins = move.origins}, results[i]);
    }
    return true;
  }

  // Adds the move on other values, and returns its results.
  std::vector<TensorId> moved(Operation move, TensorId values, const Tensor& encoding) {
    move.inputs[0] = values;
    if (move.as<Pad>() != nullptr) move.inputs.resize(2);
    for (TensorId& output : move.outputs) output = twins_.reencoded(output, encoding);
    twins_.add(move);
    return move.outputs;
  }

  // They keep a known shape, and if they are constant and only reshaped, they stay constant.
  bool fold_move_of_weights(const Operation& move, TensorId id) {
    if (!move.is_one_of<Reshape, Transpose>() || !has_constant_shape_operands(graph_, move))
      return false;
    Operation probe = move;
    probe.inputs[0] = id;
    probe.outputs = {twins_.reencoded(move.outputs[0], {.dtype = twins_[id].dtype})};
    infer_outputs(graph_, probe);
    Quantization quantization = twins_[id].quantization;
    if (quantization.per_channel()) {
      const std::optional<int> axis = moved_axis(probe, graph_.node(probe), quantization.axis);
      if (!axis) return false;
      quantization.axis = *axis;
    }
    Tensor& result = graph_.tensors[probe.outputs[0]];
    result.quantization = std::move(quantization);
    if (move.as<Reshape>() != nullptr) result.constant = twins_[id].constant;
    if (!result.is_constant()) twins_.add(probe);
    twins_.defer(move, probe.outputs[0]);
    return true;
  }

  // Only the rows that are asked for are ever converted, even to the other sign.
  bool fold_look_up(const Operation& gather, TensorId table) {
    const Tensor& encoding = twins_[table];
    if (!is_8_bit(encoding.dtype)) return false;
    if (encoding.quantization.per_channel()) {
      if (twins_[gather.outputs[0]].dtype != DType::f32) return false;
      Operation folded = gather;
      folded.inputs[0] = twins_.with_type(table, DType::i8, gather);
      return twins_.try_to_add(std::move(folded));
    }
    Tensor plain = encoding;
    plain.quantization = {};
    const TensorId rows = moved(gather, graph_.tensors.add(plain), plain)[0];
    const TensorId result = twins_.reencoded(rows, encoding);
    twins_.add({Reshape{Reshape::Kind::same}, {rows}, {result}, gather.origins});
    twins_.defer(gather, result);
    return true;
  }

  bool fold_arithmetic(const Operation& operation) {
    const size_t count = quantizable_inputs(operation);
    const Tensor* wanted = count > 0 ? destinies_.of(operation.outputs[0]) : nullptr;
    const auto has_twin = [&](TensorId id) { return twins_.simple(id) != kAbsent; };
    if (wanted == nullptr ||
        !std::ranges::all_of(std::span(operation.inputs).first(count), has_twin)) {
      return false;
    }
    Operation folded = operation;
    for (TensorId& input : std::span(folded.inputs).first(count)) {
      const TensorId twin = twins_.simple(input);
      input = operation.as<Concat>() != nullptr ? requantized(twin, *wanted, operation)
                                                : twins_.with_type(twin, wanted->dtype, operation);
    }
    const TensorId result = folded.outputs[0] = twins_.reencoded(operation.outputs[0], *wanted);
    if (!twins_.try_to_add(std::move(folded))) return false;
    twins_.defer(operation, result);
    return true;
  }

  // A positive constant factor only changes the scale, so what follows can still be folded. The
  // operation stays for those that read floats, since the new scale rounds otherwise.
  void note_scaling(const Operation& operation) {
    const TensorId values = twins_.simple(operation.inputs[0]);
    const std::optional<double> factor = constant_factor(graph_, operation);
    if (values == kAbsent || !factor) return;
    const auto scale = static_cast<float>(twins_[values].scale() * *factor);
    if (!std::isnormal(scale) || scale < 0) return;
    const TensorId result = twins_.reencoded(values, twins_[values]);
    graph_.tensors[result].quantization.scales = {scale};
    twins_.add({Reshape{Reshape::Kind::same}, {values}, {result}, operation.origins});
    twins_.note(operation.outputs[0], {result});
  }

  TensorId requantized(TensorId id, const Tensor& wanted, const Operation& reader) {
    if (same_encoding(twins_[id], wanted)) return id;
    const TensorId result = twins_.reencoded(id, wanted);
    twins_.add(requantization(id, result, reader));
    return result;
  }

  // The identity is a table, which is slower than a conversion.
  Operation requantization(TensorId from, TensorId to, const Operation& reader) {
    if (!is_8_bit(twins_[from].dtype) || has_exact_ratio(twins_[from], twins_[to])) {
      return {Convert{}, {from}, {to}, reader.origins};
    }
    return {Unary{Unary::Kind::identity},
            {twins_.with_type(from, twins_[to].dtype, reader)},
            {to},
            reader.origins};
  }

  Graph& graph_;
  Destinies destinies_;
  Twins twins_;
};

}  // namespace

Graph fold_quantization(Graph graph, TwinMap dynamic) {
  if (std::ranges::none_of(graph.tensors, &Tensor::is_quantized)) return graph;
  graph = widen_floats(std::move(graph));  // only float32 tensors have twins
  QuantizationFolder folder(graph, std::move(dynamic));
  for (Operation& operation : std::exchange(graph.operations, {}))
    folder.rewrite(std::move(operation));
  folder.write_outputs();
  return graph;
}

}  // namespace plait::onnx
