// IF and WHILE.
#include "compat/nnapi/translate/operands.h"
#include "compat/nnapi/translate/translators.h"

namespace plait::nnapi {
namespace {

bool encode_alike(const Operand& a, const Operand& b) {
  return a.code == b.code && a.scale == b.scale && a.zero_point == b.zero_point &&
         a.channel_scales == b.channel_scales;
}

const Definition& referenced_model(Context& op, size_t i) {
  expect(op.operand(i).model != nullptr, "input {} has not been given a model", i);
  return *op.operand(i).model;
}

// That the listed operands of the model in input `i` can stand for those that `ours` gives.
void expect_like(Context& op, size_t i, std::span<const uint32_t> theirs,
                 FunctionRef<const Operand&(size_t)> ours) {
  for (size_t k = 0; k < theirs.size(); ++k) {
    const Operand& operand = referenced_model(op, i).operands[theirs[k]];
    expect(encode_alike(operand, ours(k)),
           "operand {} of the model in input {} differs from the {} that it stands for", theirs[k],
           i, kind_of(ours(k)).name);
  }
}

// The call's inputs from `first` on are the model's arguments.
void expect_arguments(Context& op, size_t i, size_t first) {
  const std::vector<uint32_t>& inputs = referenced_model(op, i).inputs;
  expect(inputs.size() == op.input_count() - first, "the model in input {} takes {} inputs, not {}",
         i, inputs.size(), op.input_count() - first);
  expect_like(op, i, inputs, [&](size_t k) -> const Operand& { return op.operand(first + k); });
}

void branch(Context& op) {
  for (const size_t i : {1, 2}) {
    expect_arguments(op, i, 3);
    const std::vector<uint32_t>& outputs = referenced_model(op, i).outputs;
    expect(outputs.size() == op.output_count(), "the model in input {} gives {} outputs, not {}", i,
           outputs.size(), op.output_count());
    expect_like(op, i, outputs, [&](size_t k) -> const Operand& { return op.result(k); });
  }
  std::vector<TensorId> inputs = op.inputs(3, op.input_count());
  inputs.insert(inputs.begin(), op.input(0));
  op.emit(If{op.graph_for(1), op.graph_for(2)}, std::move(inputs));
}

// The graph's While carries every value. So the body passes on those that are only read, and the
// results that the call has no output for go unused.
void loop(Context& op) {
  for (const size_t i : {0, 1}) expect_arguments(op, i, 2);
  const size_t values = op.input_count() - 2;
  const std::vector<uint32_t>& updated = referenced_model(op, 1).outputs;
  expect(op.output_count() <= updated.size() && updated.size() <= values,
         "the body gives {} outputs; expected from {} to {}", updated.size(), op.output_count(),
         values);
  expect_like(op, 1, updated, [&](size_t k) -> const Operand& { return op.operand(2 + k); });
  expect_like(op, 1, std::span(updated).first(op.output_count()),
              [&](size_t k) -> const Operand& { return op.result(k); });

  const std::vector<TensorId> inputs = op.inputs(2, op.input_count());
  std::vector<TensorId> outputs = op.outputs();
  for (size_t k = outputs.size(); k < values; ++k) {
    outputs.push_back(op.builder().reencoded(inputs[k], op.tensor(inputs[k])));
  }
  op.builder().add(While{op.graph_for(0), op.graph_for(1, values - updated.size())}, inputs,
                   outputs);
}

constexpr Translator kControlTranslators[] = {
    {"IF", {"B mm x* > x x*"}, branch},
    {"WHILE", {"mm x x* > x x*"}, loop},
};

}  // namespace

Translators control_translators() { return kControlTranslators; }

}  // namespace plait::nnapi
