#include "input/picture_input.h"

#include <cmath>

#include "input/metadata.h"
#include "input/picture.h"
#include "text.h"

namespace plait::cli {
namespace {

// How pixels become elements.
struct Encoding {
  Normalization normalization;
  bool quantizes;  // whether the normalized values are real numbers, not yet stored ones
  std::string description;

  // Before rounding. Channels are the fastest axis of `index`.
  double element(double pixel, size_t index, const Tensor& tensor) const {
    const auto& [mean, deviation] = normalization;
    const double value = (pixel - mean[index % mean.size()]) / deviation[index % deviation.size()];
    return quantizes ? value / tensor.scale() + tensor.zero_point() : value;
  }
};

std::string formula_of(const Normalization& normalization) {
  const auto listed = [](const std::vector<double>& values) {
    return join(std::vector<float>(values.begin(), values.end()), ",");
  };
  return format("(pixel - {}) / {}", listed(normalization.mean), listed(normalization.deviation));
}

Encoding normalizing(const Tensor& tensor, Normalization normalization) {
  if (normalization.mean.empty()) normalization.mean = {0};
  if (normalization.deviation.empty()) normalization.deviation = {1};
  return {normalization, tensor.is_quantized(),
          formula_of(normalization) + (tensor.is_quantized() ? ", then quantized" : "")};
}

Encoding default_encoding(const Tensor& tensor) {
  if (tensor.dtype == DType::i8) return {{{128}, {1}}, false, "pixels minus 128"};
  if (tensor.dtype == DType::u8 || (!is_float(tensor.dtype) && !tensor.is_quantized())) {
    return {{{0}, {1}}, false, "pixels as they are"};
  }
  return {{{127.5}, {127.5}}, tensor.is_quantized(), "pixels scaled to [-1, 1]"};
}

// An 8-bit input is usually quantized so as to undo the normalization, but for the rounding of its
// scale and zero point. The pixels themselves are then the better values: none merge or clip.
bool is_default_in_disguise(const Encoding& encoding, const Tensor& tensor, int channels) {
  constexpr double kMostSteps = 1.01;
  if (!is_8_bit(tensor.dtype)) return false;
  const Encoding usual = default_encoding(tensor);
  for (int channel = 0; channel < channels; ++channel) {
    for (const double pixel : {0, 255}) {
      const double steps =
          encoding.element(pixel, channel, tensor) - usual.element(pixel, channel, tensor);
      if (std::abs(steps) > kMostSteps) return false;
    }
  }
  return true;
}

// Null, with a note, if it is of no use.
std::optional<Encoding> declared_encoding(const Tensor& tensor, const Normalization& declared,
                                          int channels) {
  const auto is_sound = [&](const std::vector<double>& values) {
    return (values.size() <= 1 || values.size() == channels) &&
           std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  if (!is_sound(declared.mean) || !is_sound(declared.deviation) ||
      std::ranges::count(declared.deviation, 0.0) > 0) {
    note_unusable_metadata("normalization",
                           "expected one finite value, or one for each channel, and no std of 0; "
                           "give --mean and --std");
    return std::nullopt;
  }
  const Encoding encoding = normalizing(tensor, declared);
  // An input of plain integers takes pixels, and normalizes them itself.
  const bool takes_pixels = (!is_float(tensor.dtype) && !tensor.is_quantized()) ||
                            is_default_in_disguise(encoding, tensor, channels);
  note_from_metadata(
      format("the normalization of '{}', {}{}", tensor.name, formula_of(encoding.normalization),
             takes_pixels ? "; this input takes pixels, and so has it built in" : ""));
  return takes_pixels ? default_encoding(tensor) : encoding;
}

Encoding choose_encoding(const Tensor& tensor, const Normalization& given,
                         const Normalization& declared, int channels) {
  if (given.is_set()) return normalizing(tensor, given);
  const std::optional<Encoding> from_model =
      declared.is_set() ? declared_encoding(tensor, declared, channels) : std::nullopt;
  Encoding encoding = from_model.value_or(default_encoding(tensor));
  encoding.description +=
      format(" ({}; --mean and --std change it)", from_model ? "from the metadata" : "the default");
  return encoding;
}

AlignedBytes encode(const Picture& picture, const Tensor& tensor, const Encoding& encoding) {
  const auto& [mean, deviation] = encoding.normalization;
  if (std::max(mean.size(), deviation.size()) > picture.channels) {
    fail(ErrorCode::invalid_argument, "expected one value for --mean and --std: the input is grey");
  }
  const IntegerRange range = range_of(tensor.dtype == DType::i64 ? DType::i32 : tensor.dtype);
  AlignedBytes bytes(picture.values.size() * size_of(tensor.dtype));
  with_type(tensor.dtype, [&]<class T>() {
    for (size_t i = 0; i < picture.values.size(); ++i) {
      double value = encoding.element(picture.values[i], i, tensor);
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

void note_losses(std::string_view content, const Picture& picture, const Tensor& tensor) {
  if (picture.lost_transparency) {
    print_note(
        format("note: the picture for '{}' has transparent pixels, which are fed with the "
               "colours that they hide; flatten it onto a background to choose another",
               tensor.name));
  }
  if (has_16_bits(content)) {
    print_note(
        format("note: the picture for '{}' has 16 bits a channel, of which the upper 8 are "
               "fed; an .npy file keeps them all",
               tensor.name));
  }
}

}  // namespace

Input picture_input(const SharedBytes& file, const Tensor& tensor, const Normalization& given,
                    const Normalization& declared) {
  const ImageAxes axes = image_axes(tensor);
  const Picture original = decode_picture(file.text(), axes.channel_count);
  note_losses(file.text(), original, tensor);
  Shape shape = tensor.shape;
  shape[axes.channels] = axes.channel_count;
  int64_t& height = shape[axes.height];
  int64_t& width = shape[axes.height + 1];
  if (is_open(tensor, axes.height)) height = original.height;
  if (is_open(tensor, axes.height + 1)) width = original.width;
  check_shape(shape);

  const Encoding encoding = choose_encoding(tensor, given, declared, axes.channel_count);
  AlignedBytes bytes = encode(resized(original, height, width), tensor, encoding);
  if (axes.channels < axes.height)
    bytes = in_planes(bytes, axes.channel_count, size_of(tensor.dtype));
  return {shape, std::move(bytes),
          format("a {}x{} picture, fed at {}x{} with {}", original.width, original.height, width,
                 height, encoding.description),
          FedPicture{file, {original.width, original.height}, {width, height}}};
}

}  // namespace plait::cli
