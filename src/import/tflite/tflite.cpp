#include "import/tflite/tflite.h"

#include "graph/verify.h"
#include "import/tflite/builtins.h"
#include "import/tflite/schema.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

struct OperatorCode {
  std::string name;
  bool is_custom = false;
};

OperatorCode read_operator_code(const flat::Table& table) {
  const int32_t code = std::max<int32_t>(table[schema::operator_code::kOneByteCode],
                                         table[schema::operator_code::kCode]);
  if (code != kCustomCode) return {builtin_name(code)};
  std::string name = table[schema::operator_code::kCustomName];
  return {name.empty() ? builtin_name(code) : std::move(name), true};
}

class SubgraphReader {
 public:
  SubgraphReader(flat::File& file, const flat::Table& subgraph, Graph& graph)
      : file_(file),
        subgraph_(subgraph),
        codes_(file.root()[schema::model::kOperatorCodes]),
        graph_(graph),
        builder_(graph),
        tensors_(file, subgraph, graph.tensors) {}

  // Returns the file's operators, having noted those that cannot run in `refusals`.
  std::vector<Origin> read_operators(Refusals& refusals) {
    std::vector<Origin> origins;
    const flat::Tables operators = subgraph_[schema::subgraph::kOperators];
    for (int index = 0; index < operators.size(); ++index) {
      const flat::Table op = operators.at(index, "operator");
      const OperatorCode code =
          read_operator_code(codes_.at(op[schema::op::kCodeIndex], "operator code"));
      const Origin& origin = origins.emplace_back(Origin{index, code.name});
      builder_.set_origin(origin);
      try {
        translate(op, code);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::unsupported) {
          fail(error.code(), "{}: {}", origin, error.what());
        }
        refusals.add(origin, error.what());
      }
    }
    return origins;
  }

  void read_inputs_and_outputs() {
    for (const int32_t index : subgraph_[schema::subgraph::kInputs]) {
      graph_.inputs.push_back(tensors_.source(index));
    }
    for (const int32_t index : subgraph_[schema::subgraph::kOutputs]) {
      graph_.outputs.push_back(tensors_.source(index));
    }
    expect(!graph_.outputs.empty(), "the model has no output");
  }

 private:
  SharedBytes custom_options(const flat::Table& op) const {
    const uint64_t offset = op[schema::op::kCustomOptionsOffset];
    return offset > 1 ? file_.range(offset, op[schema::op::kCustomOptionsSize])
                      : op[schema::op::kCustomOptions];
  }

  void translate(const flat::Table& op, const OperatorCode& code) {
    const Translator* translator = code.is_custom ? nullptr : find_translator(code.name);
    expect_supported(code.is_custom || translator != nullptr, "not implemented");

    const size_t first = graph_.operations.size();
    Context context(op, tensors_, graph_, builder_);
    code.is_custom ? context.emit(Custom{code.name, custom_options(op)})
                   : translator->translate(context);
    // Validating now, before `verified` does, puts refusals of both kinds into one message.
    for (size_t added = first; added < graph_.operations.size(); ++added) {
      validate(graph_, graph_.operations[static_cast<OperationId>(added)]);
    }
  }

  flat::File& file_;
  flat::Table subgraph_;
  flat::Tables codes_;
  Graph& graph_;
  GraphBuilder builder_;
  TensorTable tensors_;
};

}  // namespace

bool recognizes(const SharedBytes& bytes) {
  return bytes.size() >= 8 && bytes.text().substr(4, 4) == "TFL3";
}

Model read_model(const SharedBytes& bytes) {
  flat::File file(bytes);
  const flat::Table root = file.root();
  expect_supported(root[schema::model::kVersion] == kSchemaVersion,
                   "the file has schema version {}; expected {}", root[schema::model::kVersion],
                   kSchemaVersion);

  Model model{.format = "TFLite", .file_bytes = bytes.size()};
  SubgraphReader reader(file, root[schema::model::kSubgraphs].at(0, "subgraph"), model.graph);
  Refusals refusals;
  model.operators = reader.read_operators(refusals);
  // Custom operators may yet get kernels. If the model is refused anyway, they join the list.
  if (!refusals.empty()) refusals.add_custom_operators(model.graph, {});
  refusals.throw_if_any();
  reader.read_inputs_and_outputs();
  model.graph = verified(std::move(model.graph));
  return model;
}

}  // namespace plait::tflite
