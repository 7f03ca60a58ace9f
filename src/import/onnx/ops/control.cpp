// If, Loop and Scan. A subgraph's reads of the names around it become arguments.

#include <set>

#include "import/onnx/ops/loops.h"
#include "import/onnx/ops/passing.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// Translates a subgraph into `emitter`, and gives its outputs.
Data subgraph_results(Context& op, const GraphDef& graph, Emitter& emitter, const Data& arguments) {
  expect(graph.inputs.size() == arguments.size(), "its subgraph takes {} inputs; expected {}",
         graph.inputs.size(), arguments.size());
  Scope scope(graph, emitter, op.scope());
  for (size_t i = 0; i < arguments.size(); ++i)
    scope.bind_datum(graph.inputs[i].name, arguments[i]);
  scope.translate_nodes();
  emitter.set_origin(op.origin());
  Data results;
  for (const ValueDef& output : graph.outputs) results.push_back(scope.find_datum(output.name));
  return results;
}

void extend(Values& values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
}

struct Branch {
  Branch(Context& op, std::string_view name)
      : emitter(op.emitter(), op.origin()),
        results(subgraph_results(op, op.graph(name), emitter, {})) {
    expect(results.size() == op.output_count(), "its {} gives {} outputs; expected {}", name,
           results.size(), op.output_count());
  }

  void pass_out(size_t i, const Passage& passage) {
    extend(passed, passage.tensors(results[i], emitter));
  }

  GraphId finish(const Values& arguments) {
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    for (const Value argument : arguments) inputs.push_back(argument.within(emitter).id());
    for (const Value result : passed) outputs.push_back(result.id());
    return emitter.finish_subgraph(std::move(inputs), std::move(outputs));
  }

  Emitter emitter;
  Data results;
  Values passed;
};

Values emit_if(Context& op, Branch& taken, Branch& other) {
  std::map<TensorId, TensorId> captured = taken.emitter.captured();
  captured.insert(other.emitter.captured().begin(), other.emitter.captured().end());
  Values operands;
  for (const auto& [outer, inner] : captured) operands.emplace_back(op.emitter(), outer);
  std::vector<DType> types;
  for (const Value result : taken.passed) types.push_back(result.dtype());
  const If branches{taken.finish(operands), other.finish(operands)};
  operands.insert(operands.begin(), op.input());
  return emit_all(branches, operands, types);
}

