#include "export/convert.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/extension.h"
#include "base/file.h"
#include "export/fixed_model.h"
#include "export/float_width.h"
#include "export/tflite_file.h"

namespace plait {
namespace {

bool knows_name(const Model& model, const Signature& signature, const std::string& name) {
  const Graph& graph = model.graphs[signature.graph];
  return signature.inputs.contains(name) || std::ranges::any_of(graph.inputs, [&](TensorId id) {
           return graph.tensors[id].name == name;
         });
}

// Only a format without signatures has names for its dimensions.
Model with_shapes_everywhere(Model model, std::span<const ShapeArgument> shapes) {
  std::map<std::string, std::vector<ShapeArgument>> by_signature;
  for (const ShapeArgument& shape : shapes) {
    bool is_known = false;
    for (const Signature& signature : model.signatures) {
      if (shape.name.empty() || !knows_name(model, signature, shape.name)) continue;
      // The main graph takes all of its shapes at once, since they must fit each other.
      const bool is_main = signature.graph == GraphId::main;
      by_signature[is_main ? "" : signature.key].push_back(shape);
      if (is_main && signature.inputs.contains(shape.name)) {
        const TensorId input = model.main().inputs[signature.inputs.at(shape.name)];
        by_signature[""].back().name = model.main().tensors[input].name;
      }
      is_known = true;
    }
    if (!is_known) by_signature[""].push_back(shape);
  }
  for (const auto& [key, own] : by_signature) model = with_shapes(std::move(model), own, key);
  return model;
}

std::vector<std::string> open_batches(const Model& model) {
  std::vector<std::string> names;
  for (const GraphId id : entry_graphs(model)) {
    for (const TensorId input : model.graphs[id].inputs) {
      const Tensor& tensor = model.graphs[id].tensors[input];
      if (is_placeholder(tensor, 0)) names.push_back(tensor.name);
    }
  }
  return names;
}

// onert, for which circle files are made, cannot dequantize 16-bit floats.
void widen_weights(Graph& graph) {
  for (const Operation& operation : graph.operations) {
    if (!operation.has_weights() && !operation.is_one_of<Convert, Gather>()) continue;
    Tensor& stored = graph.tensors[operation.inputs[operation.has_weights() ? 1 : 0]];
    if (!stored.is_constant() || !is_16_bit_float(stored.dtype)) continue;
    stored = {stored.name,
              DType::f32,
              stored.shape,
              {},
              with_float_type(stored.constant.span(), stored.dtype, DType::f32)};
  }
}

}  // namespace

bool is_same_file(const std::string& a, const std::string& b) {
  struct stat first {};
  struct stat second {};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void check_output_path(const Package& source, const std::string& source_path,
                       const std::string& path) {
  const std::filesystem::path origin = source_path;
  bool is_source = is_same_file(source_path, path);
  for (const auto& [name, content] : source.files) {
    is_source |=
        is_same_file(origin / name, path) || is_same_file(origin.parent_path() / name, path);
  }
  if (is_source) {
    fail(ErrorCode::invalid_argument, "the model is read from '{}'; write to another file", path);
  }
  if (has_extension(path, {".onnx", ".gguf"})) {
    fail(ErrorCode::invalid_argument,
         "cannot write the format of '{}'; expected a name that ends in .tflite or .circle", path);
  }
}

Converted convert(Package source, const std::string& source_path,
                  std::span<const ShapeArgument> shapes, const std::string& path) {
  check_output_path(source, source_path, path);
  Model model = with_shapes_everywhere(std::move(source.model), shapes);
  Converted result{.batches_of_one = open_batches(model)};
  result.model = fixed_model(std::move(model));
  const tflite::Dialect dialect = dialect_for(path);
  if (dialect == tflite::Dialect::circle) std::ranges::for_each(result.model.graphs, widen_weights);
  const SharedBytes file = tflite_file(result.model, dialect, source.tflite_file);
  write_file(path, file.text());
  result.bytes = file.size();
  return result;
}

}  // namespace plait
