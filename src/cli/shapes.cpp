#include "shapes.h"

#include "base/text.h"
#include "input/elements.h"
#include "text.h"

namespace plait::cli {

ShapeArgument parse_shape_argument(std::string_view text) {
  const size_t start = text.rfind('=') + 1;  // 0 without a name
  ShapeArgument argument{std::string(text.substr(0, start > 0 ? start - 1 : 0))};
  const std::vector<std::string_view> lengths = split(text.substr(start), "x,[]()");
  for (const std::string_view each : lengths) {
    const int64_t length = parse_integer(each).value_or(-1);
    if (length < 0 || lengths.size() > kMaxRank) {
      fail(ErrorCode::invalid_argument,
           "expected up to {} whole numbers, such as 1x3x224x224; got '{}'", kMaxRank, text);
    }
    argument.shape.push_back(length);
  }
  return argument;
}

void note_placeholder(const Tensor& input) {
  bool is_guess = input.rank() == 0 ? input.open_shape : input.rank() == 1 && is_open(input, 0);
  for (size_t axis = 1; axis < input.rank(); ++axis) is_guess |= is_open(input, axis);
  if (!is_guess) return;
  print_note(
      format("note: the model leaves '{}' open, as [{}], so this is for {}; choose a real "
             "size with --shape",
             input.name, join(dimensions_of(input)), input.shape));
}

}  // namespace plait::cli
