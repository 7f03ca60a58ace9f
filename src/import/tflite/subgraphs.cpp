#include "import/tflite/subgraphs.h"

#include "graph/limits.h"
#include "import/tflite/builtins.h"
#include "import/tflite/schema.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

constexpr int kMaxInliningDepth = 16;
// The states of recurrent layers, which take memory but no room in the file.
constexpr size_t kMaxStateBytes = 256 << 20;

struct OperatorCode {
  std::string name;
  bool is_custom = false;
  int32_t version = 1;  // of a custom one
};

// Old files have only the short field. circle's own codes are negative, so there the larger of the
// two will not do: a missing long field would make each of them an ADD.
int32_t number_of(const flat::Table& code, Dialect dialect) {
  const int8_t short_code = code[schema::operator_code::kOneByteCode];
  const int32_t long_code = code[schema::operator_code::kCode];
  if (dialect == Dialect::circle && std::min<int32_t>(short_code, long_code) < 0) {
    return short_code < 0 ? short_code : long_code;
  }
  return std::max<int32_t>(short_code, long_code);
}

OperatorCode code_of(const ModelReader& model, const flat::Table& op) {
  const flat::Table table = model.file().root()[schema::model::kOperatorCodes].at(
      op[schema::op::kCodeIndex], "operator code");
  const int32_t code = number_of(table, model.dialect());
  if (code != kCustomCode) return {builtin_name(code, model.dialect())};
  std::string name = table[schema::operator_code::kCustomName];
  return {name.empty() ? builtin_name(code, model.dialect()) : std::move(name), true,
          table[schema::operator_code::kVersion]};
}

void translate(Context& op, const OperatorCode& code) {
  const Graph& graph = op.graph();
  const size_t first = graph.operations.size();
  // Translators of custom operators go by names that no built-in one has.
  const bool is_impostor = code.is_custom && is_builtin_name(code.name);
  if (const Translator* translator =
          is_impostor ? nullptr : find_translator(code.name, code.version)) {
    translator->translate(op);
  } else {
    expect_supported(code.is_custom, "not implemented");
    op.emit(Custom{code.name, op.custom_options()});
  }
  // Validating now, before `verified` does, puts refusals of both kinds into one message.
  for (size_t added = first; added < graph.operations.size(); ++added) {
    const Operation& operation = graph.operations[OperationId(added)];
    validate(graph, operation);
    // Each value of a formula has a copy of an operand's name, which may be long.
    for (const TensorId id : operation.outputs) op.charge(graph.tensors[id].name.size());
  }
  op.store_states();
}

}  // namespace

ModelReader::ModelReader(flat::File& file, Dialect dialect, Model& model, size_t& state_bytes)
    : file_(file), dialect_(dialect), model_(model), state_bytes_(state_bytes) {
  graph_for(0);
}

flat::Table ModelReader::subgraph_at(int32_t index) const {
  const flat::Table subgraph = file_.root()[schema::model::kSubgraphs].at(index, "subgraph");
  expect_supported(
      dialect_ != Dialect::circle || subgraph[schema::subgraph::kCircleDataFormat] == 0,
      "subgraph {} has the data format CHANNELS_FIRST, which is not supported", index);
  return subgraph;
}

GraphId ModelReader::graph_for(int32_t subgraph) {
  subgraph_at(subgraph);
  const auto [entry, is_new] = graph_ids_.try_emplace(subgraph, GraphId(subgraphs_.size()));
  if (is_new) subgraphs_.push_back(subgraph);
  return entry->second;
}

void ModelReader::read_graphs() {
  model_.graphs = {};
  while (model_.graphs.size() < subgraphs_.size()) {
    model_.graphs.add(read_graph(subgraphs_[model_.graphs.size()]));
  }
  if (refusals_.empty()) return;
  // Custom operators may yet get kernels. Since the model is refused anyway, they join the list.
  refusals_.add_custom_operators(model_);
  refusals_.throw_if_any();
}

Graph ModelReader::read_graph(int32_t index) {
  const flat::Table subgraph = subgraph_at(index);
  Graph graph;
  GraphBuilder builder(graph);
  TensorTable tensors(*this, subgraph, builder);
  const flat::Tables operators = subgraph[schema::subgraph::kOperators];
  check_operation_count(model_.operators.size() + operators.size());
  for (int i = 0; i < operators.size(); ++i) {
    const flat::Table op = operators.at(i, "operator");
    const OperatorCode code = code_of(*this, op);
    const Origin origin{static_cast<int>(model_.operators.size()), code.name, index};
    model_.operators.push_back(origin);
    builder.set_origin(origin);
    try {
      Context context(op, *this, tensors, graph, builder);
      translate(context, code);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported)
        fail(error.code(), "{}: {}", origin, error.what());
      refusals_.add(origin, error.what());
    }
  }
  if (!refusals_.empty()) return graph;
  for (const int32_t input : subgraph[schema::subgraph::kInputs])
    graph.inputs.push_back(tensors.source(input));
  for (const int32_t output : subgraph[schema::subgraph::kOutputs])
    graph.outputs.push_back(tensors.source(output));
  // Only a run gives the real shapes of what another graph passes in.
  for (const TensorId input : graph.inputs) graph.tensors[input].open_shape |= index != 0;
  if (index == 0) model_.stored_floats = tensors.stored_floats();
  return graph;
}

void ModelReader::inline_subgraph(int32_t index, Context& outer) {
  expect(inlining_depth_ < kMaxInliningDepth, "decompositions nest over {} deep",
         kMaxInliningDepth);
  const flat::Table subgraph = subgraph_at(index);
  const std::vector<int32_t> inputs = subgraph[schema::subgraph::kInputs];
  const std::vector<int32_t> outputs = subgraph[schema::subgraph::kOutputs];
  expect(inputs.size() == outer.inputs().size() && outputs.size() == outer.outputs().size(),
         "its operands do not match those of its decomposition");
  TensorTable tensors(*this, subgraph, outer.builder());
  for (size_t i = 0; i < inputs.size(); ++i) tensors.bind(inputs[i], outer.input_id(i));

  const flat::Tables operators = subgraph[schema::subgraph::kOperators];
  const std::shared_ptr<void> nesting(
      nullptr, [this, depth = inlining_depth_++](void*) { inlining_depth_ = depth; });
  for (int i = 0; i < operators.size(); ++i) {
    const flat::Table op = operators.at(i, "operator");
    const OperatorCode code = code_of(*this, op);
    with_context([&] { return format("{} in its decomposition", code.name); },
                 [&] {
                   Context context(op, *this, tensors, outer.graph(), outer.builder());
                   translate(context, code);
                 });
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    outer.builder().add(Reshape{Reshape::Kind::same}, {tensors.source(outputs[i])},
                        {outer.outputs()[i]});
  }
}

int32_t ModelReader::named_variable(const std::string& name) {
  if (!named_variables_.contains(name)) named_variables_[name] = add_variable({.name = name});
  return named_variables_[name];
}

void ModelReader::count_state(const Tensor& tensor) {
  expect_supported(tensor.bytes() <= kMaxStateBytes - state_bytes_,
                   "with '{}', the variable tensors pass their limit of {} bytes; make the state "
                   "an input and an output",
                   tensor.name, kMaxStateBytes);
  state_bytes_ += tensor.bytes();
}

int32_t ModelReader::add_variable(Tensor initial) {
  model_.variables.push_back(std::move(initial));
  return static_cast<int32_t>(model_.variables.size() - 1);
}

}  // namespace plait::tflite
