#include "import/tflite/outline.h"

#include "graph/node.h"
#include "import/tflite/schema.h"
#include "import/tflite/sparse.h"
#include "import/tflite/tensors.h"
#include "import/tflite/tflite.h"

namespace plait::tflite {
namespace {

template <class Item>
std::vector<Item> outline_each(flat::File& file, const flat::Tables& tables,
                               Item (*outline)(flat::File&, const flat::Table&)) {
  // An entry may be a mere offset to a shared table, so each draws on the file's budget.
  file.charge(tables.size() * sizeof(Item));
  std::vector<Item> items;
  items.reserve(tables.size());
  for (int i = 0; i < tables.size(); ++i) items.push_back(outline(file, tables.at(i, "table")));
  return items;
}

Outline::Level outline_level(flat::File& /*file*/, const flat::Table& table) {
  namespace fields = schema::sparse_level;
  if (table[fields::kFormat] == 0) return {.dense_size = table[fields::kDenseSize]};
  return {.is_compressed = true,
          .segments = sparse_indices(table[fields::kSegmentsTag], table[fields::kSegments]),
          .indices = sparse_indices(table[fields::kIndicesTag], table[fields::kIndices])};
}

Outline::Tensor outline_tensor(flat::File& file, const flat::Table& table) {
  const flat::Table quantization = table[schema::tensor::kQuantization];
  const flat::Table sparsity = table[schema::tensor::kSparsity];
  const bool has_blocks = quantization[schema::quantization::kDetailsTag] == schema::blocks::kTag;
  return {table[schema::tensor::kName],
          type_name(table[schema::tensor::kType]),
          table[schema::tensor::kShape],
          table[schema::tensor::kShapeSignature],
          quantization[schema::quantization::kScales],
          quantization[schema::quantization::kZeroPoints],
          quantization[schema::quantization::kAxis],
          has_blocks ? quantization[schema::quantization::kDetails][schema::blocks::kSize] : 0,
          sparsity[schema::sparsity::kTraversalOrder],
          sparsity[schema::sparsity::kBlockMap],
          outline_each(file, sparsity[schema::sparsity::kLevels], outline_level),
          table[schema::tensor::kIsVariable],
          buffer_of(file, table)};
}

Outline::Subgraph outline_subgraph(flat::File& file, const flat::Table& table) {
  return {outline_each(file, table[schema::subgraph::kTensors], outline_tensor),
          table[schema::subgraph::kInputs], table[schema::subgraph::kOutputs]};
}

std::pair<std::string, uint32_t> outline_name(flat::File& /*file*/, const flat::Table& table) {
  return {table[schema::tensor_name::kName], table[schema::tensor_name::kIndex]};
}

Outline::Signature outline_signature(flat::File& file, const flat::Table& table) {
  const auto inputs = outline_each(file, table[schema::signature::kInputs], outline_name);
  const auto outputs = outline_each(file, table[schema::signature::kOutputs], outline_name);
  return {table[schema::signature::kKey],
          table[schema::signature::kSubgraph],
          {inputs.begin(), inputs.end()},
          {outputs.begin(), outputs.end()}};
}

}  // namespace

Outline read_outline(const SharedBytes& bytes) {
  expect(recognizes(bytes), "expected a TFLite model; plait.load opens other formats");
  flat::File file(bytes);
  const flat::Table root = file.root();
  return {outline_each(file, root[schema::model::kSubgraphs], outline_subgraph),
          outline_each(file, root[schema::model::kSignatures], outline_signature)};
}

}  // namespace plait::tflite
