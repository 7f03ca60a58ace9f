// A TFLite or circle file in the making, with the lists that all its subgraphs share.
#pragma once

#include <unordered_map>

#include "export/tflite/operators.h"
#include "export/tflite/table.h"

namespace plait::writer {

class FileBuilder {
 public:
  FileBuilder(Dialect dialect, size_t buffer_bytes);

  Dialect dialect() const { return dialect_; }
  Table table() { return Table(builder_); }

  // Their indices. What is there already is not added again.
  uint32_t buffer(const SharedBytes& bytes);
  uint32_t operator_code(const Operator& op);

  // `model` has all fields but the version and those two lists.
  SharedBytes finish(Table& model);

 private:
  Dialect dialect_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset> buffers_;
  std::vector<SharedBytes> contents_;  // which the keys below point into
  std::unordered_map<std::string_view, uint32_t> buffer_indices_;
  std::vector<Offset> codes_;
  std::map<std::tuple<std::string, bool, int32_t>, uint32_t> code_indices_;
};

// Throws if a file with so many bytes of constants would pass what a FlatBuffer can span.
void check_file_size(size_t bytes);

}  // namespace plait::writer