void branch(Context& op) {
  Branch taken(op, "then_branch");
  Branch other(op, "else_branch");
  std::vector<Passage> passages;
  for (size_t i = 0; i < op.output_count(); ++i) {
    passages.push_back(Passage::of(taken.results[i]).shared_with(Passage::of(other.results[i])));
    for (Branch* each : {&taken, &other}) each->pass_out(i, passages[i]);
  }
  const Values results = emit_if(op, taken, other);
  std::span<const Value> passed = results;
  for (size_t i = 0; i < passages.size(); ++i) {
    if (passages[i].kind == Passage::Kind::tensor) with_rank(passed[0], passages[i].rank);
    op.give_datum(passages[i].restore(passed), i);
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

// A turn that collects the body's outputs from `first` on, and carries nothing yet.
Turn collecting_turn(Context& op, std::span<const Datum> results, size_t first) {
  expect(results.size() >= first, "its body gives too few outputs");
  Turn turn{.collected = as_tensors(results.subspan(first))};
  const auto declared = std::span(op.graph("body").outputs).subspan(first);
  for (size_t i = 0; i < declared.size(); ++i) {
    turn.collected_shapes.push_back(declared_shape(op, declared[i], turn.collected[i]));
  }
  return turn;
}

// A carried sequence would be copied in each turn. So where the body only appends to it, as it
// does to a list in PyTorch, it is carried unchanged and the new items go onto two heaps.
class Loop {
 public:
  explicit Loop(Context& op) : op_(op) {}

  void translate() {
    Values initial;
    for (size_t i = 2; i < op_.input_count(); ++i) {
      const Datum datum = op_.datum(i);
      extend(
          initial,
          carried_.emplace_back(Carried{Passage::of(datum)}).passage.tensors(datum, op_.emitter()));
    }
    const auto body = [&](Value counter, const Values& passed) {
      return take_turn(counter, passed);
    };
    give(looped(op_, op_.optional_input(0), op_.optional_input(1), initial, body));
  }

 private:
  struct Carried {
    Passage passage;
    Datum before;  // these are of the body's graph
    Datum after;
    Values next;
    bool is_heaped = false;

    const PackedItems& given_items() const { return *std::get<Sequence>(before).packed; }

    bool has_only_grown() const {
      const auto* grown = std::get_if<Sequence>(&after);
      if (grown == nullptr || !grown->packed || grown->listed.empty()) return false;
      const Value shapes = grown->packed->shapes;
      return shapes.id() == given_items().shapes.id() &&
             &shapes.builder() == &given_items().shapes.builder();
    }
  };

  Turn take_turn(Value counter, std::span<const Value> passed) {
    Emitter& body = emitter_of(counter);
    const Bool8 yes(true);
    Data arguments{counter, constant(body, DType::boolean, {}, &yes)};
    for (Carried& each : carried_) arguments.push_back(each.before = each.passage.restore(passed));
    const Data results = subgraph_results(op_, op_.graph("body"), body, arguments);
    Turn turn = collecting_turn(op_, results, 1 + carried_.size());
    turn.goes_on = as_tensors(
        std::span(results).first(1))[0];  // even without a first condition, as in ONNX Runtime
    for (size_t i = 0; i < carried_.size(); ++i) note_result(carried_[i], results[1 + i], body);
    const std::set<TensorId> read = tensors_read(body);
    for (Carried& each : carried_) {
      each.is_heaped = each.is_heaped && !read.contains(each.given_items().shapes.id());
      if (each.is_heaped) {
        const Sequence& grown = std::get<Sequence>(each.after);
        extend(turn.heaped, each.passage.tensors(Sequence{grown.dtype, grown.listed}, body));
      }
      if (each.next.empty())
        each.next = each.passage.tensors(each.is_heaped ? each.before : each.after, body);
      extend(turn.carried, each.next);
    }
    return turn;
  }

  static void note_result(Carried& carried, const Datum& result, Emitter& body) {
    const Passage shared = carried.passage.shared_with(Passage::of(result));
    expect_supported(shared.kind == carried.passage.kind,
                     "a tensor that it carries becomes optional");
    expect_supported(shared.kind == Passage::Kind::tensor || shared.rank || !carried.passage.rank,
                     "the items of a sequence change their rank from turn to turn");
    carried.passage = shared;
    carried.after = result;
    carried.is_heaped = carried.has_only_grown();
    if (!carried.is_heaped) carried.next = shared.tensors(result, body);
  }

  std::set<TensorId> tensors_read(Emitter& body) const {
    std::set<TensorId> read;
    for (const Operation& operation : body.graph().operations)
      read.insert(operation.inputs.begin(), operation.inputs.end());
    for (const Carried& each : carried_) {
      for (const Value next : each.next) read.insert(next.id());
    }
    return read;
  }

  void give(std::span<const Value> results) {
    std::span<const Value> heaps =
        results.last(2 * std::ranges::count_if(carried_, &Carried::is_heaped));
    results = results.first(results.size() - heaps.size());
    size_t output = 0;
    for (const Carried& each : carried_) {
      Datum last = each.passage.restore(results);
      if (each.is_heaped) {
        std::optional<PackedItems>& items = std::get<Sequence>(last).packed;
        items = chained({*items, *std::get<Sequence>(each.passage.restore(heaps)).packed});
      }
      op_.give_datum(std::move(last), output++);
    }
    for (const Value stack : results) op_.give_stored(stack, output++);
  }

  Context& op_;
  std::vector<Carried> carried_;
};

void loop(Context& op) { Loop(op).translate(); }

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
    extend(arguments, items);
    const Data results = subgraph_results(op, op.graph("body"), emitter_of(items[0]),
                                          {arguments.begin(), arguments.end()});
    Turn turn = collecting_turn(op, results, states);
    turn.carried = as_tensors(std::span(results).first(states));
    return turn;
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
