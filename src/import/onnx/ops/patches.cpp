// Operators that work on an image's patches as the columns of a matrix: one adds them back into an
// image, and one moves their taps before it convolves.

#include "import/onnx/ops/products.h"
#include "import/onnx/ops/windows.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// The index along that axis of each element of a grid, in row-major order.
Value indices_along(Value lengths, int64_t axis) {
  const Value later = reduced(Reduce::Kind::product, sliced(lengths, 0, axis + 1), {0});
  const Value elements = counting(reduced(Reduce::Kind::product, lengths, {0}));
  return binary(Binary::Kind::floor_modulo, elements / later,
                gathered(lengths, lengths.index(axis)));
}

// The places of a window on an image. Lists have a length for each spatial axis.
class Patches {
 public:
  Patches(Context& op, size_t spatial, Value image_lengths, Value window_lengths)
      : window_(read_window(op, spatial)),
        axes_(std::span(window_.axes).last(spatial)),
        taps_(window_lengths) {
    expect(!window_.same, "has an auto_pad");
    Values places;
    for (int64_t i = 0; i < std::ssize(axes_); ++i) {
      const WindowAxis& axis = axes_[i];
      const auto length = [&](Value lengths) { return gathered(lengths, lengths.list({i})); };
      const Value padded = length(image_lengths) + (double{1} * axis.pad_before + axis.pad_after);
      const Value slack = padded - ((length(taps_) + -1) * axis.dilation + 1);
      places.push_back(binary(Binary::Kind::floor_divide, slack, slack.like(axis.stride)) + 1);
    }
    places_ = joined(places);
  }
  Patches(const Patches&) = delete;

  Value places() const { return places_; }
  Value tap_count() const { return reduced(Reduce::Kind::product, taps_, {0}); }
  Value place_count() const { return reduced(Reduce::Kind::product, places_, {0}); }

  // [taps, places]: where each tap lies along that axis of the image, which may be outside it.
  Value positions(int64_t i) const {
    const WindowAxis& axis = axes_[i];
    return unsqueezed(indices_along(taps_, i) * axis.dilation, {1}) +
           (indices_along(places_, i) * axis.stride + -axis.pad_before);
  }

 private:
  VolumeWindow window_;
  std::span<const WindowAxis> axes_;
  Value taps_;
  Value places_;
};

// The row-major number of the pixel under each tap, or -1 in the padding.
Value pixels_under(const Patches& patches, Value lengths, int64_t spatial) {
  Value pixels = lengths.index(0);
  Value is_inside = equal(pixels, pixels);
  for (int64_t axis = 0; axis < spatial; ++axis) {
    const Value length = gathered(lengths, lengths.index(axis));
    const Value positions = patches.positions(axis);
    pixels = pixels * length + positions;
    is_inside =
        minimum(is_inside, minimum(less_equal(length.like(0), positions), less(positions, length)));
  }
  return where(is_inside, pixels, pixels.like(-1));
}

void columns_to_image(Context& op) {
  const Value columns = op.input(0);
  const Value lengths = op.input(1);
  expect_supported(lengths.shape() != nullptr, "needs to know how many axes its image has");
  const int64_t spatial = product(*lengths.shape());
  expect_supported(spatial >= 1 && spatial <= 3, "its image has {} axes; expected 1 to 3", spatial);
  const Patches patches(op, spatial, lengths, op.input(2));
  const Value planes = joined({length_of(columns, 0), length_of(columns, 1) / patches.tap_count()});
  const Value apart =
      reshaped(columns, joined({planes, patches.tap_count(), patches.place_count()}));
  const Value sums = emit(SegmentReduce{},
                          {transposed(apart, {2, 3, 0, 1}), pixels_under(patches, lengths, spatial),
                           reduced(Reduce::Kind::product, lengths, {0})});
  op.give(with_rank(reshaped(transposed(sums, {1, 2, 0}), joined({planes, lengths})), spatial + 2));
}

// GridSample's points, [images, taps, places, coordinates], for offsets in pixels that are [images,
// taps, axes, places].
Value moved_taps(const Patches& patches, Value offsets, Value lengths, int64_t spatial) {
  Values coordinates;
  for (int64_t axis = spatial - 1; axis >= 0; --axis) {
    const Value centres = cast(patches.positions(axis) * 2 + 1, offsets.dtype());
    const Value length = cast(gathered(lengths, lengths.index(axis)), offsets.dtype());
    const Value moved = centres - length + gathered(offsets, offsets.index(axis), 2) * 2;
    coordinates.push_back(unsqueezed(moved / length, {-1}));
  }
  return joined(coordinates, -1);
}

// [batch * offset groups, channels of one, taps, places]. Each offset group is an image of its own.
Value deformed_columns(Context& op, const Patches& patches, int64_t spatial) {
  enum Input : uint8_t { kX, kOffsets = 2, kMask = 4 };
  const Value x = op.input(kX);
  const int32_t groups = narrow(op.integer("offset_group", 1));
  expect(groups > 0, "has {} offset groups", groups);
  const Value images = length_of(x, 0) * groups;
  const auto in_shape = [&](Value value, const Values& lengths, size_t rank) {
    return with_rank(reshaped(value, joined({images, joined(lengths)})), rank);
  };
  const Value lengths = sliced(shape_of(x), 0, 2);
  const Value taps = patches.tap_count();
  const Value places = patches.place_count();
  const Value offsets = in_shape(op.input(kOffsets), {taps, x.list({spatial}), places}, 4);
  const Integers added = spatial == 3 ? Integers{1} : Integers{};  // a grid has its image's rank
  const Value points = unsqueezed(moved_taps(patches, offsets, lengths, spatial), added);
  const Value samples =
      emit(GridSample{}, {in_shape(x, {length_of(x, 1) / groups, lengths}, spatial + 2), points});
  const Value columns = spatial == 3 ? squeezed(samples, {2}) : samples;
  const Value mask = op.optional_input(kMask);
  return mask ? columns * in_shape(mask, {x.list({1}), taps, places}, 4) : columns;
}

void deformable_convolution(Context& op) {
  const Value x = op.input(0);
  const Value filter = op.input(1);
  const size_t spatial = spatial_axes(op, {filter, x});
  expect_supported(spatial > 1, "works on 3 dimensions; expected 4 or 5");
  const int32_t groups = narrow(op.integer("group", 1));
  expect(groups > 0, "has {} groups", groups);
  const Patches patches(op, spatial, sliced(shape_of(x), 0, 2), sliced(shape_of(filter), 0, 2));
  const Value batch = length_of(x, 0);
  const Value depth = length_of(filter, 1) * patches.tap_count();
  const Value columns = reshaped(deformed_columns(op, patches, narrow(spatial)),
                                 joined({batch, x.list({groups}), depth, patches.place_count()}));
  Value y = emit(BatchMatMul{}, {reshaped(filter, joined({x.list({groups, -1}), depth})), columns});
  if (const Value bias = op.optional_input(3)) y = y + reshaped(bias, Integers{groups, -1, 1});
  op.give(
      with_rank(reshaped(y, joined({batch, length_of(filter, 0), patches.places()})), spatial + 2));
}

constexpr Translator kPatches[] = {
    {"Col2Im", columns_to_image},
    {"DeformConv", deformable_convolution},
};

}  // namespace

Translators patch_translators() { return kPatches; }

}  // namespace plait::onnx
