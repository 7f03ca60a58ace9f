#include "import/tflite/tflite.h"

#include "import/tflite/schema.h"
#include "import/tflite/subgraphs.h"

namespace plait::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;

// From each name to the position of its tensor among `edge`, a subgraph's inputs or outputs.
auto read_names(const flat::Tables& names, const std::vector<int32_t>& edge) {
  std::map<int32_t, size_t> by_tensor;
  for (size_t i = 0; i < edge.size(); ++i) by_tensor.emplace(edge[i], i);
  decltype(Signature::inputs) positions;
  for (int i = 0; i < names.size(); ++i) {
    const flat::Table entry = names.at(i, "name");
    const auto found = by_tensor.find(static_cast<int32_t>(entry[schema::tensor_name::kIndex]));
    if (found != by_tensor.end()) positions[entry[schema::tensor_name::kName]] = found->second;
  }
  return positions;
}

Signature read_signature(const flat::Table& table, ModelReader& reader) {
  const auto index = static_cast<int32_t>(table[schema::signature::kSubgraph]);
  const flat::Table subgraph =
      reader.file().root()[schema::model::kSubgraphs].at(index, "subgraph");
  return {table[schema::signature::kKey], reader.graph_for(index),
          read_names(table[schema::signature::kInputs], subgraph[schema::subgraph::kInputs]),
          read_names(table[schema::signature::kOutputs], subgraph[schema::subgraph::kOutputs])};
}

bool has_identifier(const SharedBytes& bytes, std::string_view identifier) {
  return bytes.size() >= 8 && bytes.text().substr(4, 4) == identifier;
}

}  // namespace

bool recognizes(const SharedBytes& bytes) {
  return has_identifier(bytes, "TFL3") || has_identifier(bytes, "CIR0");
}

Model read_model(const SharedBytes& bytes, Spent& spent) {
  flat::File file(bytes, spent.overdrawn_bytes);
  const flat::Table root = file.root();
  const bool is_circle = has_identifier(bytes, "CIR0");
  // Most of circle's tools leave the version out.
  const uint32_t version = root[schema::model::kVersion];
  expect_supported(version == kSchemaVersion || (is_circle && version == 0),
                   "the file has schema version {}; expected {}", version,
                   is_circle ? 0 : kSchemaVersion);

  Model model{.format = is_circle ? "circle" : "TFLite", .file_bytes = bytes.size()};
  ModelReader reader(file, is_circle ? Dialect::circle : Dialect::tflite, model, spent.state_bytes);
  const flat::Tables signatures = root[schema::model::kSignatures];
  for (int i = 0; i < signatures.size(); ++i) {
    model.signatures.push_back(read_signature(signatures.at(i, "signature"), reader));
  }
  reader.read_graphs();
  expect(!model.main().outputs.empty() || !model.signatures.empty(), "the model has no output");
  spent.overdrawn_bytes = file.overdrawn();
  return verified(std::move(model));
}

Model read_model(const SharedBytes& bytes) {
  Spent spent;
  return read_model(bytes, spent);
}

}  // namespace plait::tflite
