// If, Loop and Scan. A subgraph's reads of the names around it become arguments.

#include "import/onnx/ops/loops.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// Translates a subgraph into `emitter`, and gives its outputs.
Values subgraph_results(Context& op, const GraphDef& graph, Emitter& emitter,
                        const Values& arguments) {
  expect(graph.inputs.size() == arguments.size(), "its subgraph takes {} inputs; expected {}",
         graph.inputs.size(), arguments.size());
  Scope scope(graph, emitter, op.scope());
  for (size_t i = 0; i < arguments.size(); ++i) scope.bind(graph.inputs[i].name, arguments[i]);
  scope.translate_nodes();
  emitter.set_origin(op.origin());
  Values results;
  for (const ValueDef& output : graph.outputs) results.push_back(scope.find(output.name));
  return results;
}

struct Branch {
  Branch(Context& op, std::string_view name)
      : emitter(op.emitter(), op.origin()),
        results(subgraph_results(op, op.graph(name), emitter, {})) {
    expect(results.size() == op.output_count(), "its {} gives {} outputs; expected {}", name,
           results.size(), op.output_count());
  }

  GraphId finish(const Values& arguments) {
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    for (const Value argument : arguments) inputs.push_back(argument.within(emitter).id());
    for (const Value result : results) outputs.push_back(result.id());
    return emitter.finish_subgraph(std::move(inputs), std::move(outputs));
  }

  Emitter emitter;
  Values results;
};

void branch(Context& op) {
  Branch taken(op, "then_branch");
  Branch other(op, "else_branch");
  std::map<TensorId, TensorId> captured = taken.emitter.captured();
  captured.insert(other.emitter.captured().begin(), other.emitter.captured().end());
  Values operands;
  for (const auto& [outer, inner] : captured) operands.emplace_back(op.emitter(), outer);
  std::vector<DType> types;
  std::vector<Rank> ranks;
  for (size_t i = 0; i < op.output_count(); ++i) {
    types.push_back(taken.results[i].dtype());
    ranks.push_back(taken.results[i].rank() == other.results[i].rank() ? taken.results[i].rank()
                                                                       : std::nullopt);
  }
  const If branches{taken.finish(operands), other.finish(operands)};
  operands.insert(operands.begin(), op.input());
  const Values results = emit_all(branches, operands, types);
  for (size_t i = 0; i < results.size(); ++i) {
    op.emitter().set_rank(results[i].id(), ranks[i]);
    op.give_stored(results[i], i);
  }
}

Values stored_inputs(Context& op, size_t first, size_t end) {
  Values values;
  for (size_t i = first; i < end; ++i) values.push_back(op.stored_input(i));
  return values;
}

// With 0 for an open length. Left out if the declaration does not fit the value.
Value declared_shape(Context& op, const ValueDef& declared, Value value) {
  if (!declared.dims || value.rank() != declared.dims->size()) return {};
  Integers lengths = *declared.dims;
  std::ranges::replace(lengths, ValueDef::kOpen, 0);
  return constant(op.emitter(), DType::i64, {std::ssize(lengths)}, lengths.data());
}

// The results are the body's last outputs. The first `carried` of them go on to the next turn.
Turn turn_of(Context& op, std::span<const Value> results, size_t carried) {
  expect(results.size() >= carried, "its body gives too few outputs");
  Turn turn{{results.begin(), results.begin() + carried},
            {results.begin() + carried, results.end()}};
  const auto declared = std::span(op.graph("body").outputs).last(turn.collected.size());
  for (size_t i = 0; i < declared.size(); ++i) {
    turn.collected_shapes.push_back(declared_shape(op, declared[i], turn.collected[i]));
  }
  return turn;
}

void loop(Context& op) {
  const auto body = [&](Value counter, const Values& carried) {
    const Bool8 yes(true);
    Values arguments{counter, constant(counter.builder(), DType::boolean, {}, &yes)};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    const Values results = subgraph_results(op, op.graph("body"), emitter_of(counter), arguments);
    expect(!results.empty(), "its body gives no condition");
    Turn turn = turn_of(op, std::span(results).subspan(1), carried.size());
    turn.goes_on = results[0];  // even without a first condition, as in ONNX Runtime
    return turn;
  };
  const Values results = looped(op, op.optional_input(0), op.optional_input(1),
                                stored_inputs(op, 2, op.input_count()), body);
  for (size_t i = 0; i < results.size(); ++i) op.give_stored(results[i], i);
}

// How Scan walks its inputs, or lays out its outputs.
struct ScanOrder {
  Integers axes;
  Integers directions;

  int64_t axis(size_t i) const { return i < axes.size() ? axes[i] : 0; }
  bool is_reversed(size_t i) const { return i < directions.size() && directions[i] != 0; }
  // Along the first axis.
  Value directed(size_t i, Value x) const { return is_reversed(i) ? reversed(x, 0) : x; }
};

// Where the rank is unknown, the permutation is left to shape arithmetic.
Value with_axis_first(Value x, int64_t axis) {
  if (axis == 0 || x.rank()) return with_axis_moved(x, axis, 0);
  const Value moved = axis < 0 ? rank_of(x) + x.list({axis}) : x.list({axis});
  const Value later = emit(Arange{}, {moved + 1, rank_of(x), moved.like(1)});
  return emit(Transpose{}, {x, joined({moved, counting(moved), later})});
}

void scan(Context& op) {
  expect_supported(op.opset() > 8, "has the batch axis of opset 8");
  const int64_t count = op.integer("num_scan_inputs");
  expect(count > 0 && count <= op.input_count(), "scans {} of {} inputs", count, op.input_count());
  const size_t states = op.input_count() - count;
  Values sequences = stored_inputs(op, states, op.input_count());
  const ScanOrder in{op.integers("scan_input_axes"), op.integers("scan_input_directions")};
  const ScanOrder out{op.integers("scan_output_axes"), op.integers("scan_output_directions")};
  for (size_t i = 0; i < sequences.size(); ++i)
    sequences[i] = in.directed(i, with_axis_first(sequences[i], in.axis(i)));
  const auto body = [&](Values arguments, const Values& items) {
    arguments.insert(arguments.end(), items.begin(), items.end());
    return turn_of(op, subgraph_results(op, op.graph("body"), emitter_of(items[0]), arguments),
                   states);
  };
  const Values results = scanned(op, stored_inputs(op, 0, states), sequences, body);
  for (size_t i = 0; i < states; ++i) op.give_stored(results[i], i);
  for (size_t i = 0; states + i < results.size(); ++i) {
    op.give_stored(with_axis_moved(out.directed(i, results[states + i]), 0, out.axis(i)),
                   states + i);
  }
}

constexpr Translator kControl[] = {
    {"If", branch},
    {"Loop", loop},
    {"Scan", scan},
};

}  // namespace

Translators control_translators() { return kControl; }

}  // namespace plait::onnx
