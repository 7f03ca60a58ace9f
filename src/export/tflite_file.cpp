#include "export/tflite_file.h"

#include <set>

#include "base/extension.h"
#include "export/appended_zip.h"
#include "export/fixed_model.h"
#include "export/lower/lower.h"
#include "export/tflite/kernels.h"
#include "export/tflite/subgraph.h"
#include "import/tflite/metadata_schema.h"

namespace plait {
namespace writer {
namespace {

using MetadataEntries = std::map<std::string, SharedBytes>;

// These speak of the old file's operators and tensors by their numbers or versions.
constexpr std::string_view kStaleMetadata[] = {"min_runtime_version", "OfflineMemoryAllocation",
                                               "ONE_op_table", "ONE_source_table",
                                               "CIRCLE_TRAINING"};

// The format has no initial values, so a graph that runs once assigns them.
void add_variable_initializer(Model& model) {
  Graph graph;
  GraphBuilder builder(graph);
  for (int32_t i = 0; i < std::ssize(model.variables); ++i) {
    Tensor value = model.variables[i];
    if (value.starts_as_zeros) value.constant = AlignedBytes::zeros(value.bytes());
    if (!value.is_constant()) continue;
    builder.add(AssignVariable{}, {builder.integers({i}), graph.tensors.add(value)}, {});
  }
  if (graph.operations.size() == 0) return;
  const GraphId id = model.graphs.add(std::move(graph));
  for (const GraphId entry : entry_graphs(model)) {
    std::vector<GraphId>& initializers = model.graphs[entry].initializers;
    initializers.insert(initializers.begin(), id);
  }
}

// As they will be stored. Of all that share their memory, one counts.
size_t constant_bytes(const Model& model) {
  std::set<const std::byte*> seen;
  size_t bytes = 0;
  for (const Graph& graph : model.graphs) {
    for (const Tensor& tensor : graph.tensors) {
      if (!tensor.is_constant() || !seen.insert(tensor.constant.data()).second) continue;
      const bool is_decoded = tensor.blocks && !may_stay_packed(tensor);
      bytes += is_decoded ? tensor.elements() * sizeof(float) : tensor.constant.size();
    }
  }
  return bytes;
}

Signature default_signature(const Graph& graph) {
  const auto named = [&](const std::vector<TensorId>& edge, const char* otherwise) {
    UniqueNames names;
    decltype(Signature::inputs) positions;
    for (size_t i = 0; i < edge.size(); ++i) {
      const std::string& name = graph.tensors[edge[i]].name;
      positions[names.claim(name.empty() ? format("{}_{}", otherwise, i) : name)] = i;
    }
    return positions;
  };
  return {"serving_default", GraphId::main, named(graph.inputs, "input"),
          named(graph.outputs, "output")};
}

Offset write_signature(FileBuilder& file, const Signature& signature, const Subgraph& subgraph) {
  const auto names = [&](const auto& positions, const std::vector<int32_t>& edge) {
    std::vector<Offset> tables;
    tables.reserve(positions.size());
    for (const auto& [name, position] : positions) {
      tables.push_back(file.table()
                           .set(schema::tensor_name::kName, name)
                           .set(schema::tensor_name::kIndex, edge[position])
                           .finish());
    }
    return tables;
  };
  return file.table()
      .set(schema::signature::kInputs, names(signature.inputs, subgraph.inputs))
      .set(schema::signature::kOutputs, names(signature.outputs, subgraph.outputs))
      .set(schema::signature::kKey, signature.key)
      .set(schema::signature::kSubgraph, index_of(signature.graph))
      .finish();
}

void write_graphs(FileBuilder& file, const Model& model, Table& root) {
  std::vector<Subgraph> subgraphs;
  std::vector<Offset> tables;
  for (const GraphId id : model.graphs.ids()) {
    const std::string name = id == GraphId::main ? "main" : format("subgraph_{}", index_of(id));
    tables.push_back(subgraphs.emplace_back(write_subgraph(file, model.graphs[id], name)).table);
  }
  root.set(schema::model::kSubgraphs, std::exchange(tables, {}));
  for (const Signature& signature : model.signatures) {
    tables.push_back(write_signature(file, signature, subgraphs[index_of(signature.graph)]));
  }
  root.set(schema::model::kSignatures, tables);
}

void write_metadata(FileBuilder& file, const Texts& texts, const SharedBytes& source, Table& root) {
  MetadataEntries entries;
  std::string description = "Written by plait";
  if (source) {
    flat::File old(source);
    const flat::Tables tables = old.root()[schema::model::kMetadata];
    for (int i = 0; i < tables.size(); ++i) {
      const flat::Table entry = tables.at(i, "metadata entry");
      const std::string name = entry[schema::metadata_entry::kName];
      if (std::ranges::count(kStaleMetadata, name) > 0) continue;
      entries.emplace(name, tflite::buffer_at(old, entry[schema::metadata_entry::kBuffer]));
    }
    description = old.root()[schema::model::kDescription];
  }
  for (const auto& [key, text] : texts)
    entries[key] = SharedBytes::copy_of(text.data(), text.size());
  std::vector<Offset> tables;
  for (const auto& [name, bytes] : entries) {
    tables.push_back(file.table()
                         .set(schema::metadata_entry::kName, name)
                         .set(schema::metadata_entry::kBuffer, file.buffer(bytes))
                         .finish());
  }
  root.set(schema::model::kMetadata, tables).set(schema::model::kDescription, description);
}

SharedBytes with_archive_of(const SharedBytes& source, const SharedBytes& file) {
  const std::string archive = appended_zip_at(source.text(), file.size());
  if (archive.empty()) return file;
  AlignedBytes whole(file.size() + archive.size());
  copy_bytes(whole.data(), file.data(), file.size());
  copy_bytes(whole.data() + file.size(), archive.data(), archive.size());
  return whole;
}

SharedBytes write_model(Model model, Dialect dialect, const SharedBytes& source) {
  check_file_size(constant_bytes(model));  // before lowering copies any
  add_variable_initializer(model);
  if (model.signatures.empty()) model.signatures.push_back(default_signature(model.main()));
  Refusals refusals;
  for (Graph& graph : model.graphs) graph = lowered(std::move(graph), dialect, refusals);
  refusals.throw_if_any("write");

  const size_t bytes = constant_bytes(model);
  check_file_size(bytes);
  FileBuilder file(dialect, bytes);
  Table root = file.table();
  write_graphs(file, model, root);
  write_metadata(file, model.metadata, source, root);
  SharedBytes result = with_archive_of(source, file.finish(root));
  model.check_files();
  return result;
}

}  // namespace
}  // namespace writer

tflite::Dialect dialect_for(std::string_view path) {
  return has_extension(std::string(path), {".circle"}) ? tflite::Dialect::circle
                                                       : tflite::Dialect::tflite;
}

SharedBytes tflite_file(const Model& model, tflite::Dialect dialect, const SharedBytes& source) {
  return writer::write_model(model, dialect, source);
}

}  // namespace plait
