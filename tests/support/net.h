// A graph under construction, together with inputs and the outputs that they should give.
//
// Each operation is evaluated by its reference kernel the moment it is added, into memory of its
// own. So the expected values owe nothing to rewrites, fusion or the memory plan.
#pragma once

#include <optional>

#include "graph/model.h"
#include "support/array.h"

namespace plait::test {

class Net {
 public:
  TensorId input(Tensor value);
  TensorId constant(Tensor value);
  // A constant int32 vector.
  TensorId integers(const Values& values);
  // The result has the first input's encoding unless one is given.
  TensorId add(const Attributes& attributes, std::vector<TensorId> inputs,
               const std::optional<Encoding>& encoding = {});
  // For an operation with several results.
  std::vector<TensorId> add_many(const Attributes& attributes, std::vector<TensorId> inputs,
                                 const std::vector<Encoding>& encodings);
  void output(TensorId id) { graph_.outputs.push_back(id); }

  // Any tensor, with its value.
  const Tensor& operator[](TensorId id) const { return graph_.tensors[id]; }
  // How far float32 rounding, in any order of operations, may move the tensor's elements.
  double tolerance(TensorId id) const { return notes_[id].tolerance; }
  const std::vector<TensorId>& inputs() const { return graph_.inputs; }
  const std::vector<TensorId>& outputs() const { return graph_.outputs; }
  size_t operation_count() const { return graph_.operations.size(); }

  // The same graph, worked out again for other inputs. Throws if their shapes do not suit it.
  Net with_inputs(FunctionRef<Tensor(TensorId input)> value_of) const;

  // Whether some convolution takes it as its filter.
  bool is_filter(TensorId id) const;

  // Verified, and without the values of inputs and results.
  Model model() const;

 private:
  struct Note {
    bool is_constant = false;
    double tolerance = 0;
  };

  TensorId record(Tensor value, Note note);
  void work_out(const Operation& operation);
  double tolerance_of(const Operation& operation) const;

  Graph graph_;  // every tensor holds its value as a constant
  IdVector<TensorId, Note> notes_;
};

// The result of one operation on arrays.
Tensor evaluate(const Attributes& attributes, const std::vector<Tensor>& inputs,
                const std::optional<Encoding>& encoding = {});

}  // namespace plait::test
