#include "graph/widen.h"

#include <utility>

namespace plait {
namespace {

bool only_moves(const Operation& operation) {
  if (const auto* scatter = operation.as<ScatterInto>())
    return scatter->kind == ScatterInto::Kind::replace;
  return operation.is_one_of<Reshape, Concat, Pad, Gather, UpdateSlice>() ||
         std::visit([]<class Op>(const Op&) { return Copying<Op>; }, operation.attributes);
}

// Whether the input's very bits matter.
bool needs_stored_type(const Operation& operation, size_t input) {
  return operation.is_opaque() || operation.is_one_of<Bitcast>() ||
         (operation.is_one_of<HashProjection>() && input == HashProjection::kItems);
}

// Whether the operation takes the input in either width, whatever its other operands are.
bool takes_either_width(const Graph& graph, const Operation& operation, size_t input) {
  if (const auto* attention = operation.as<Attention>()) {
    return (input == Attention::kKeys || input == Attention::kValues) &&
           attention->reads_float16() && graph.node(operation).input(input).dtype == DType::f16;
  }
  return operation.is_one_of<ShapeOf>() || (operation.has_weights() && input == 1);
}

// Whether it touches so little of its first input that this decides on its width.
bool follows_first_input(const Operation& operation) {
  return operation.is_one_of<Gather, UpdateSlice, Append, Slice, StridedSlice, SliceAxes>();
}

class Widener {
 public:
  explicit Widener(Graph& graph) : graph_(graph), forms_(graph.tensors.size()) {
    for (const TensorId output : graph.outputs) forms_[output].is_output = true;
    for (size_t i = graph.operations.size(); i-- > 0;)
      note_demands(graph.operations[OperationId(i)]);
  }

  void add(Operation operation) {
    origins_ = operation.origins;
    const std::vector<TensorId> outputs = operation.outputs;
    if (operation.is_one_of<Append>() && is_stored_narrow(operation.inputs[Append::kCache])) {
      operation.inputs[Append::kRows] = wide(operation.inputs[Append::kRows]);  // it rounds them
      graph_.operations.add(std::move(operation));
    } else if (stays_narrow(operation)) {
      for (TensorId& input : operation.inputs) input = narrow(input);
      graph_.operations.add(std::move(operation));
    } else if (changes_only_width(operation)) {
      add_conversion(operation.inputs[0], outputs[0]);
    } else {
      add_widened(std::move(operation));
    }
    for (const TensorId output : outputs) {
      if (is_narrow(output) && graph_.tensors[output].must_round) {
        narrow(output);
        forms_[output].wide = kAbsent;
        forms_[output].is_computed_wide = false;
      }
      if (forms_[output].is_output) narrow(output);
    }
  }

 private:
  // What is known of a tensor of the original graph.
  struct Forms {
    TensorId wide = kAbsent;  // a float32 tensor with its value
    bool is_computed_wide = false;
    bool is_pending = false;  // nothing writes the tensor itself yet
    bool is_wanted_wide = false;
    bool is_computed_on = false;  // maybe after moves; if not, rounding it early changes nothing
    bool is_output = false;
  };

  DType dtype_of(TensorId id) const { return graph_.tensors[id].dtype; }
  bool is_narrow(TensorId id) const { return id != kAbsent && is_16_bit_float(dtype_of(id)); }
  bool is_wide(TensorId id) const { return id != kAbsent && dtype_of(id) == DType::f32; }
  bool is_stored_narrow(TensorId id) const { return is_narrow(id) && !forms_[id].is_computed_wide; }

  bool any_output(const Operation& operation, bool Forms::*fact) const {
    return std::ranges::any_of(operation.outputs,
                               [&](TensorId id) { return forms_[id].*fact || is_wide(id); });
  }

  // A move whose result is wanted wide is widened with it, so that rewrites meet no conversion.
  void note_demands(const Operation& operation) {
    const bool moves = only_moves(operation);
    const bool computes = !moves || any_output(operation, &Forms::is_computed_on);
    const bool widens = !moves || any_output(operation, &Forms::is_wanted_wide);
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      const TensorId input = operation.inputs[i];
      if (!is_narrow(input) || needs_stored_type(operation, i)) continue;
      const bool decides = i == 0 && follows_first_input(operation);
      forms_[input].is_computed_on |= computes;
      forms_[input].is_wanted_wide |=
          widens && !decides && !takes_either_width(graph_, operation, i);
    }
  }

