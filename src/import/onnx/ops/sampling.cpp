// Resizing, and sampling at the points of a grid.

#include <bit>

#include "import/onnx/ops/products.h"
#include "import/onnx/ops/windows.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// The graph's plain resizes run on every back end. They agree with ONNX where an image grows by
// powers of two, since their ratios are then exact.
std::optional<Attributes> as_plain_resize(const Interpolate& resize) {
  using enum Interpolate::Mapping;
  const bool is_centred = resize.mapping == half_pixel || resize.mapping == half_pixel_or_first;
  if (resize.kind == Interpolation::nearest && resize.mapping == asymmetric &&
      (resize.tie == Interpolate::Tie::floor || resize.tie == Interpolate::Tie::by_scale)) {
    return ResizeNearest{};
  }
  if (resize.kind == Interpolation::linear &&
      (is_centred || resize.mapping == asymmetric || resize.mapping == corners)) {
    return Resize{resize.mapping == corners, is_centred};
  }
  return std::nullopt;
}

std::optional<Integers> doubling_factors(Value target) {
  const Tensor& scales = target.tensor();
  if (!scales.is_constant() || scales.dtype != DType::f32 || scales.elements() != 4)
    return std::nullopt;
  Integers factors;
  for (const float scale : std::span(reinterpret_cast<const float*>(scales.constant.data()), 4)) {
    const auto factor = saturated<uint16_t>(scale);
    if (static_cast<float>(factor) != scale || !std::has_single_bit(factor)) return std::nullopt;
    factors.push_back(factor);
  }
  if (factors[0] != 1 || factors[1] != 1) return std::nullopt;
  return Integers{factors[2], factors[3]};
}

Value resized_image(const Interpolate& resize, Value image, Value target, Value axes, Value region,
                    size_t spatial) {
  const std::optional<Attributes> plain = as_plain_resize(resize);
  const std::optional<Integers> factors = doubling_factors(target);
  if (plain && factors && !axes && spatial == 2 &&
      is_numeric(image.tensor(), kFloat32 | kFloat16 | kAnyQuantized)) {
    return emit(*plain, {image, sliced(shape_of(image), 0, 1, 3) * image.list(*factors)});
  }
  const Value new_places = image.list(spatial == 2 ? Integers{0, 3, 1, 2} : Integers{0, 3, 2});
  return emit(resize, {image, target, axes ? gathered(new_places, axes) : new_places, region});
}

Value resized(const Interpolate& resize, Value x, Value target, Value axes = {},
              Value region = {}) {
  if (resize.blends_neighbours() && is_numeric(x.tensor(), kInteger)) {  // truncated
    return cast(resized(resize, cast(x, DType::f32), target, axes, region), x.dtype());
  }
  const size_t rank =
      x.rank().value_or(!axes && target.shape() != nullptr ? product(*target.shape()) : 0);
  if (rank != 3 && rank != 4) return emit(resize, {x, target, axes, region});
  return channels_first(
      resized_image(resize, channels_last(x, rank - 2), target, axes, region, rank - 2), rank - 2);
}

Interpolation interpolation_of(Context& op) {
  return op.choice<Interpolation>("mode", {"nearest", "linear", "cubic"});
}

// Also Resize in opset 10.
void upsample(Context& op) {
  const bool is_old = op.opset() < 7;
  const Interpolation kind =
      is_old ? op.choice<Interpolation>("mode", {"nearest", "bilinear"}) : interpolation_of(op);
  const std::vector<float> listed =
      is_old ? std::vector<float>{1, 1, op.real("height_scale", 0), op.real("width_scale", 0)}
             : op.reals("scales");
  const Value scales =
      listed.empty() ? op.input(1)
                     : constant(op.emitter(), DType::f32, {std::ssize(listed)}, listed.data());
  op.give(resized({kind, Interpolate::Mapping::asymmetric, Interpolate::Tie::by_scale}, op.input(),
                  scales));
}

