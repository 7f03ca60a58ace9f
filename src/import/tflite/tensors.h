// Turns a subgraph's tensors into the graph's, evening out the oddities that converters leave.
//
// A tensor is translated when something first names it, so one that nothing uses does no harm
// whatever its type, and one that plait cannot hold is blamed on the operator that needs it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "graph/builder.h"
#include "graph/model.h"
#include "import/flatbuffer.h"

namespace plait::tflite {

// Nothing for a type that plait lacks.
std::optional<DType> dtype_of(uint8_t type_code);
// NumPy's name, where it has the type.
const char* type_name(uint8_t type_code);
// As stored. Nothing if the tensor has none.
SharedBytes buffer_of(flat::File& file, const flat::Table& tensor);
SharedBytes buffer_at(flat::File& file, uint32_t index);

class ModelReader;

class TensorTable {
 public:
  TensorTable(ModelReader& model, const flat::Table& subgraph, GraphBuilder& builder);

  // The tensor with this index in the file, as something to read or to write. For a variable
  // tensor, each `source` is a new read of the variable.
  TensorId source(int32_t index);
  TensorId target(int32_t index) { return id_of(index, /*is_written=*/true); }
  // Makes the index stand for a tensor that exists already.
  void bind(int32_t index, TensorId id);
  // Nothing unless it is a variable tensor.
  std::optional<TensorId> variable_handle(int32_t index);
  // Among those that have been named so far.
  std::vector<StoredFloats> stored_floats() const;

 private:
  TensorId id_of(int32_t index, bool is_written);
  TensorId add(Tensor tensor);
  Tensor translate(const flat::Table& table, bool has_writer);
  Tensor as_stored(const flat::Table& table, bool has_writer);
  void read_constant(const flat::Table& table, Tensor& tensor);
  void expand(const flat::Table& sparsity, Tensor& tensor);
  void apply_block_scales(const flat::Table& blocks, Tensor& tensor);
  void charge_expansion(size_t bytes);

  ModelReader& model_;
  flat::File& file_;
  GraphBuilder& builder_;
  flat::Tables tables_;
  Tensors& tensors_;
  std::vector<TensorId> ids_;  // kAbsent until it is translated
  std::vector<bool> is_input_;
  std::map<int32_t, TensorId> handles_;
};

}  // namespace plait::tflite
