#include "import/onnx/ops/loops.h"

namespace plait::onnx {
namespace {

// A While carries the counter and the condition, the caller's values, the stacks, and last
// whatever the body captures.
class LoopBuilder {
 public:
  explicit LoopBuilder(Context& op) : op_(op), body_(op.emitter(), op.origin()) {}

  // Returns the value as the body sees it. Its shape may change from turn to turn.
  Value carry(Value initial, Rank rank) {
    const Tensor& tensor = initial.tensor();
    const TensorId id =
        body_.add_tensor({tensor.name, tensor.dtype, tensor.shape}, {rank, rank == size_t{0}});
    slots_.push_back({initial.within(op_.emitter()), id, id, rank});
    return {body_, id};
  }

  void set_next(size_t slot, Value next) {
    const Rank rank = slots_[slot].rank;
    expect_supported(!rank || next.rank().value_or(*rank) == *rank,
                     "'{}' changes its rank from turn to turn", next.tensor().name);
    slots_[slot].next = next.within(body_).id();
  }

  void collect(Value item, Value counter) {
    Shape shape{0};
    for (const int64_t dim : item.tensor().shape)
      shape.push_back(item.shape() != nullptr ? dim : 0);
    const Value empty = constant<char>(op_.emitter(), item.dtype(), shape, nullptr);
    const Value stack = carry(empty, item.rank() ? Rank(shape.size()) : std::nullopt);
    set_next(slots_.size() - 1, emit(Append{}, {stack, item, counter}));
  }

  // The last value of each slot. The one numbered `condition` decides whether there is a turn.
  Values finish(size_t condition) {
    for (const auto& [outer, inner] : body_.captured())
      slots_.push_back({{op_.emitter(), outer}, inner, inner});
    Emitter test(op_.emitter(), op_.origin());
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    std::vector<TensorId> tested;
    Values initial;
    std::vector<DType> types;
    for (const Slot& slot : slots_) {
      inputs.push_back(slot.input);
      outputs.push_back(slot.next);
      initial.push_back(slot.initial);
      types.push_back(slot.initial.dtype());
      tested.push_back(test.add_tensor({slot.initial.tensor().name, types.back()}, {}));
    }
    const While loop{test.finish_subgraph(tested, {tested[condition]}),
                     body_.finish_subgraph(inputs, outputs)};
    Values results = emit_all(loop, initial, types);
    for (size_t i = 0; i < results.size(); ++i)
      op_.emitter().set_rank(results[i].id(), slots_[i].rank);
    return results;
  }

 private:
  struct Slot {
    Value initial;
    TensorId input;
    TensorId next;
    Rank rank;
  };

  Context& op_;
  Emitter body_;
  std::vector<Slot> slots_;
};

// Whether there is a turn with that number.
Value has_turn(Value counter, Value turns, Value goes_on) {
  if (goes_on && goes_on.rank() != size_t{0}) goes_on = reshaped(goes_on, Integers{});
  if (!turns) return goes_on ? goes_on : equal(counter, counter);
  return goes_on ? minimum(less(counter, turns), goes_on) : less(counter, turns);
}

}  // namespace

Values looped(Context& op, Value turns, Value goes_on, const Values& initial, LoopBody body) {
  enum Slot : uint8_t { kCounter, kCondition, kFirstCarried };
  if (turns) turns = reshaped(turns, Integers{});
  const int64_t zero = 0;
  const Value first = constant(op.emitter(), DType::i64, {}, &zero);

  LoopBuilder loop(op);
  const Value counter = loop.carry(first, 0);
  loop.carry(has_turn(first, turns, goes_on), 0);
  Values carried;
  for (const Value value : initial) carried.push_back(loop.carry(value, value.rank()));

  const Turn turn = body(counter, carried);
  const Value next = counter + 1;
  loop.set_next(kCounter, next);
  loop.set_next(kCondition, has_turn(next, turns, turn.goes_on));
  for (size_t i = 0; i < initial.size(); ++i) loop.set_next(kFirstCarried + i, turn.carried[i]);
  for (const Value item : turn.collected) loop.collect(item, counter);

  const Values results = loop.finish(kCondition);
  const auto wanted =
      std::span(results).subspan(kFirstCarried, initial.size() + turn.collected.size());
  return {wanted.begin(), wanted.end()};
}

}  // namespace plait::onnx
