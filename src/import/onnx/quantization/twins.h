// Which tensors of a graph exist in a quantized form too, while its operations are added again.
#pragma once

#include <map>

#include "graph/builder.h"

namespace plait::onnx {

// The twin of a float tensor has its real values, and that of an integer tensor has its bytes.
struct Twin {
  TensorId values = kAbsent;
  // If only a run can tell the encoding, the values are plain int8 and these are scalars.
  TensorId scale = kAbsent;
  TensorId zero_point = kAbsent;

  bool is_dynamic() const { return scale != kAbsent; }
};

using TwinMap = std::map<TensorId, Twin>;

class Twins {
 public:
  Twins(Graph& graph, TwinMap known) : graph_(graph), twins_(std::move(known)) {}

  Graph& graph() const { return graph_; }
  const Tensor& operator[](TensorId id) const { return graph_.tensors[id]; }

  // Null if it has none.
  const Twin* find(TensorId id) const;
  // The twin, if it is of 8 bits with one constant scale. Otherwise kAbsent.
  TensorId simple(TensorId id) const;

  void note(TensorId id, Twin twin) { twins_[id] = twin; }
  // `writer` is dropped. Its result will be made from `values`, but only if something needs it.
  void defer(const Operation& writer, TensorId values);
  // Records that the operation that computed `values` does the work of `dropped` too.
  void credit(TensorId values, const Operation& dropped);
  // Makes sure that an operation has been added that writes it.
  TensorId written(TensorId id);
  // Adds an operation, after whatever writes its inputs.
  void add(Operation operation);
  // The same, unless it is not valid with these operands.
  bool try_to_add(Operation operation);

  // A new tensor with the name and shape of `id`, and the encoding of `model`.
  TensorId reencoded(TensorId id, const Tensor& model);
  // The same real values as int8 or uint8. kAbsent for data with a scale for each channel.
  TensorId with_type(TensorId quantized, DType dtype, const Operation& reader);

 private:
  Tensor with_other_sign(Tensor quantized);

  Graph& graph_;
  TwinMap twins_;
  std::map<TensorId, std::vector<Origin>> deferred_;
  std::map<TensorId, OperationId> makers_;  // of the values, however they were rearranged since
  std::map<TensorId, TensorId> other_types_;
  // By where the bytes are, since any number of tensors may share them.
  std::map<std::pair<const std::byte*, size_t>, SharedBytes> flipped_;
};

}  // namespace plait::onnx
