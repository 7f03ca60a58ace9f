#include "import/tflite/subgraphs.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

// Each of these operators' options starts with the subgraphs that it names.
GraphId subgraph_option(Context& op, uint8_t tag, int slot) {
  const flat::Table options = op.options(OptionsTag{tag});
  expect(static_cast<bool>(options), "has no options");
  return op.model().graph_for(options[flat::Scalar<int32_t>{slot}]);
}

void branch(Context& op) { op.emit(If{subgraph_option(op, 92, 0), subgraph_option(op, 92, 1)}); }

void loop(Context& op) { op.emit(While{subgraph_option(op, 93, 0), subgraph_option(op, 93, 1)}); }

// It becomes an initializer of its graph, which runs before all else.
void call_once(Context& op) {
  expect_supported(std::ranges::none_of(op.graph().operations, &Operation::is_in_core),
                   "comes after control flow or a use of a variable");
  op.graph().initializers.push_back(subgraph_option(op, 103, 0));
}

void variable_handle(Context& op) {
  constexpr flat::String kContainer{0};
  constexpr flat::String kSharedName{1};
  const flat::Table options = op.options(OptionsTag{111});
  const std::string container = options[kContainer];
  const int32_t index = op.model().named_variable(
      format("{}{}{}", container, container.empty() ? "" : "/", options[kSharedName]));
  Tensor& handle = op.output();
  expect(handle.dtype == DType::i32, "its output is {}; expected a resource", handle.dtype);
  handle.shape = {};
  handle.constant = SharedBytes::copy_of(&index, sizeof index);
}

void composite(Context& op) {
  constexpr flat::Scalar<int32_t> kDecomposition{1};
  const flat::Table options = op.second_options(OptionsTag{21});
  expect(static_cast<bool>(options), "has no options");
  op.model().inline_subgraph(options[kDecomposition], op);
}

constexpr Translator kControlTranslators[] = {
    {"ASSIGN_VARIABLE", [](Context& op) { op.emit(AssignVariable{}); }},
    {"CALL_ONCE", call_once},
    {"IF", branch},
    {"READ_VARIABLE", [](Context& op) { op.emit(ReadVariable{}); }},
    {"SHAPE", [](Context& op) { op.emit(ShapeOf{}); }},
    {"STABLEHLO_COMPOSITE", composite},
    {"VAR_HANDLE", variable_handle},
    {"WHILE", loop},
};

}  // namespace

Translators control_translators() { return kControlTranslators; }

}  // namespace plait::tflite
