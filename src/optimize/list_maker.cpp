#include "optimize/list_maker.h"

namespace plait {

TensorId ListMaker::make(const Lengths& lengths, DType dtype, bool is_scalar) {
  if (are_numbers(lengths)) return constant(lengths, dtype, is_scalar);
  const std::tuple key(lengths, dtype, is_scalar);
  if (const auto made = lists_.find(key); made != lists_.end()) return made->second;
  const TensorId id = build(lengths, dtype, is_scalar);
  builder_.graph().tensors[id].shape = is_scalar ? Shape{} : Shape{std::ssize(lengths)};
  return lists_[key] = id;
}

TensorId ListMaker::build(const Lengths& lengths, DType dtype, bool is_scalar) {
  if (lengths.size() > 1) {
    std::vector<TensorId> items;
    for (const Length& length : lengths) items.push_back(make({length}, dtype));
    return builder_.apply(Concat{}, items);
  }
  Length rest = lengths[0];
  const auto [tensor, axis] = rest.unknowns.back();
  rest.unknowns.pop_back();
  if (rest == Length{1}) {
    const TensorId index = constant({{static_cast<int64_t>(axis)}}, DType::i32, is_scalar);
    return builder_.apply(Gather{}, {shape_of(tensor, dtype), index});
  }
  const TensorId last = make({{1, {{tensor, axis}}}}, dtype, is_scalar);
  return builder_.apply(Binary{Binary::Kind::multiply}, {last, make({rest}, dtype, is_scalar)});
}

TensorId ListMaker::constant(const Lengths& numbers, DType dtype, bool is_scalar) {
  Tensor list{"lengths", dtype, is_scalar ? Shape{} : Shape{std::ssize(numbers)}};
  AlignedBytes bytes(list.bytes());
  for (size_t i = 0; i < numbers.size(); ++i) {
    // Its low bytes, on a little-endian machine.
    copy_bytes(bytes.data() + i * size_of(dtype), &numbers[i].factor, size_of(dtype));
  }
  list.constant = std::move(bytes);
  return builder_.graph().tensors.add(std::move(list));
}

TensorId ListMaker::shape_of(TensorId id, DType dtype) {
  const auto [entry, is_new] = shapes_.try_emplace({id, dtype});
  if (is_new) entry->second = builder_.apply(ShapeOf{}, {id}, {"shape", dtype});
  return entry->second;
}

}  // namespace plait
