#include "report/comparison/layer_rules.h"

namespace plait {
namespace {

// Where nothing is summed, each element answers for itself, so that a mask of -1e9 cannot hide the
// errors beside it. Gives the least scale for that, or nothing for any other step.
std::optional<double> elementwise_scale(const StepOutput& output) {
  // Approximations such as 1 + erf(x) are exact to some 1e-7, however small the result.
  constexpr double kOfApproximations = 1e-2;
  if (output.step.operations.size() != 1) return std::nullopt;
  const Operation& operation = output.graph.operations[output.step.operations[0]];
  if (const auto* unary = operation.as<Unary>()) {
    return unary->kind > Unary::Kind::rsqrt ? kOfApproximations : 0;
  }
  if (operation.is_one_of<Binary, Convert>()) return 0;
  return std::nullopt;
}

// What rounding to 8 bits usually costs. An input with outliers needs the second hearing.
double rounding_allowance(const StepOutput& output) {
  const auto rounds = [&](OperationId id) {
    return may_round_input(output.graph, output.graph.operations[id]);
  };
  return std::ranges::any_of(output.step.operations, rounds) ? 0x1p-6 : 0;
}

// A lower precision rounds a step's inputs, so that no element answers for itself.
Judgement judge_floats(const StepOutput& output, Precision precision, const Oracle& oracle,
                       double tolerance) {
  const bool is_rounded = precision != Precision::float32;
  if (is_rounded)  // tf32 has as many digits as float16
    tolerance =
        tolerance_for(precision == Precision::bfloat16 ? DType::bf16 : DType::f16, tolerance);
  const Tensor& expected = oracle[output.id];
  const double allowed =
      std::max(tolerance_for(expected.dtype, tolerance), rounding_allowance(output));
  if (const auto scale = elementwise_scale(output); scale && !is_rounded) {
    return Judgement::of(deviation(output.value, expected, *scale), allowed);
  }
  const Deviation found = deviation(output.value, expected);
  if (found.error <= allowed) return Judgement::of(found, allowed);
  const auto nudged = [&](int trial) {
    return oracle.nudged(output.step, output.id, Nudge(trial, tolerance));
  };
  return Judgement::of(found, std::max(allowed, allowance_by_nudging(expected, nudged)));
}

}  // namespace

Judgement judge_alone(const StepOutput& output, const BackendInfo& backend, const Oracle& oracle,
                      double tolerance) {
  const Tensor& expected = oracle[output.id];
  const bool is_transfer = output.step.operations.empty();
  if (is_transfer) return Judgement::of(deviation(output.value, expected, 0), 0);
  if (is_inexact(expected.dtype)) return judge_floats(output, backend.precision, oracle, tolerance);
  return Judgement::of(deviation(output.value, expected),
                       expected.is_quantized() ? backend.quantized_leeway : 0);
}

}  // namespace plait
