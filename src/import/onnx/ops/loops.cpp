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

  // `shape` is optional.
  void collect(Value item, Value shape, Value counter) {
    const Value stack =
        carry(empty_stack(item, shape), item.rank() ? Rank(*item.rank() + 1) : std::nullopt);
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

  // A length that nothing tells is 0.
  Value empty_stack(Value item, Value shape) const {
    const auto empty = [&](const Shape& lengths) {
      return constant<char>(op_.emitter(), item.dtype(), lengths, nullptr);
    };
    if (shape && item.shape() == nullptr) {
      return reshaped(empty({0}), joined({shape.list({0}), shape}));
    }
    Shape lengths{0};
    for (const int64_t length : item.tensor().shape) {
      lengths.push_back(item.shape() != nullptr ? length : 0);
    }
    return empty(lengths);
  }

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
  for (size_t i = 0; i < turn.collected.size(); ++i) {
    const bool has_shape = i < turn.collected_shapes.size();
    loop.collect(turn.collected[i], has_shape ? turn.collected_shapes[i] : Value(), counter);
  }

  const Values results = loop.finish(kCondition);
  const auto wanted =
      std::span(results).subspan(kFirstCarried, initial.size() + turn.collected.size());
  return {wanted.begin(), wanted.end()};
}

}  // namespace plait::onnx
