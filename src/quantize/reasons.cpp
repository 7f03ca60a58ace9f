#include "quantize/reasons.h"

#include <set>

#include "quantize/blueprint.h"
#include "quantize/float_model.h"
#include "quantize/roles.h"

namespace plait::quantize {
namespace {

bool has_mostly_narrow_constants(const Model& model) {
  int64_t lead = 0;
  for (const Graph& graph : model.graphs) {
    for (const Tensor& tensor : graph.tensors) {
      if (!tensor.is_constant()) continue;
      const bool is_narrow = tensor.constant.size() < tensor.elements() * sizeof(float);
      lead += is_narrow ? tensor.elements() : -tensor.elements();
    }
  }
  return lead > 0;
}

bool has_recurrent_layers(const Graph& graph) {
  return std::ranges::any_of(graph.operations, [](const Operation& operation) {
    return operation.is_one_of<Rnn, Gru, Lstm, Scan>();
  });
}

}  // namespace

std::string why_nothing_changes(const Model& model, Scheme scheme) {
  std::set<std::string_view> reasons;
  for (const Graph& graph : model.graphs) {
    for (const Operation& operation : graph.operations) {
      const Role role = role_of(graph, operation, activation_type(scheme));
      if (role == Role::layer || role == Role::table) {
        reasons.insert(why_unchanged(graph, operation, scheme));
      } else if (operation.has_weights() && is_activation(graph.node(operation).input(1))) {
        reasons.insert("weights that are no constants, but are computed or passed into a branch");
      }
    }
  }
  if (!reasons.empty()) return format("its layers have {}", join(reasons, ", or "));
  if (has_mostly_narrow_constants(model)) return "it is quantized already";
  return "it has no convolution, fully connected layer or table with constant float weights";
}

std::string why_no_smaller(const Model& source) {
  if (std::ranges::any_of(source.graphs, has_recurrent_layers)) {
    return "its recurrent layers are unrolled, with operators for each step";
  }
  if (has_mostly_narrow_constants(source)) {
    return "most of its weights had 16 bits or fewer already";
  }
  return "the weights that were narrowed are a small part of it, and their scales take room too";
}

}  // namespace plait::quantize
