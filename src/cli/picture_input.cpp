#include "picture_input.h"

#include <cmath>

#include "picture.h"

namespace plait::cli {
namespace {

// How pixels become elements.
struct Encoding {
  Normalization normalization;
  bool quantizes;  // whether the normalized values are real numbers, not yet stored ones
  std::string description;
};

Encoding choose_encoding(const Tensor& tensor, Normalization given) {
  if (given.is_set()) {
    if (given.mean.empty()) given.mean = {0};
    if (given.deviation.empty()) given.deviation = {1};
    return {given, tensor.is_quantized(),
            format("(pixel - {}) / {}{}", join(given.mean, ","), join(given.deviation, ","),
                   tensor.is_quantized() ? ", then quantized" : "")};
  }
  const auto by_default = [](const char* what) {
    return format("{} (the default; --mean and --std change it)", what);
  };
  if (tensor.dtype == DType::i8) return {{{128}, {1}}, false, by_default("pixels minus 128")};
  if (tensor.dtype == DType::u8 || (!is_float(tensor.dtype) && !tensor.is_quantized())) {
    return {{{0}, {1}}, false, by_default("pixels as they are")};
  }
  return {{{127.5}, {127.5}}, tensor.is_quantized(), by_default("pixels scaled to [-1, 1]")};
}

AlignedBytes encode(const Picture& picture, const Tensor& tensor, const Encoding& encoding) {
  const std::vector<double>& mean = encoding.normalization.mean;
  const std::vector<double>& deviation = encoding.normalization.deviation;
  if (std::max(mean.size(), deviation.size()) > picture.channels) {
    fail(ErrorCode::invalid_argument, "expected one value for --mean and --std: the input is grey");
  }
  const IntegerRange range = range_of(tensor.dtype == DType::i64 ? DType::i32 : tensor.dtype);
  AlignedBytes bytes(picture.values.size() * size_of(tensor.dtype));
  with_type(tensor.dtype, [&]<class T>() {
    for (size_t i = 0; i < picture.values.size(); ++i) {
      double value = (picture.values[i] - mean[i % mean.size()]) / deviation[i % deviation.size()];
      if (encoding.quantizes) value = value / tensor.scale() + tensor.zero_point();
      if (std::is_integral_v<T>) value = std::clamp<double>(std::rint(value), range.min, range.max);
      reinterpret_cast<T*>(bytes.data())[i] = static_cast<T>(value);
    }
  });
  return bytes;
}

// Where an input has its pixels and its channels.
struct ImageAxes {
  size_t height;  // the width follows
  size_t channels;
  int channel_count;
};

bool is_open(const Tensor& tensor, size_t axis) {
  if (tensor.fixed_axes) return (*tensor.fixed_axes >> axis & 1) == 0;
  return tensor.open_shape && tensor.shape[axis] == 1;  // the placeholder
}

// The channels are last, unless only the axis before the pixels can be them.
ImageAxes image_axes(const Tensor& tensor) {
  const Shape& shape = tensor.shape;
  const auto is_unknown = [&](size_t axis) { return tensor.fixed_axes && is_open(tensor, axis); };
  const auto holds_channels = [&](size_t axis) {
    return !is_unknown(axis) && (shape[axis] == 1 || shape[axis] == 3);
  };
  const bool is_one_image = tensor.rank() == 3 || (tensor.rank() == 4 && shape[0] == 1);
  if (is_one_image && tensor.elements() > 0 && tensor.dtype != DType::boolean &&
      !tensor.quantization.per_channel()) {
    const size_t first = shape.size() - 3;
    if (holds_channels(first + 2)) return {first, first + 2, static_cast<int>(shape.back())};
    if (holds_channels(first)) return {first + 1, first, static_cast<int>(shape[first])};
    if (is_unknown(first)) return {first + 1, first, 3};
  }
  fail(ErrorCode::invalid_argument,
       "expected an .npy file or raw bytes for {}; a picture suits only [1, height, width, 1 or "
       "3] and [1, 1 or 3, height, width]",
       tensor);
}

AlignedBytes in_planes(const AlignedBytes& pixels, size_t channels, size_t size) {
  AlignedBytes planes(pixels.size());
  const size_t area = pixels.size() / size / channels;
  for (size_t i = 0; i < area * channels; ++i) {
    copy_bytes(planes.data() + (i % channels * area + i / channels) * size,
               pixels.data() + i * size, size);
  }
  return planes;
}

}  // namespace

Input picture_input(std::string_view content, const Tensor& tensor,
                    const Normalization& normalization) {
  const ImageAxes axes = image_axes(tensor);
  const Picture original = decode_picture(content, axes.channel_count);
  Shape shape = tensor.shape;
  shape[axes.channels] = axes.channel_count;
  int64_t& height = shape[axes.height];
  int64_t& width = shape[axes.height + 1];
  if (is_open(tensor, axes.height)) height = original.height;
  if (is_open(tensor, axes.height + 1)) width = original.width;
  check_shape(shape);

  const Encoding encoding = choose_encoding(tensor, normalization);
  AlignedBytes bytes = encode(resized(original, height, width), tensor, encoding);
  if (axes.channels < axes.height)
    bytes = in_planes(bytes, axes.channel_count, size_of(tensor.dtype));
  return {shape, std::move(bytes),
          format("a {}x{} picture, fed at {}x{} with {}", original.width, original.height, width,
                 height, encoding.description)};
}

}  // namespace plait::cli
