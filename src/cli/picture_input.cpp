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

void expect_image(const Tensor& tensor) {
  const Shape& shape = tensor.shape;
  const bool is_one_image = tensor.rank() == 3 || (tensor.rank() == 4 && shape[0] == 1);
  if (!is_one_image || (shape.back() != 1 && shape.back() != 3) || tensor.elements() == 0 ||
      tensor.dtype == DType::boolean || tensor.quantization.per_channel()) {
    fail(ErrorCode::invalid_argument,
         "expected an .npy file or raw bytes for {}; a picture suits only [1, height, width, 1 or "
         "3]",
         tensor);
  }
}

}  // namespace

Input picture_input(std::string_view content, const Tensor& tensor,
                    const Normalization& normalization) {
  expect_image(tensor);
  const Picture original = decode_picture(content, static_cast<int>(tensor.shape.back()));
  Shape shape = tensor.shape;
  int64_t& height = shape[shape.size() - 3];
  int64_t& width = shape[shape.size() - 2];
  // In an open dimension, 1 is only a placeholder.
  if (tensor.open_shape && height == 1) height = original.height;
  if (tensor.open_shape && width == 1) width = original.width;
  check_shape(shape);

  const Encoding encoding = choose_encoding(tensor, normalization);
  return {shape, encode(resized(original, height, width), tensor, encoding),
          format("a {}x{} picture, fed at {}x{} with {}", original.width, original.height, width,
                 height, encoding.description)};
}

}  // namespace plait::cli
