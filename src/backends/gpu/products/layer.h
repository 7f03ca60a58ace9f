// A product with its weights and its epilogue: which program computes it by a given method, and
// with what launches.
#pragma once

#include "backends/gpu/matrix_operand.h"
#include "backends/gpu/products/epilogue.h"
#include "backends/gpu/products/weights.h"

namespace plait::gpu {

class Layer {
 public:
  Layer(const Job& job, const ConvGeometry& conv, bool transposed = false);
  Layer(const Job& job, const BatchMatMul& op);

  // Joins this pointwise layer to the depthwise one that feeds it, which must have constant weights
  // and no residual. The result works only with a tiled method.
  Layer after(const Layer& depthwise) const;

  const Problem& problem() const { return problem_; }
  // Whether the driver allows the method's work-groups. Asking builds its program.
  bool can_use(const Method& method) const;
  std::unique_ptr<Step> step(const Method& method) const;

 private:
  // The two sides of a batched product, which are read where they are.
  struct Sides {
    MatrixOperand left;
    MatrixOperand right;
  };
  using Weights = std::variant<PackedWeights, Sides>;

  Layer(const Job& job, const Problem& problem, Weights weights);
  static Sides sides_of(const Job& job, const BatchMatMul& op);

  // The layer that reads `x_`.
  const Layer& first() const { return inner_ ? *inner_ : *this; }
  int64_t blocks() const { return product_.groups * divide_up<int64_t>(product_.outputs, 4); }
  int64_t vectors() const { return product_.pixels * blocks(); }
  size_t packing_bytes() const;
  size_t parts_bytes(const Method& method) const;
  int64_t dense_tiles() const;
  int64_t untiled_results() const;
  bool in_teams() const;
  const char* kernel_name(const Method& method) const;
  std::string name(const Method& method) const;

  std::string definitions(Alignment alignment) const;
  std::string shapes(const Method& method) const;
  Variant variant(const Method& method, Alignment alignment) const;
  bool fits(const Method& method, Alignment alignment) const;
  Method stand_in(Alignment alignment) const;
  Kernel kernel(const Method& method, Alignment alignment) const;
  Alignment alignment_in(const LaunchList& launches) const;
  Operand prepare_weights(LaunchList& launches) const;
  void list_launches(const Method& chosen, LaunchList& launches) const;

  Problem problem_;
  Weights weights_;
  Product product_;
  Epilogue epilogue_;
  Input x_;
  DType x_type_;
  StepInfo info_;
  std::shared_ptr<const Layer> inner_;
  CompileQueue* compile_queue_;
  const DiskCache* disk_;
  int team_;
  bool in_strips_;
};

}  // namespace plait::gpu
