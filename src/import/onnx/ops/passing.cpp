#include "import/onnx/ops/passing.h"

namespace plait::onnx {

Passage Passage::of(const Datum& datum) {
  const auto* sequence = std::get_if<Sequence>(&datum);
  if (sequence == nullptr) return {Kind::tensor, std::get<Value>(datum).rank()};
  return {sequence->is_optional ? Kind::optional : Kind::sequence, sequence->rank()};
}

// An empty sequence tells no rank, so the other's is taken. A run checks it wherever it counts.
Passage Passage::shared_with(const Passage& other) const {
  expect_supported((kind == Kind::sequence) == (other.kind == Kind::sequence),
                   "one of its values may or may not be a sequence");
  const Kind shared = std::max(kind, other.kind);
  if (shared != Kind::tensor && (!rank || !other.rank)) return {shared, rank ? rank : other.rank};
  return {shared, rank == other.rank ? rank : std::nullopt};
}

Values Passage::tensors(const Datum& datum, Emitter& here) const {
  const auto* tensor = std::get_if<Value>(&datum);
  if (kind == Kind::tensor) return {*tensor};
  const PackedItems items = packed_items(
      tensor != nullptr ? Sequence{tensor->dtype(), {*tensor}} : std::get<Sequence>(datum), here);
  return {items.elements, items.shapes};
}

Datum Passage::restore(std::span<const Value>& passed) const {
  const std::span<const Value> own = passed.first(kind == Kind::tensor ? 1 : 2);
  passed = passed.subspan(own.size());
  if (kind == Kind::tensor) return own[0];
  return Sequence{.dtype = own[0].dtype(),
                  .packed = PackedItems{with_rank(own[0], 1), with_rank(own[1], 2), rank},
                  .is_optional = kind == Kind::optional};
}

Values as_tensors(std::span<const Datum> data) {
  Values tensors;
  for (const Datum& datum : data) {
    expect_supported(std::holds_alternative<Value>(datum),
                     "its body gives a sequence where only a tensor can be");
    tensors.push_back(std::get<Value>(datum));
  }
  return tensors;
}

}  // namespace plait::onnx
