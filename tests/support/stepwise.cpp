#include "support/stepwise.h"

namespace plait::test {
namespace {

bool only_moves(const Operation& operation) {
  return operation.as<Reshape>() != nullptr || operation.as<Concat>() != nullptr ||
         operation.as<Pad>() != nullptr;
}

// `actual`, with the expected value wherever an 8-bit one is a step from it.
Tensor forgiven(const Tensor& actual, const Tensor& expected) {
  if (!is_numeric(actual, kQuantized8) || actual.shape != expected.shape) return actual;
  const Values got = values_of(actual);
  const Values wanted = values_of(expected);
  return generate(actual.shape, encoding_of(actual), [&](int64_t i) {
    return std::abs(got[i] - wanted[i]) <= 1 ? wanted[i] : got[i];
  });
}

// `values` has the value of every tensor.
std::string operation_faults(const Operation& operation, const Tensors& values) {
  Net alone;
  std::vector<TensorId> inputs = operation.inputs;
  for (TensorId& id : inputs) id = id == kAbsent ? id : alone.constant(values[id]);
  std::vector<Encoding> encodings;
  for (const TensorId id : operation.outputs) encodings.push_back(encoding_of(values[id]));
  const std::vector<TensorId> results = alone.add_many(operation.attributes, inputs, encodings);

  std::string text;
  for (size_t i = 0; i < results.size(); ++i) {
    const Tensor& actual = values[operation.outputs[i]];
    const Tensor& expected = alone[results[i]];
    const std::string wrong =
        difference(only_moves(operation) ? actual : forgiven(actual, expected), expected,
                   alone.tolerance(results[i]));
    if (!wrong.empty()) text += format("{}: {}\n", operation, wrong);
  }
  return text;
}

// The graph's tensors, each with the value that it has in a run on the net's inputs.
Tensors all_values(Model model, const Net& net, Options options, const Backends& listed) {
  Graph& graph = model.main();
  graph.outputs.clear();
  for (const Operation& operation : graph.operations) {
    graph.outputs.insert(graph.outputs.end(), operation.outputs.begin(), operation.outputs.end());
  }
  options.optimize = false;
  Session session(compile(model, options, listed));
  Tensors values = graph.tensors;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Tensor& input = values[graph.inputs[i]] = net[net.inputs()[i]];
    if (input.bytes() > 0) session.bind_input(i, input.constant.data(), input.bytes());
  }
  session.run();
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    Tensor& value = values[graph.outputs[i]] = session.output(i);
    value.constant = SharedBytes::copy_of(session.output_bytes(i).data(), value.bytes());
  }
  return values;
}

std::string graph_faults(const Net& net, const Program& program, std::span<const Tensor> results,
                         const Options& options, const Backends& listed) {
  const Graph& graph = program.graph();
  const Tensors values = all_values(program.model(), net, options, listed);
  std::string text;
  for (const Operation& operation : graph.operations) text += operation_faults(operation, values);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string wrong =
        difference(results[i], values[graph.outputs[i]], net.tolerance(net.outputs()[i]));
    if (!wrong.empty()) text += format("output {}, against the second run: {}\n", i, wrong);
  }
  return text;
}

}  // namespace

std::string stepwise_faults(const Net& net, const Options& options, const Backends& listed) {
  const Model model = net.model();
  const auto is_quantized = [](const Tensor& tensor) { return is_numeric(tensor, kQuantized8); };
  if (std::ranges::none_of(model.main().tensors, is_quantized)) return faults(net, options, listed);
  try {
    const auto program = compile(model, options, listed);
    Session session(program);
    const std::vector<Tensor> results = run(session, net);
    if (net.operation_count() > 1) return graph_faults(net, *program, results, options, listed);
    Tensors values;
    for (const TensorId id : model.main().tensors.ids()) values.add(net[id]);
    for (size_t i = 0; i < results.size(); ++i) values[net.outputs()[i]] = results[i];
    return operation_faults(*model.main().operations.begin(), values);
  } catch (const Error& error) {
    return format("{}\n", error.what());
  }
}

}  // namespace plait::test
