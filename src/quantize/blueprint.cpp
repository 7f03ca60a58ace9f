#include "quantize/blueprint.h"

#include "graph/uses.h"
#include "quantize/encoding.h"
#include "quantize/float_model.h"
#include "quantize/roles.h"
#include "quantize/weights.h"

namespace plait::quantize {
namespace {

constexpr float kLargestHalf = 65504;
// A file spends 12 bytes on each row's scale and zero point.
constexpr int64_t kShortestRow = 16;

bool forms_blocks(const Graph& graph, const Operation& operation) {
  if (!operation.has_weights()) return graph.node(operation).input().shape[1] % kBlockLength == 0;
  const ConvGeometry conv = geometry_of(graph, operation);
  return operation.is_product() && conv.is_pointwise() && conv.groups == 1 &&
         conv.input_channels % kBlockLength == 0;
}

// Beside float activations, LiteRT has no fast kernel for grouped integer filters.
bool gains_by_integer_weights(const Graph& graph, const Operation& operation) {
  if (!operation.has_weights()) return graph.node(operation).input().shape[1] >= kShortestRow;
  const ConvGeometry conv = geometry_of(graph, operation);
  return conv.groups == 1 && conv.taps() * conv.input_channels >= kShortestRow;
}

float largest_weight(const Graph& graph, const Operation& operation) {
  return range_of_values(decoded(graph.tensors[weights_id(operation)])).magnitude();
}

Form form_with_weights(const Graph& graph, const Operation& operation, Scheme scheme) {
  const float largest = largest_weight(graph, operation);
  const Node node = graph.node(operation);
  if (!std::isfinite(largest)) return Form::unchanged;
  if (quantizes_activations(scheme) && operation.has_weights()) {
    const bool has_sound_bias =
        !node.has_input(2) || range_of_values(decoded(node.input(2))).is_finite();
    return has_sound_bias ? Form::integer : Form::unchanged;
  }
  const Tensor& stored = graph.tensors[weights_id(operation)];
  const size_t bits = stored.bytes() * 8 / stored.elements();
  const auto if_narrower = [&](size_t than, Form form) {
    return bits > than ? form : Form::unchanged;
  };
  const bool fits_half = largest <= kLargestHalf;
  if (scheme == Scheme::float16) {
    return fits_half ? if_narrower(16, Form::float16_weights) : Form::unchanged;
  }
  if (scheme == Scheme::weights_int16) return if_narrower(16, Form::int16_weights);
  if (scheme == Scheme::weights_int4 && fits_half && forms_blocks(graph, operation)) {
    return if_narrower(4, Form::int4_weights);
  }
  return gains_by_integer_weights(graph, operation) ? if_narrower(8, Form::int8_weights)
                                                    : Form::unchanged;
}

// Narrows the wanted integer operations down to those that are worth it.
class IntegerRegions {
 public:
  IntegerRegions(const Graph& graph, const Blueprint& blueprint)
      : graph_(graph),
        uses_(graph),
        has_integer_ports_(blueprint.quantizes_ports),
        members_(graph.operations.size()) {
    for (const OperationId id : graph.operations.ids()) {
      members_[id] = blueprint.forms[id] == Form::integer;
    }
    for (const OperationId id : graph.operations.ids()) {
      if (is_follower(id)) members_[id] = all_operands_are_integers(id);
    }
    for (size_t i = graph.operations.size(); i-- > 0;) {
      const auto id = static_cast<OperationId>(i);
      if (is_follower(id)) members_[id] = some_result_is_wanted(id);
    }
  }

  const OperationSet& members() const { return members_; }

 private:
  bool is_follower(OperationId id) const {
    return members_[id] && !graph_.operations[id].has_weights();
  }

  // If a layer reads it, it has been rounded for that layer's sake anyway.
  bool exists_as_integers(TensorId id) const {
    const auto producer = uses_.producer(id);
    if (producer ? members_[*producer] : has_integer_ports_) return true;
    return std::ranges::any_of(uses_.readers(id), [&](OperationId reader) {
      return members_[reader] && graph_.operations[reader].has_weights();
    });
  }

