// Turns a subgraph's tensors into the graph's, evening out the oddities that converters leave.
//
// A tensor is translated when something first names it, so one that nothing uses does no harm
// whatever its type, and one that plait cannot hold is blamed on the operator that needs it.
#pragma once

#include <optional>
#include <vector>

#include "graph/tensor.h"
#include "import/flatbuffer.h"

namespace plait::tflite {

// Nothing for a type that plait lacks.
std::optional<DType> dtype_of(uint8_t type_code);

class TensorTable {
 public:
  TensorTable(flat::File& file, const flat::Table& subgraph, Tensors& tensors);

  // The tensor with this index in the file, as something to read or to write.
  TensorId source(int32_t index) { return id_of(index, /*is_written=*/false); }
  TensorId target(int32_t index) { return id_of(index, /*is_written=*/true); }

 private:
  TensorId id_of(int32_t index, bool is_written);
  Tensor translate(const flat::Table& table, bool has_writer);
  SharedBytes constant_of(const flat::Table& table, const Tensor& tensor);

  flat::File& file_;
  flat::Tables tables_;
  flat::Tables buffers_;
  Tensors& tensors_;
  std::vector<TensorId> ids_;  // kAbsent until it is translated
  std::vector<bool> is_input_;
};

}  // namespace plait::tflite