void resize(Context& op) {
  if (op.opset() < 11) return upsample(op);
  const Interpolate resize{
      interpolation_of(op),
      op.choice<Interpolate::Mapping>(
          "coordinate_transformation_mode",
          {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
           "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
      op.choice<Interpolate::Tie>("nearest_mode",
                                  {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      op.choice<Interpolate::Fit>("keep_aspect_ratio_policy",
                                  {"stretch", "not_larger", "not_smaller"}),
      op.flag("antialias"),
      op.flag("exclude_outside"),
      op.real("cubic_coeff_a", Interpolate{}.cubic_slope),
      op.real("extrapolation_value", 0)};
  const Value region = op.optional_input(1);
  const Value scales = op.optional_input(2);
  const Value sizes = op.optional_input(3);
  const Integers axes = op.integers("axes");
  op.give(
      resized(resize, op.input(), sizes.is_empty() ? scales : sizes,
              axes.empty() ? Value() : op.input().list(axes),
              resize.mapping == Interpolate::Mapping::region ? cast(region, DType::f32) : Value()));
}

void grid_sample(Context& op) {
  const Interpolation kind =
      op.opset() < 20 ? op.choice("mode", {"nearest", "bilinear", "bicubic"}, Interpolation::linear)
                      : op.choice("mode", {"nearest", "linear", "cubic"}, Interpolation::linear);
  const auto beyond =
      op.choice<GridSample::Beyond>("padding_mode", {"zeros", "border", "reflection"});
  op.give(emit(GridSample{kind, beyond, op.flag("align_corners")}, op.inputs()));
}

// The grid of GridSample that an affine map gives. Input 1 is the shape of the sampled result.
void affine_grid(Context& op) {
  const Value maps = op.input(0);
  const Value shape = op.input(1);
  expect_supported(shape.shape() != nullptr, "needs to know how many axes its grid has");
  const int64_t rank = product(*shape.shape());
  expect(rank == 4 || rank == 5, "its size has {} lengths; expected 4 or 5", rank);
  const Value points = joined({sliced(shape, 0, 2), shape.list({1})});
  const bool aligns_corners = op.flag("align_corners");
  Values coordinates;
  for (int64_t axis = rank - 1; axis >= 2; --axis) {
    const Value length = gathered(shape, shape.index(axis));
    const Value span = aligns_corners ? maximum(length + -1, length.like(1)) : length;
    const Value line = cast(counting(length) * 2 + (aligns_corners ? 0 : 1), maps.dtype()) /
                           cast(span, maps.dtype()) +
                       -1;
    Integers lying(rank - axis + 1, 1);
    lying[0] = -1;
    coordinates.push_back(filled(points, reshaped(line, lying)));
  }
  coordinates.push_back(filled(points, maps.like(1)));
  const Value mapped =
      matrix_product(reshaped(joined(coordinates, -1), Integers{1, -1, rank - 1}), maps, true);
  op.give(reshaped(mapped,
                   joined({sliced(shape, 0, 0, 1), sliced(shape, 0, 2), shape.list({rank - 2})})));
}

void roi_align(Context& op) {
  const bool is_centred = op.choice("coordinate_transformation_mode",
                                    {"output_half_pixel", "half_pixel"}, op.opset() >= 16);
  const AlignRegions align{op.choice<AlignRegions::Kind>("mode", {"avg", "max"}),
                           narrow(op.integer("output_height", 1)),
                           narrow(op.integer("output_width", 1)),
                           narrow(op.integer("sampling_ratio", 0)),
                           op.real("spatial_scale", 1),
                           is_centred};
  op.give(channels_first(emit(align, {channels_last(op.input(), 2), op.input(1), op.input(2)}), 2));
}

constexpr Translator kSampling[] = {
    {"AffineGrid", affine_grid}, {"GridSample", grid_sample}, {"Resize", resize},
    {"RoiAlign", roi_align},     {"Upsample", upsample},
};

}  // namespace

Translators sampling_translators() { return kSampling; }

}  // namespace plait::onnx
