// The losses of a classifier, whose scores have the classes along axis 1.

#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// An ignored label need be no class, and counts for nothing even beside an infinite score.
Value likelihood_loss(Context& op, Value logarithms) {
  enum class Total : uint8_t { none, sum, mean };
  const Total total = op.choice("reduction", {"none", "sum", "mean"}, Total::mean);
  Value labels = cast(op.input(1), DType::i64);
  const Value is_ignored = op.attribute("ignore_index") != nullptr
                               ? equal(labels, labels.index(op.integer("ignore_index")))
                               : Value();
  const auto unless_ignored = [&](Value x) {
    return is_ignored ? where(is_ignored, x.like(0), x) : x;
  };
  labels = unless_ignored(labels);
  const Value weights = op.optional_input(2) ? gathered(op.input(2), labels)
                                             : filled(shape_of(labels), logarithms.like(1));
  const Value picked = emit(GatherElements{1}, {logarithms, unsqueezed(labels, {1})});
  const Value losses = unless_ignored(-squeezed(picked, {1}) * weights);
  if (total == Total::none) return losses;
  const auto sum = [](Value x) { return reduced(Reduce::Kind::sum, flattened(x), {0}, false); };
  return total == Total::sum ? sum(losses) : sum(losses) / sum(unless_ignored(weights));
}

void negative_log_likelihood(Context& op) { op.give(likelihood_loss(op, op.input())); }

void softmax_cross_entropy(Context& op) {
  const Value logarithms = along_last_axis(op.input(), 1, [](Value rows) {
    return emit(Normalize{Normalize::Kind::log_softmax}, {rows});
  });
  op.give(likelihood_loss(op, logarithms));
  op.give(logarithms, 1);
}

constexpr Translator kLosses[] = {
    {"NegativeLogLikelihoodLoss", negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
};

}  // namespace

Translators loss_translators() { return kLosses; }

}  // namespace plait::onnx
