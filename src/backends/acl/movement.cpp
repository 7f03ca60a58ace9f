// The recipes for operations that move elements without computing on them.

#include "backends/acl/recipes.h"

namespace plait::acl {
namespace {

// Copies a matrix into the sub-tensor of a wider one that starts `offset` bytes into each row,
// unless the Plan has had it computed right there.
class CopyIntoColumns final : public arm::IFunction {
 public:
  CopyIntoColumns(DeviceTensor& from, DeviceTensor& to, size_t offset)
      : from_(from), to_(to), offset_(offset) {}

  void run() override {
    if (is_in_place()) return;
    Rows columns = Rows::of(*to_.info());
    columns.offset += offset_;
    copy_rows(from_, Rows::of(*from_.info()), to_, columns);
  }

 private:
  bool is_in_place() const {
    if (from_.planned() == nullptr) return false;
    const Buffer& from = *from_.planned();
    const Buffer& to = *to_.planned();
    return kOnOpencl ? from.offset == to.offset + offset_ : from.host == to.host + offset_;
  }

  DeviceTensor& from_;
  DeviceTensor& to_;
  size_t offset_;
};

void copy_into(const View& from, const View& to, size_t offset, Recipe& recipe) {
  const auto configure = [offset](Call::Tensors tensors, Workspace& /*workspace*/) {
    return std::make_unique<CopyIntoColumns>(*tensors[0], *tensors[1], offset);
  };
  recipe.add("copy", {{from, to}, configure});
}

View as_rows(const View& view, int64_t rows) {
  return view.reshaped({rows, view.elements() / rows});
}

// Offers the parts' producers their sub-tensors of the output, and copies those that decline.
void join_in_place(std::span<const size_t> parts, int64_t rows, const View& whole, Recipe& recipe) {
  const Node& node = recipe.node;
  const size_t pitch = rows == 1 ? 0 : node.output().bytes() / rows;
  std::vector<Piece> pieces;
  size_t offset = 0;
  for (const size_t i : parts) {
    copy_into(as_rows(recipe.input(i), rows), whole, offset, recipe);
    pieces.push_back({node.input_id(i), offset, pitch});
    offset += node.input(i).bytes() / rows;
  }
  const auto can_start_tensor = [](const Piece& piece) {
    return piece.offset % device_alignment() == 0;
  };
  if (std::ranges::all_of(pieces, can_start_tensor)) recipe.info.pieces = std::move(pieces);
}

// Unlike the other functions, this one takes its inputs as a list.
void call_concatenate(const std::vector<View>& operands, Recipe& recipe) {
  using Concatenate = ACL_FUNCTION(ConcatenateLayer);
  std::vector<const arm::ITensorInfo*> infos;
  for (size_t i = 0; i + 1 < operands.size(); ++i) infos.push_back(&operands[i].info);
  expect_valid("concatenate", Concatenate::validate(infos, &operands.back().info, 0));
  const auto configure = [](Call::Tensors tensors, Workspace& /*workspace*/) {
    std::vector<const TensorInterface*> inputs(tensors.begin(), tensors.end() - 1);
    auto function = std::make_unique<Concatenate>();
    function->configure(inputs, tensors.back(), 0);
    return function;
  };
  recipe.add("concatenate", {operands, configure});
}

}  // namespace

Refusal refuse(const Pad& /*op*/, const Node& node) {
  if (node.has_input(2) && !node.input(2).is_constant()) return "needs a constant value to add";
  return unless_float32_or_int8(node);
}

void write(const Reshape& /*op*/, Recipe& recipe) {
  const View x = recipe.plain_input();
  recipe.write_plain_output(
      [&](const View& y) { copy_into(as_rows(x, 1), as_rows(y, 1), 0, recipe); });
  if (recipe.calls.size() == 1) recipe.info.pieces = {{recipe.node.input_id()}};
}

void write(const Concat& op, Recipe& recipe) {
  const Node& node = recipe.node;
  const Tensor& y = node.output();
  const Layout layout = recipe.settings.layout;
  size_t axis = resolve_axis(op.axis, y.rank());
  if (layout == Layout::nchw && y.rank() == 4) axis = std::array{0, 2, 3, 1}[axis];

  // Whatever the axis, it sets matrices side by side.
  std::vector<size_t> parts;
  for (size_t i = 0; i < node.input_count(); ++i) {
    if (node.input(i).elements() > 0) parts.push_back(i);
  }
  const int64_t rows = parts.size() == 1 ? 1 : product(stored_shape(y.shape, layout), 0, axis);
  const View whole = as_rows(recipe.output(), rows);
  const bool joins_channels = layout == Layout::nhwc && axis + 1 == y.rank();
  if (rows == 1 || (joins_channels && !kOnOpencl)) return join_in_place(parts, rows, whole, recipe);

  std::vector<View> operands;
  operands.reserve(parts.size() + 1);
  for (const size_t i : parts) operands.push_back(as_rows(recipe.input(i), rows));
  operands.push_back(whole);
  call_concatenate(operands, recipe);
}

void write(const Pad& /*op*/, Recipe& recipe) {
  const Node& node = recipe.node;
  const Tensor& y = node.output();
  expect_supported(y.rank() <= 4, "it has more than four dimensions");
  Shape axes;
  while (axes.size() < y.rank()) axes.push_back(std::ssize(axes));
  arm::PaddingList amounts;
  for (const int64_t axis : stored_shape(axes, recipe.settings.layout)) {
    amounts.emplace(amounts.begin(), Pad::before(node, axis), Pad::after(node, axis));
  }
  const float stored = node.has_input(2)
                           ? element_as<float>(y.dtype, node.input(2).constant.data(), 0)
                           : static_cast<float>(y.zero_point());
  const arm::PixelValue value =
      y.is_quantized() ? arm::PixelValue(static_cast<int8_t>(stored)) : arm::PixelValue(stored);
  recipe.call<ACL_FUNCTION(PadLayer)>("pad", std::array{recipe.input(), recipe.output()}, amounts,
                                      value);
}

}  // namespace plait::acl
