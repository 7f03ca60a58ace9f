#include "import/onnx/ops/products.h"

#include "import/onnx/ops/activations.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

Value batched_product(Value a, Value b, bool transposes_b) {
  const bool a_is_vector = a.rank() == size_t{1};
  const bool b_is_vector = b.rank() == size_t{1};
  const Value matrices =
      emit(BatchMatMul{.transpose_b = transposes_b || b_is_vector},
           {a_is_vector ? unsqueezed(a, {0}) : a, b_is_vector ? unsqueezed(b, {0}) : b});
  Integers added;
  if (a_is_vector) added.push_back(-2);
  if (b_is_vector) added.push_back(-1);
  return squeezed(matrices, added);
}

bool has_one_for_each_column(Value bias, Value a, const Shape& weights, bool transposes) {
  const Shape* shape = bias.shape();
  if (shape == nullptr || shape->empty() || shape->size() > a.rank().value_or(2)) return false;
  return shape->back() == weights[transposes ? 0 : 1] && product(*shape) == shape->back();
}

Value with_matrices_transposed(Value x) {
  return x.rank() == size_t{1} ? x : with_axis_moved(x, -2, -1);
}

void matmul(Context& op) { op.give(matrix_product(op.input(0), op.input(1))); }

// The factors may be fractions. The result is truncated once, at the end.
Value scaled_integers(Value product, float alpha, Value addend, float beta) {
  const Value scaled = as_reals(product) * alpha;
  return cast(addend ? scaled + as_reals(addend) * beta : scaled, product.dtype());
}

Value gemm_of(Context& op) {
  const Value a = op.flag("transA") ? with_matrices_transposed(op.input(0)) : op.input(0);
  const float alpha = op.real("alpha", 1);
  const float beta = op.real("beta", 1);
  if (is_numeric(a.tensor(), kInteger) && (alpha != 1 || beta != 1)) {
    const Value product = matrix_product(a, op.input(1), op.flag("transB"));
    return scaled_integers(product, alpha, op.optional_input(2), beta);
  }
  const Value addend = op.optional_input(2) && beta != 0 ? op.input(2) * beta : Value();
  if (alpha == 1) return matrix_product(a, op.input(1), op.flag("transB"), addend);
  const Value scaled = matrix_product(a, op.input(1), op.flag("transB")) * alpha;
  return addend ? scaled + addend : scaled;
}

void gemm(Context& op) {
  if (op.opset() < 7) op.ignore({"broadcast"});
  op.give(gemm_of(op));
}

void fused_gemm(Context& op) {
  NamedActivation activation = NamedActivation::find(op.text("activation"));
  activation.alpha = op.real("activation_alpha", activation.alpha);
  activation.beta = op.real("activation_beta", activation.beta);
  op.give(activation(gemm_of(op)));
}

void fused_matmul(Context& op) {
  expect_supported(!op.flag("transBatchA") && !op.flag("transBatchB"), "transposes a batch axis");
  const Value a = op.flag("transA") ? with_matrices_transposed(op.input(0)) : op.input(0);
  op.give(matrix_product(a, op.input(1), op.flag("transB")) * op.real("alpha", 1));
}

constexpr Translator kProducts[] = {
    {"Gemm", gemm},
    {"MatMul", matmul},
    {"FusedGemm", fused_gemm, kMicrosoft},
    {"FusedMatMul", fused_matmul, kMicrosoft},
};

}  // namespace

Value matrix_product(Value a, Value b, bool transposes_b, Value bias) {
  const Shape* weights = b.is_static() && b.rank() == size_t{2} ? b.shape() : nullptr;
  if (weights == nullptr || product(*weights) == 0 || is_numeric(a.tensor(), kInteger | kFloat64)) {
    const Value y = batched_product(a, b, transposes_b);
    return bias ? y + bias : y;
  }
  const FullyConnected layer{.keep_dims = true, .transposed = !transposes_b};
  if (!bias) return emit(layer, {a, b});
  if (has_one_for_each_column(bias, a, *weights, transposes_b)) return emit(layer, {a, b, bias});
  return emit(layer, {a, b}) + bias;
}

Translators product_translators() { return kProducts; }

}  // namespace plait::onnx
