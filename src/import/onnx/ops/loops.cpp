#include "import/onnx/ops/loops.h"

namespace plait::onnx {
namespace {

// A loop carries the caller's values, and after them whatever its body captures.
class LoopBuilder {
 public:
  explicit LoopBuilder(Context& op) : op_(op), body_(op.emitter(), op.origin()) {}

  // Returns the value as the body sees it. Its shape may change from turn to turn.
  Value carry(Value initial, Rank rank) {
    const Tensor& tensor = initial.tensor();
    const TensorId id =
        body_.add_tensor({tensor.name, tensor.dtype, tensor.shape}, {rank, rank == size_t{0}});
    carried_.push_back({initial.within(op_.emitter()), id, id, rank});
    return {body_, id};
  }

  Values carry(const Values& initial) {
    Values carried;
    for (const Value value : initial) carried.push_back(carry(value, value.rank()));
    return carried;
  }

  // Returns the item that the body sees in each turn.
  Value scan(Value sequence) {
    const Tensor& tensor = sequence.tensor();
    expect(sequence.rank() != size_t{0}, "cannot scan the scalar '{}'", tensor.name);
    Tensor item{tensor.name, tensor.dtype};
    Knowledge known;
    if (sequence.rank()) {
      item.shape = {tensor.shape.begin() + 1, tensor.shape.end()};
      known = {item.rank(), sequence.shape() != nullptr || item.rank() == 0};
    }
    const TensorId id = body_.add_tensor(std::move(item), known);
    sequences_.push_back({.outer = sequence.within(op_.emitter()), .input = id});
    return {body_, id};
  }

  void set_next(size_t slot, Value next) {
    const Rank rank = carried_[slot].rank;
    expect_supported(!rank || next.rank().value_or(*rank) == *rank,
                     "'{}' changes its rank from turn to turn", next.tensor().name);
    carried_[slot].output = next.within(body_).id();
  }

  // The turn's carried values are those from slot `first` on. This completes the body.
  void end_turn(const Turn& turn, size_t first) {
    for (size_t i = 0; i < turn.carried.size(); ++i) set_next(first + i, turn.carried[i]);
    for (size_t i = 0; i < turn.collected.size(); ++i) {
      collect(turn.collected[i],
              i < turn.collected_shapes.size() ? turn.collected_shapes[i] : Value());
    }
    for (const Value items : turn.heaped) heap_up(items);
    first_wanted_ = first;
    end_wanted_ = carried_.size();
    for (const auto& [outer, inner] : body_.captured())
      carried_.push_back({{op_.emitter(), outer}, inner, inner});
  }

  // These two give the last values that the turn carries, and then the stacks. The slot numbered
  // `condition` decides whether there is a turn.
  Values finish_while(size_t condition) {
    Emitter test(op_.emitter(), op_.origin());
    std::vector<TensorId> tested;
    for (const Slot& slot : carried_)
      tested.push_back(test.add_tensor({slot.outer.tensor().name, slot.outer.dtype()}, {}));
    return emit_loop(While{test.finish_subgraph(tested, {tested[condition]}), finish_body(),
                           count(stacks_), heaps_});
  }
  Values finish_scan() { return emit_loop(Scan{finish_body(), count(sequences_), count(stacks_)}); }

 private:
  // An input of the loop, and what the body has for it. A sequence has no output there, and a stack
  // no input.
  struct Slot {
    Value outer;
    TensorId input = kAbsent;
    TensorId output = kAbsent;
    Rank rank;  // of the loop's output
  };
  using Slots = std::vector<Slot>;

  static uint32_t count(const Slots& slots) { return static_cast<uint32_t>(slots.size()); }

  // In the order of the loop's inputs.
  Slots all_slots() const {
    Slots all = carried_;
    for (const Slots* more : {&sequences_, &stacks_})
      all.insert(all.end(), more->begin(), more->end());
    return all;
  }

  // `shape` is optional.
  void collect(Value item, Value shape) {
    stacks_.push_back({.outer = empty_stack(item, shape).within(op_.emitter()),
                       .output = item.within(body_).id(),
                       .rank = item.rank() ? Rank(*item.rank() + 1) : std::nullopt});
  }

  void heap_up(Value items) {
    const size_t rank = items.known_rank();
    stacks_.push_back(
        {.outer = constant<char>(op_.emitter(), items.dtype(), Shape::filled(rank, 0), nullptr),
         .output = items.within(body_).id(),
         .rank = rank});
    ++heaps_;
  }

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

  GraphId finish_body() {
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
    for (const Slot& slot : all_slots()) {
      if (slot.input != kAbsent) inputs.push_back(slot.input);
      if (slot.output != kAbsent) outputs.push_back(slot.output);
    }
    return body_.finish_subgraph(inputs, outputs);
  }

  Values emit_loop(const Attributes& loop) const {
    Values operands;
    std::vector<DType> types;
    std::vector<Rank> ranks;
    for (const Slot& slot : all_slots()) {
      operands.push_back(slot.outer);
      if (slot.output == kAbsent) continue;
      types.push_back(slot.outer.dtype());
      ranks.push_back(slot.rank);
    }
    const Values results = emit_all(loop, operands, types);
    for (size_t i = 0; i < results.size(); ++i) op_.emitter().set_rank(results[i].id(), ranks[i]);
    Values wanted(results.begin() + first_wanted_, results.begin() + end_wanted_);
    wanted.insert(wanted.end(), results.begin() + carried_.size(), results.end());
    return wanted;
  }

  Context& op_;
  Emitter body_;
  Slots carried_;
  Slots sequences_;
  Slots stacks_;
  uint32_t heaps_ = 0;       // the last of the stacks
  size_t first_wanted_ = 0;  // among the carried values
  size_t end_wanted_ = 0;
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
  const Turn turn = body(counter, loop.carry(initial));
  const Value next = counter + 1;
  loop.set_next(kCounter, next);
  loop.set_next(kCondition, has_turn(next, turns, turn.goes_on));
  loop.end_turn(turn, kFirstCarried);
  return loop.finish_while(kCondition);
}

Values scanned(Context& op, const Values& initial, const Values& sequences, ScanBody body) {
  LoopBuilder loop(op);
  const Values carried = loop.carry(initial);
  Values items;
  for (const Value sequence : sequences) items.push_back(loop.scan(sequence));
  loop.end_turn(body(carried, items), 0);
  return loop.finish_scan();
}

}  // namespace plait::onnx
