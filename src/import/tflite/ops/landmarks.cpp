// The custom operators with which MediaPipe's face model looks closer at the eyes and the lips:
// find a region from landmarks, crop it, and bring the landmarks found in the crop back.
//
// A matrix is 4x4 and maps a crop's (x, y, z, 1) to the image's. Only x and y ever change.

#include "import/flexbuffer.h"
#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

Value reals_beside(Value x, const Shape& shape, std::initializer_list<float> numbers) {
  return constant(x.builder(), DType::f32, shape, numbers.begin());
}

int32_t positive_option(const flat::FlexMap& options, std::string_view key) {
  return options.integer(key, 1, INT32_MAX);
}

float scale_option(const flat::FlexMap& options, std::string_view key) {
  const auto scale = static_cast<float>(options.number(key).value_or(0));
  expect(scale > 0, "its option {} is {}; expected more than 0", key, scale);
  return scale;
}

// x and y end in an axis of length 1, and the result in one of length 2.
Value mapped_by(Value matrix, Value x, Value y) {
  const Value rows = sliced(reshaped(matrix, {4, 4}), 0, 0, 2);
  const auto column = [&](int64_t i) { return gathered(rows, rows.index(i), 1); };
  return x * column(0) + y * column(1) + column(3);
}

// The 2x2 rotation that turns the crop's target direction into that from one landmark to another.
Value rotation_of(const flat::FlexMap& options, Value points) {
  const auto point = [&](std::string_view key) {
    return gathered(points, points.index(options.integer(key, 0, INT32_MAX)));
  };
  const Values way = equal_parts(point("right_rotation_idx") - point("left_rotation_idx"), 0, 2);
  const Value angle = binary(Binary::Kind::atan2, way[1], way[0]) +
                      -options.number("target_rotation_radians").value_or(0);
  return unary(Unary::Kind::cos, angle) * reals_beside(points, {2, 2}, {1, 0, 0, 1}) +
         unary(Unary::Kind::sin, angle) * reals_beside(points, {2, 2}, {0, -1, 1, 0});
}

// One list of 3-D points, as the rows of a matrix or as one row. Any axis before those is 1.
bool is_list_of_points(const Shape& shape) {
  if (shape.empty()) return false;
  const size_t own_axes = shape.back() == 3 && shape.size() > 1 ? 2 : 1;
  return shape.back() % 3 == 0 && product(shape, 0, shape.size() - own_axes) == 1;
}

// The crop is the box around some landmarks, in that rotation, and enlarged about its centre.
void landmarks_to_matrix(Context& op) {
  op.expect_float_inputs(1);
  const flat::FlexMap options(op.custom_options());
  op.charge(op.custom_options().size() * sizeof(int64_t));
  const Integers subset = options.integers("subset_idxs");
  expect(!subset.empty() && std::ranges::min(subset) >= 0,
         "its option subset_idxs is empty, or has a negative index");
  expect_supported(is_list_of_points(op.input().shape),
                   "its landmarks are {}; expected [1, n, 3] or [1, 1, 3n]", op.input().shape);
  const Value points = sliced(reshaped(op.value(), {-1, 3}), 1, 0, 2);
  const auto pair = [&](float x, float y) { return reals_beside(points, {2}, {x, y}); };
  const Value rotation = rotation_of(options, points);
  const Value upright = emit(BatchMatMul{}, {gathered(points, points.list(subset)), rotation});
  const Value low = reduced(Reduce::Kind::min, upright, {0});
  const Value high = reduced(Reduce::Kind::max, upright, {0});
  const Value size =
      (high - low) * pair(scale_option(options, "scale_x"), scale_option(options, "scale_y"));
  const Value pixel = size / pair(static_cast<float>(positive_option(options, "output_width")),
                                  static_cast<float>(positive_option(options, "output_height")));
  const Value corner = reduced(Reduce::Kind::sum, rotation * ((low + high - size) * 0.5), {1});
  const Value top = joined({rotation * pixel, reals_beside(points, {2, 1}, {0, 0}), corner}, 1);
  const Value matrix = joined({top, reals_beside(points, {2, 4}, {0, 0, 1, 0, 0, 0, 0, 1})});
  emit_into(op.result(), Reshape{}, {matrix, points.list({1, 4, 4})});
}

// The matrix maps the centres of pixels. One that lands beyond the image's outer centres is zero.
void crop_by_matrix(Context& op) {
  op.expect_float_inputs(2);
  const flat::FlexMap options(op.custom_options());
  const Value image = op.value(0);
  const auto centres = [&](std::string_view key, const Integers& shape) {
    const Value steps = counting(image.index(positive_option(options, key)));
    return reshaped(cast(steps, DType::f32) + 0.5, shape);
  };
  const Value at = mapped_by(op.value(1), centres("output_width", {1, 1, -1, 1}),
                             centres("output_height", {1, -1, 1, 1}));
  const Value size = cast(gathered(shape_of(image), image.list({2, 1})), DType::f32);
  const Value margin = reduced(Reduce::Kind::min, minimum(at, size - at), {-1});
  const Value crop = emit(GridSample{.beyond = GridSample::Beyond::edge},
                          {transposed(image, {0, 3, 1, 2}), at * 2 / size + -1});
  emit_into(op.result(), Select{},
            {less(margin, margin.like(0.5)), crop.like(0), transposed(crop, {0, 2, 3, 1})});
}

void transform_landmarks(Context& op) {
  op.expect_float_inputs(2);
  const Value points = op.value(0);
  const Value moved = mapped_by(op.value(1), sliced(points, 2, 0, 1), sliced(points, 2, 1, 2));
  emit_into(op.result(), Concat{2}, {moved, sliced(points, 2, 2)});
}

// Their first versions have other operands and options.
constexpr Translator kLandmarkTranslators[] = {
    {"Landmarks2TransformMatrix", landmarks_to_matrix, 2},
    {"TransformLandmarks", transform_landmarks, 2},
    {"TransformTensorBilinear", crop_by_matrix, 2},
};

}  // namespace

Translators landmark_translators() { return kLandmarkTranslators; }

}  // namespace plait::tflite
