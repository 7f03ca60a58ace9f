// Appends tensors and operations to a graph. Importers share it, and so do rewrites and tests.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace plait {

class GraphBuilder {
 public:
  explicit GraphBuilder(Graph& graph) : graph_(graph) {}

  Graph& graph() const { return graph_; }

  // The operator that the following operations are made for.
  void set_origin(Origin origin) { origins_ = {std::move(origin)}; }

  // An int32 vector.
  TensorId integers(std::span<const int32_t> values);
  TensorId integers(std::initializer_list<int32_t> values) { return integers(std::span(values)); }
  // A float32 scalar.
  TensorId real(float value);
  // A scalar with the encoding of `model`, stored as `value`, which only an integer may have
  // nonzero.
  TensorId stored_scalar(int64_t value, const Tensor& model);
  // A new variable with the name and shape of `id` and the encoding of `model`.
  TensorId reencoded(TensorId id, const Tensor& model);

  void add(const Attributes& attributes, std::vector<TensorId> inputs,
           std::vector<TensorId> outputs);
  // Adds an operation whose one output is new, with the encoding of `model` or else of input 0.
  TensorId apply(const Attributes& attributes, std::vector<TensorId> inputs, const Tensor& model);
  TensorId apply(const Attributes& attributes, std::vector<TensorId> inputs);

  // `id` itself if it already has the encoding of `model`, otherwise a conversion of it.
  TensorId converted(TensorId id, const Tensor& model);
  // Inputs may differ from the output in scale and zero point.
  void concat(int32_t axis, std::vector<TensorId> inputs, TensorId output, Activation activation);

 private:
  Graph& graph_;
  std::vector<Origin> origins_;
};

}  // namespace plait
