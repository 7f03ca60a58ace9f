#include "compat/nnapi/translate/translate.h"

#include <algorithm>
#include <map>

#include "compat/nnapi/translate/operands.h"
#include "compat/nnapi/translate/translators.h"
#include "graph/verify.h"

namespace plait::nnapi {
namespace {

std::vector<bool> optional_inputs_of(const Definition& definition, const Call& call) {
  return translator_for(call).signature.match(definition, call);
}

void expect_required_inputs(const Definition& definition, const Call& call) {
  const std::vector<bool> optional = optional_inputs_of(definition, call);
  for (size_t i = 0; i < optional.size(); ++i) {
    expect(optional[i] || definition.operands[call.inputs[i]].source != Operand::Source::omitted,
           "input {} cannot be omitted", i);
  }
}

// Makes a graph for the main model, and one for each way in which another is referred to.
class ModelTranslator {
 public:
  Model translate(const Definition& main) && {
    Graph graph;
    GraphBuilder builder(graph);
    OperandTensors tensors(main, builder);
    fill_main(tensors);
    model_.main() = std::move(graph);
    while (model_.graphs.size() <= references_.size()) {
      model_.graphs.add(referenced_graph(references_[model_.graphs.size() - 1]));
    }
    refusals_.throw_if_any();
    Model model = verified(std::move(model_));
    const auto is_open = [&](TensorId input) { return model.main().tensors[input].open_shape; };
    if (std::ranges::none_of(model.main().inputs, is_open)) tensors.check_shapes(model.main());
    return model;
  }

 private:
  using Reference = std::pair<const Definition*, size_t>;  // as a GraphFinder is asked

  void fill_main(OperandTensors& tensors) {
    const Definition& definition = tensors.definition();
    Graph& graph = tensors.builder().graph();
    for (const uint32_t index : definition.inputs) {
      if (definition.operands[index].source != Operand::Source::input) continue;
      graph.inputs.push_back(tensors[index]);
    }
    add_calls(tensors);
    for (const uint32_t index : definition.outputs) graph.outputs.push_back(tensors[index]);
  }

  Graph referenced_graph(Reference reference) {
    const auto [definition, passed_on] = reference;
    Graph graph;
    GraphBuilder builder(graph);
    OperandTensors tensors(*definition, builder);
    for (const uint32_t index : definition->inputs) {
      graph.inputs.push_back(tensors[index]);
      graph.tensors[graph.inputs.back()].open_shape = true;  // only a run gives the real one
    }
    add_calls(tensors);
    for (const uint32_t index : definition->outputs) graph.outputs.push_back(tensors[index]);
    graph.outputs.insert(graph.outputs.end(), graph.inputs.end() - std::ptrdiff_t(passed_on),
                         graph.inputs.end());
    return graph;
  }

  void add_calls(OperandTensors& tensors) {
    const Definition& definition = tensors.definition();
    const size_t first = model_.operators.size();
    for (const Call& call : definition.calls) {
      model_.operators.push_back(
          {static_cast<int>(model_.operators.size()), name_of(call), graphs_});
    }
    for (const uint32_t i : definition.order) {
      add_call(definition.calls[i], model_.operators[first + i], tensors);
    }
    ++graphs_;
  }

  void add_call(const Call& call, const Origin& origin, OperandTensors& tensors) {
    const auto graph_for = [&](const Definition& model, size_t passed_on) {
      const Reference reference{&model, passed_on};
      const auto [entry, is_new] =
          graph_ids_.try_emplace(reference, GraphId(references_.size() + 1));
      if (is_new) references_.push_back(reference);
      return entry->second;
    };
    tensors.builder().set_origin(origin);
    try {
      expect_required_inputs(tensors.definition(), call);
      Context context(call, tensors, graph_for);
      translator_for(call).translate(context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported)
        fail(error.code(), "{}: {}", origin, error.what());
      refusals_.add(origin, error.what());
    }
  }

  Model model_{.format = "NNAPI"};
  int graphs_ = 0;
  std::vector<Reference> references_;  // in the order of their graphs, which follow the main one
  std::map<Reference, GraphId> graph_ids_;
  Refusals refusals_;
};

bool is_control_flow(const Call& call) {
  return !call.is_extension &&
         (call.code == ANEURALNETWORKS_IF || call.code == ANEURALNETWORKS_WHILE);
}

}  // namespace

void check_call(const Definition& definition, const Call& call) {
  const Translator& translator = translator_for(call);
  with_context([&] { return translator.name; },
               [&] { translator.signature.match(definition, call); });
}

// Control flow only passes a scalar on. Any other operation takes it for an option.
std::vector<size_t> option_inputs(const Definition& definition) {
  std::vector<bool> is_option(definition.operands.size());
  for (const Call& call : definition.calls) {
    if (is_control_flow(call)) continue;
    for (const uint32_t index : call.inputs)
      is_option[index] = !has_dimensions(definition.operands[index]);
  }
  std::vector<size_t> positions;
  for (size_t i = 0; i < definition.inputs.size(); ++i) {
    if (is_option[definition.inputs[i]]) positions.push_back(i);
  }
  return positions;
}

bool has_optional_inputs(const Definition& definition) {
  return std::ranges::any_of(definition.calls, [&](const Call& call) {
    const std::vector<bool> optional = optional_inputs_of(definition, call);
    for (size_t i = 0; i < optional.size(); ++i) {
      if (optional[i] && definition.operands[call.inputs[i]].source == Operand::Source::input) {
        return true;
      }
    }
    return false;
  });
}

Model translate(const Definition& definition) { return ModelTranslator().translate(definition); }

}  // namespace plait::nnapi
