// Conv and ConvTranspose, over one to three spatial axes.

#include "import/onnx/ops/activations.h"
#include "import/onnx/ops/windows.h"
#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// Each group of a volume is an operation of its own.
constexpr int64_t kMaxVolumeGroups = 1024;

struct Convolution {
  explicit Convolution(Context& op)
      : x(op.input(0)),
        filter(op.input(1)),
        bias(op.optional_input(2)),
        spatial(spatial_axes(op, {filter, x})),
        window(read_window(op, spatial)),
        groups(op.integer("group", 1)) {
    expect(groups > 0, "has {} groups", groups);
    if (spatial == 1) filter = unsqueezed(filter, {2});
  }

  Value x;
  Value filter;  // of two spatial axes at least
  Value bias;
  size_t spatial;
  VolumeWindow window;
  int64_t groups;
};

Value convolved_volume(const Convolution& conv, Value volume) {
  expect_supported(conv.groups <= kMaxVolumeGroups,
                   "has {} groups in three dimensions; at most {} fit", conv.groups,
                   kMaxVolumeGroups);
  const Values inputs = equal_parts(volume, -1, conv.groups);
  const Values filters = equal_parts(transposed(conv.filter, {2, 3, 4, 1, 0}), -1, conv.groups);
  const Values biases = conv.bias ? equal_parts(conv.bias, 0, conv.groups) : Values(conv.groups);
  Values outputs;
  for (int64_t i = 0; i < conv.groups; ++i)
    outputs.push_back(emit(Conv3D{conv.window}, {inputs[i], filters[i], biases[i]}));
  return joined(outputs, -1);
}

// The image and the result have their channels last.
Value convolved(const Convolution& conv, Value image) {
  if (conv.spatial == 3) return convolved_volume(conv, image);
  const Conv plane{planar(conv.window), Conv::Filter::oihw};
  if (conv.bias && image.dtype() == DType::f64)
    return emit(plane, {image, conv.filter}) + conv.bias;
  return emit(plane, {image, conv.filter, conv.bias});
}

Value convolution_of(Context& op) {
  const Convolution conv(op);
  const Shape* x = conv.x.shape();
  const Shape* filter = conv.filter.shape();
  if (x != nullptr && filter != nullptr && x->size() > 1 && filter->size() > 1) {
    expect((*x)[1] == checked_multiply((*filter)[1], conv.groups),
           "the filter {} does not fit the input {} in {} groups", *filter, *x, conv.groups);
  }
  return channels_first(convolved(conv, channels_last(conv.x, conv.spatial)), conv.spatial);
}

void convolution(Context& op) { op.give(convolution_of(op)); }

// With a residual and an activation.
void fused_convolution(Context& op) {
  Value y = convolution_of(op);
  if (const Value residual = op.optional_input(3)) y = y + residual;
  const std::string_view name = op.text("activation");
  const std::vector<float> parameters = op.reals("activation_params");
  if (name.empty()) return op.give(y);
  if (name == "Clip" && parameters.size() == 2)
    return op.give(clamped(y, {parameters[0], parameters[1]}));
  NamedActivation activation = NamedActivation::find(name);
  if (!parameters.empty()) activation.alpha = parameters[0];
  if (parameters.size() > 1) activation.beta = parameters[1];
  op.give(activation(y));
}

class TransposedConvolution {
 public:
  explicit TransposedConvolution(Context& op)
      : conv_(op),
        first_axis_(conv_.spatial == 3 ? 0 : 1),
        extra_(per_axis(op, "output_padding", conv_.spatial, 0)),
        wanted_(op.integers("output_shape")) {
    const Shape* filter = conv_.filter.shape();
    expect_supported(filter != nullptr, "needs a filter whose shape is fixed");
    expect(filter->size() == 5 - first_axis_, "the filter is {}, which does not fit its attributes",
           *filter);
    filter_ = *filter;
    if (wanted_.size() == conv_.spatial + 2) wanted_.erase(wanted_.begin(), wanted_.begin() + 2);
    expect(wanted_.empty() || wanted_.size() == conv_.spatial, "its output_shape has {} lengths",
           wanted_.size());
    for (size_t axis = first_axis_; axis < 3; ++axis) settle_padding(axis);
  }

  Value result() const {
    const Value image = channels_last(conv_.x, conv_.spatial);
    return channels_first(is_plain() ? spread(image) : cropped(fully_convolved(image)),
                          conv_.spatial);
  }

