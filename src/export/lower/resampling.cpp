// Interpolate: one of TFLite's resizes where that reads the same places, and otherwise gathers.
#include "export/lower/rules.h"

namespace plait::writer {
namespace {

using Axis = Interpolate::Axis;

// The first of the forms of `Op` that `agrees` with the interpolation at every row and column.
template <class Op>
Values as_resize(const Site& site, const Interpolate::Axes& axes,
                 FunctionRef<bool(const Op&, const Axis&, int64_t)> agrees) {
  if (axes.size() != 4 || !axes[0].is_unchanged() || !axes[3].is_unchanged()) return {};
  for (const Op form : {Op{}, Op{.align_corners = true}, Op{.half_pixel_centers = true}}) {
    bool is_equal = true;
    for (const Axis& axis : {axes[1], axes[2]}) {
      for (int64_t at = 0; at < axis.output; ++at) is_equal &= agrees(form, axis, at);
    }
    if (is_equal)
      return site.again(form, {site.value(), site.value().list({axes[1].output, axes[2].output})});
  }
  return {};
}

const Interpolate* without_region(const Site& site) {
  const auto* op = site.as<Interpolate>();
  return op != nullptr && op->mapping != Interpolate::Mapping::region ? op : nullptr;
}

}  // namespace

Values lower_nearest(const Site& site) {
  const Interpolate* op = without_region(site);
  if (op == nullptr || op->kind != Interpolation::nearest) return {};
  const auto source = [&](const Axis& axis, int64_t at) {
    return axis.is_unchanged() ? at : op->nearest(axis, op->source(axis, at));
  };
  const Interpolate::Axes axes = op->axes(site);
  Values resized = as_resize<ResizeNearest>(
      site, axes, [&](const ResizeNearest& form, const Axis& axis, int64_t at) {
        return form.source(at, axis.input, axis.output) == source(axis, at);
      });
  if (!resized.empty()) return resized;
  Value x = site.value();
  for (size_t i = 0; i < axes.size(); ++i) {
    x = picked(x, i, axes[i].output, [&](int64_t at) { return source(axes[i], at); });
  }
  return {x};
}

Values lower_blends(const Site& site) {
  const Interpolate* op = without_region(site);
  if (op == nullptr) return {};
  expect_supported(op->blends_neighbours(), "TFLite has no cubic or antialiased resize");
  const auto sample = [&](const Axis& axis, int64_t at) {
    return axis.is_unchanged() ? Resize::Sample::only(at)
                               : Resize::Sample::at(op->source(axis, at), axis.input);
  };
  const auto place = [](Resize::Sample each) {
    return each.low + (each.high - each.low) * double{each.weight};
  };
  const Interpolate::Axes axes = op->axes(site);
  Values resized =
      as_resize<Resize>(site, axes, [&](const Resize& form, const Axis& axis, int64_t at) {
        const double rounding = 0x1p-22 * static_cast<double>(axis.input);
        return std::abs(place(form.sample(at, axis.input, axis.output)) -
                        place(sample(axis, at))) <= rounding;
      });
  if (!resized.empty()) return resized;
  Value x = site.value();
  for (size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    if (axis.is_unchanged()) continue;
    const Value low = picked(x, i, axis.output, [&](int64_t at) { return sample(axis, at).low; });
    const Value high = picked(x, i, axis.output, [&](int64_t at) { return sample(axis, at).high; });
    Shape along = Shape::filled(axes.size(), 1);
    along[i] = axis.output;
    x = low + (high - low) * tabulated<float>(site.builder, along, [&](const Coordinates& at) {
                return sample(axis, at[i]).weight;
              });
  }
  return {x};
}

}  // namespace plait::writer