  bool all_operands_are_integers(OperationId id) const {
    return std::ranges::all_of(graph_.operations[id].inputs, [&](TensorId input) {
      return input == kAbsent || !is_activation(graph_.tensors[input]) || exists_as_integers(input);
    });
  }

  bool some_result_is_wanted(OperationId id) const {
    return std::ranges::any_of(graph_.operations[id].outputs, [&](TensorId output) {
      const auto is_member = [&](OperationId reader) -> bool { return members_[reader]; };
      return (has_integer_ports_ && uses_.is_output(output)) ||
             std::ranges::any_of(uses_.readers(output), is_member);
    });
  }

  const Graph& graph_;
  Uses uses_;
  bool has_integer_ports_;
  OperationSet members_;
};

}  // namespace

std::string_view name_of(Form form, Scheme scheme) {
  switch (form) {
    case Form::integer: return name_of(scheme);
    case Form::int4_weights: return name_of(Scheme::weights_int4);
    case Form::int8_weights: return name_of(Scheme::weights_int8);
    case Form::int16_weights: return name_of(Scheme::weights_int16);
    case Form::float16_weights: return name_of(Scheme::float16);
    case Form::unchanged: break;
  }
  return "float32";
}

Forms wanted_forms(const Graph& graph, Scheme scheme) {
  Forms forms;
  for (const Operation& operation : graph.operations) {
    const Role role = role_of(graph, operation, activation_type(scheme));
    if (role == Role::layer || role == Role::table) {
      forms.add(form_with_weights(graph, operation, scheme));
    } else {
      const bool is_integer = role != Role::none && quantizes_activations(scheme);
      forms.add(is_integer ? Form::integer : Form::unchanged);
    }
  }
  return forms;
}

std::string_view why_unchanged(const Graph& graph, const Operation& operation, Scheme scheme) {
  if (form_with_weights(graph, operation, scheme) != Form::unchanged) {
    return "activations that are not finite, or that no integer scale suits";
  }
  const float largest = largest_weight(graph, operation);
  if (!std::isfinite(largest) || (quantizes_activations(scheme) && operation.has_weights())) {
    return "weights or biases that are not finite";
  }
  const Tensor& stored = graph.tensors[weights_id(operation)];
  const bool wants_16_bits = scheme == Scheme::float16 || scheme == Scheme::weights_int16;
  if (std::cmp_less_equal(stored.bytes(), stored.elements() * (wants_16_bits ? 2 : 1))) {
    return "weights that are quantized already";
  }
  if (scheme == Scheme::float16) return "weights beyond 65504, the largest float16";
  if (operation.has_weights() && geometry_of(graph, operation).groups > 1) {
    return "depthwise or grouped filters, which it leaves in float";
  }
  return "rows of fewer than 16 weights, which it leaves in float";
}

Form wider_form(const Graph& graph, const Operation& operation, Form form) {
  if (form == Form::int4_weights) return Form::int8_weights;
  const bool has_constant = operation.has_weights() || operation.is_one_of<Gather>();
  if (form >= Form::int16_weights || !has_constant) return Form::unchanged;
  return form_with_weights(graph, operation, Scheme::float16);
}

// Scales depend on which moves are integer ones, and that depends on the scales, so it goes round
// until all is consistent. Each round leaves fewer.
Blueprint draw_blueprint(const Graph& graph, const Statistics& statistics, const Request& request,
                         Forms wanted) {
  Blueprint blueprint{
      std::move(wanted), {}, activation_type(request.scheme), request.quantizes_ports};
  for (bool is_settled = false; !is_settled;) {
    const OperationSet integers = IntegerRegions(graph, blueprint).members();
    blueprint.scales = choose_scales(graph, statistics.ranges, integers, blueprint.activations);
    is_settled = true;
    for (const OperationId id : graph.operations.ids()) {
      if (blueprint.forms[id] != Form::integer) continue;
      if (integers[id] && suits_scales(graph, graph.operations[id], statistics.ranges,
                                       blueprint.scales, blueprint.activations)) {
        continue;
      }
      blueprint.forms[id] = Form::unchanged;
      is_settled = false;
    }
  }
  return blueprint;
}

}  // namespace plait::quantize