 private:
  int64_t extent(size_t axis) const {
    return (filter_[2 + axis - first_axis_] - 1) * conv_.window.axes[axis].dilation + 1;
  }
  // The operator's odd unit of padding goes last only under SAME_UPPER.
  bool cuts_early() const { return !conv_.window.same || conv_.window.pads_early; }

  // Afterwards the pads say how much to cut from the span of all windows. The latter may be
  // negative.
  void settle_padding(size_t i) {
    WindowAxis& axis = conv_.window.axes[i];
    expect(extra_[i] >= 0, "its output_padding is negative");
    if (conv_.window.same) {
      const int64_t total = extent(i) + extra_[i] - axis.stride;
      axis.pad_before = narrow(std::max<int64_t>(total + int{cuts_early()}, 0) / 2);
      axis.pad_after = narrow(total - axis.pad_before);
    }
    axis.pad_after = narrow(int64_t{axis.pad_after} - extra_[i]);
  }

  bool is_plain() const {
    const auto suits = [](const WindowAxis& axis) {
      return axis.dilation == 1 && axis.pad_after >= 0;
    };
    return conv_.spatial < 3 && conv_.groups == 1 && wanted_.empty() &&
           conv_.x.dtype() != DType::f64 && std::ranges::all_of(conv_.window.axes, suits);
  }

  Value spread(Value image) const {
    const Window window{conv_.window.axes[1], conv_.window.axes[2]};
    return emit(TransposeConv{window}, {image, transposed(conv_.filter, {1, 2, 3, 0}), conv_.bias});
  }

  // How far `fully_convolved` goes beyond the last window.
  int64_t slack(size_t axis) const {
    return int64_t{conv_.window.axes[axis].stride} + extra_[axis];
  }

  // From [inputs, outputs of a group, taps...] to an ordinary filter, with its taps reversed.
  Value turned_filter() const {
    expect(filter_[0] % conv_.groups == 0, "the filter {} does not form {} groups", filter_,
           conv_.groups);
    const int64_t inputs = filter_[0] / conv_.groups;
    const Value grouped = reshaped(conv_.filter, Integers{conv_.groups, inputs, filter_[1], -1});
    const Value turned = reversed(transposed(grouped, {0, 2, 1, 3}), 3);
    Integers shape(filter_.begin(), filter_.end());
    shape[0] = -1;
    shape[1] = inputs;
    return reshaped(turned, shape);
  }

  // Any transposed convolution is an ordinary one, of an image whose pixels are moved apart.
  Value fully_convolved(Value image) const {
    Convolution full = conv_;
    full.filter = turned_filter();
    full.window = {};
    Integers distances{1};
    for (size_t i = first_axis_; i < 3; ++i) {
      distances.push_back(conv_.window.axes[i].stride);
      full.window.axes[i] = {1, conv_.window.axes[i].dilation, narrow(extent(i) - 1),
                             narrow(extent(i) - 1 + slack(i))};
    }
    distances.push_back(1);
    return convolved(full, emit(Dilate{}, {image, image.list(distances), image.like(0)}));
  }

  Value cropped(Value image) const {
    for (size_t i = first_axis_; i < 3; ++i) {
      const auto axis = static_cast<int64_t>(1 + i - first_axis_);
      const WindowAxis& window = conv_.window.axes[i];
      const bool is_wanted = !wanted_.empty() && 3 - i <= wanted_.size();
      image = is_wanted ? cropped_to(image, axis, narrow(wanted_[wanted_.size() - (3 - i)]),
                                     window.stride)
                        : sliced(image, axis, window.pad_before, -(window.pad_after + slack(i)));
    }
    return image;
  }

  // The cut is shared between both ends of the axis, less the last `stride` of it.
  Value cropped_to(Value image, int64_t axis, int64_t length, int64_t stride) const {
    const Value total =
        length_of(image, axis) + static_cast<double>(int{cuts_early()} - stride - length);
    const Value begin = maximum(total, total.like(0)) / 2;
    return gathered(image, counting(image.index(length)) + begin, axis);
  }

  Convolution conv_;
  size_t first_axis_;  // of the window's three
  std::array<int32_t, 3> extra_;
  Integers wanted_;
  Shape filter_;
};

void transposed_convolution(Context& op) { op.give(TransposedConvolution(op).result()); }

constexpr Translator kConvolutions[] = {
    {"Conv", convolution},
    {"ConvTranspose", transposed_convolution},
    {"FusedConv", fused_convolution, kMicrosoft},
};

}  // namespace

Translators convolution_translators() { return kConvolutions; }

}  // namespace plait::onnx
