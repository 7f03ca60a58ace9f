#include "optimize/list_maker.h"

namespace plait {
namespace {

Shape shape_of_list(const Lengths& lengths, bool is_scalar) {
  return is_scalar ? Shape{} : Shape{std::ssize(lengths)};
}

}  // namespace

Value ListMaker::make(const Lengths& lengths, DType dtype, bool is_scalar) {
  if (are_numbers(lengths)) return numbers(lengths, dtype, is_scalar);
  Value& list = lists_[{lengths, dtype, is_scalar}];
  if (!list) list = build(lengths, dtype, is_scalar);
  builder_.graph().tensors[list.id()].shape = shape_of_list(lengths, is_scalar);
  return list;
}

Value ListMaker::build(const Lengths& lengths, DType dtype, bool is_scalar) {
  if (lengths.size() > 1) {
    Values items;
    for (const Length& length : lengths) items.push_back(make({length}, dtype));
    return joined(items);
  }
  Length rest = lengths[0];
  const Length::Unknown last = rest.unknowns.back();
  rest.unknowns.pop_back();
  if (rest != Length{1}) {
    const Value factor = make({rest}, dtype, is_scalar);
    return make({{1, {last}}}, dtype, is_scalar) * factor;
  }
  const Value measured(builder_, last.first);
  const Value shape = remembered(shapes_[dtype], measured, [&] {
    return emit_like({"shape", dtype}, ShapeOf{}, {measured});
  });
  return gathered(shape, numbers({{static_cast<int64_t>(last.second)}}, DType::i32, is_scalar));
}

Value ListMaker::numbers(const Lengths& lengths, DType dtype, bool is_scalar) {
  return with_type(dtype, [&]<class T>() {
    std::vector<T> items;
    for (const Length& length : lengths) items.push_back(static_cast<T>(length.factor));
    return constant(builder_, dtype, shape_of_list(lengths, is_scalar), items.data());
  });
}

}  // namespace plait