  bool has_one_narrow_type(const Operation& operation) const {
    const DType dtype = dtype_of(operation.outputs[0]);
    const auto fits = [&](TensorId id) {
      return !(is_narrow(id) || is_wide(id)) || dtype_of(id) == dtype;
    };
    return is_16_bit_float(dtype) && std::ranges::all_of(operation.inputs, fits) &&
           std::ranges::all_of(operation.outputs, fits);
  }

  bool stays_narrow(const Operation& operation) const {
    if (operation.outputs.empty() || !has_one_narrow_type(operation)) return false;
    if (follows_first_input(operation)) return is_stored_narrow(operation.inputs[0]);
    if (!only_moves(operation) || any_output(operation, &Forms::is_wanted_wide)) return false;
    const auto is_stored = [&](TensorId id) { return is_stored_narrow(id); };
    const auto needs_no_rounding = [&](TensorId id) { return !is_narrow(id) || is_stored(id); };
    return any_output(operation, &Forms::is_computed_on)
               ? std::ranges::all_of(operation.inputs, needs_no_rounding)
               : std::ranges::any_of(operation.inputs, is_stored);
  }

  // Without having to round.
  bool changes_only_width(const Operation& operation) const {
    if (!operation.is_one_of<Convert, Cast>()) return false;
    const TensorId from = operation.inputs[0];
    const TensorId to = operation.outputs[0];
    if (is_wide(to)) return is_narrow(from);
    return operation.is_one_of<Convert>() && is_narrow(to) && (is_narrow(from) || is_wide(from));
  }

  void add_conversion(TensorId from, TensorId to) {
    if (is_narrow(to)) {
      forms_[to].wide = wide(from);
      forms_[to].is_computed_wide = forms_[to].is_pending = true;
    } else if (forms_[from].wide == kAbsent) {
      emit(Convert{}, from, forms_[from].wide = to);
    } else {
      // Readers go straight to the source. The graph's outputs keep their names.
      emit(Reshape{Reshape::Kind::same}, forms_[to].wide = forms_[from].wide, to);
    }
  }

  void add_widened(Operation operation) {
    for (size_t i = 0; i < operation.inputs.size(); ++i) {
      TensorId& input = operation.inputs[i];
      if (needs_stored_type(operation, i)) {
        input = narrow(input);
      } else if (!takes_either_width(graph_, operation, i) || !is_stored_narrow(input)) {
        input = wide(input);
      }
    }
    if (!operation.is_opaque() && !operation.is_one_of<Cast, Bitcast>()) {
      for (TensorId& output : operation.outputs) {
        if (!is_narrow(output)) continue;
        forms_[output].is_computed_wide = forms_[output].is_pending = true;
        output = add_wide_form(output);
      }
    }
    graph_.operations.add(std::move(operation));
  }

  TensorId add_wide_form(TensorId id) {
    const Tensor& stored = graph_.tensors[id];
    return forms_[id].wide = graph_.tensors.add({stored.name, DType::f32, stored.shape});
  }

  // These two give any tensor that is no 16-bit float as it is.
  TensorId wide(TensorId id) {
    if (id == kAbsent) return id;
    if (is_narrow(id) && forms_[id].wide == kAbsent) emit(Convert{}, id, add_wide_form(id));
    return forms_[id].wide != kAbsent ? forms_[id].wide : id;
  }

  TensorId narrow(TensorId id) {
    if (id != kAbsent && std::exchange(forms_[id].is_pending, false)) {
      emit(Convert{}, forms_[id].wide, id);
    }
    return id;
  }

  void emit(const Attributes& op, TensorId from, TensorId to) {
    graph_.operations.add({op, {from}, {to}, origins_});
  }

  Graph& graph_;
  IdVector<TensorId, Forms> forms_;
  std::vector<Origin> origins_;  // of the operation that is being added
};

}  // namespace

Graph widen_floats(Graph graph) {
  const auto is_narrow = [](const Tensor& tensor) { return is_16_bit_float(tensor.dtype); };
  if (std::ranges::none_of(graph.tensors, is_narrow)) return graph;
  Widener widener(graph);
  for (Operation& operation : std::exchange(graph.operations, {}))
    widener.add(std::move(operation));
  return graph;
}

}  // namespace plait
