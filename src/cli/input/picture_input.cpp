#include "input/picture_input.h"

#include "input/elements.h"
#include "input/picture/picture.h"
#include "text.h"

namespace plait::cli {
namespace {

// How pixels become elements.
struct Encoding {
  Normalization normalization;
  bool quantizes;  // whether the normalized values are real numbers, not yet stored ones
  std::string description;

  // Before rounding.
  double element(double pixel, size_t colour, const Tensor& tensor) const {
    const double value = normalization.apply(pixel, colour);
    return quantizes ? stored_value(tensor, value) : value;
  }
};

Encoding normalizing(const Tensor& tensor, const Normalization& normalization,
                     const std::string& formula) {
  return {normalization, true, formula + (tensor.is_quantized() ? ", then quantized" : "")};
}

std::string by_range_if_usual(const Normalization& normalization) {
  return normalization == named_normalization("signed") ? "pixels scaled to [-1, 1]"
                                                        : to_string(normalization);
}

Encoding pixel_encoding(const Tensor& tensor, bool is_bgr = false) {
  const std::string order = is_bgr ? ", as BGR" : "";
  if (tensor.dtype == DType::i8) return {{{128}, {}, is_bgr}, false, "pixels minus 128" + order};
  return {{{}, {}, is_bgr}, false, "pixels as they are" + order};
}

// An 8-bit input is usually quantized so as to undo the normalization, but for the rounding of its
// scale and zero point. The pixels themselves are then the better values: none merge or clip.
bool is_pixels_in_disguise(const Encoding& encoding, const Tensor& tensor, int channels) {
  constexpr double kMostSteps = 1.01;
  if (!is_8_bit(tensor.dtype)) return false;
  const Encoding usual = pixel_encoding(tensor);
  for (int colour = 0; colour < channels; ++colour) {
    for (const double pixel : {0, 255}) {
      const double steps =
          encoding.element(pixel, colour, tensor) - usual.element(pixel, colour, tensor);
      if (std::abs(steps) > kMostSteps) return false;
    }
  }
  return true;
}

// An 8-bit input's range is that of the normalized pixels, so the pixels fill it rightly, unless
// the colours were normalized differently. This tells the range that ImageNet's statistics give.
bool has_range_of_unequal_colours(const Tensor& tensor) {
  constexpr double kMostSteps = 4;
  const Encoding imagenet{named_normalization("imagenet"), /*quantizes=*/true};
  const IntegerRange range = range_of(tensor.dtype);
  // Red reaches lowest, and blue highest.
  return std::abs(imagenet.element(0, 0, tensor) - range.min) < kMostSteps &&
         std::abs(imagenet.element(255, 2, tensor) - range.max) < kMostSteps;
}

Encoding declared_encoding(const Tensor& tensor, const DeclaredNormalization& declared,
                           int channels) {
  const auto& [normalization, source] = declared;
  if (!normalization.suits(channels)) {
    ask_for_normalization(format(
        "{} asks for {}, but expected one finite value, or one for each channel, and no std of 0",
        source, normalization));
  }
  const std::string formula = by_range_if_usual(normalization);
  Encoding encoding = normalizing(tensor, normalization, formula);
  const bool takes_pixels = is_pixels_in_disguise(encoding, tensor, channels);
  print_note(format("note: from {}: the normalization of '{}', {}{}", source, tensor.name, formula,
                    takes_pixels ? "; this input takes pixels, and so has it built in" : ""));
  if (takes_pixels) encoding = pixel_encoding(tensor, normalization.is_bgr);
  encoding.description += format(" (from {})", source);
  return encoding;
}

Encoding choose_encoding(const Tensor& tensor, const Normalization& given,
                         FunctionRef<std::optional<DeclaredNormalization>()> declared,
                         int channels) {
  if (given.is_set()) {
    if (given.suits(channels)) return normalizing(tensor, given, to_string(given));
    fail(ErrorCode::invalid_argument, "expected one value for the mean and std: the input is grey");
  }
  // An input of plain integers takes pixels, and normalizes them itself.
  if (is_float(tensor.dtype) || tensor.is_quantized()) {
    if (const auto found = declared()) return declared_encoding(tensor, *found, channels);
    if (!is_8_bit(tensor.dtype) || has_range_of_unequal_colours(tensor)) {
      ask_for_normalization(
          "neither the model's metadata nor a preprocessor_config.json or timm's config.json "
          "beside it says how to normalize pixels");
    }
  }
  Encoding encoding = pixel_encoding(tensor);
  encoding.description += " (the default for integers)";
  return encoding;
}

// Where an input has its pixels and its channels.
struct ImageAxes {
  size_t height;  // the width follows
  size_t channels;
  int channel_count;
};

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

double luminance(const Pixel& pixel) {
  return (299.0 * pixel[0] + 587.0 * pixel[1] + 114.0 * pixel[2]) / 1000;
}

AlignedBytes encode_pixels(PictureReader& reader, PictureSize size, const Tensor& tensor,
                           const ImageAxes& axes, const Encoding& encoding) {
  const int channels = axes.channel_count;
  const int64_t area = size.width * size.height;
  const bool in_planes = axes.channels < axes.height;
  AlignedBytes bytes(area * channels * size_of(tensor.dtype));
  reader.read(size, [&](int64_t position, const Pixel& pixel) {
    for (int colour = 0; colour < channels; ++colour) {
      const int channel = encoding.normalization.is_bgr ? channels - 1 - colour : colour;
      const int64_t index = in_planes ? channel * area + position : position * channels + channel;
      const double value = channels == 1 ? luminance(pixel) : pixel[colour];
      store_nearest(tensor.dtype, bytes.data(), index, encoding.element(value, colour, tensor));
    }
  });
  return bytes;
}

}  // namespace

Input picture_input(const SharedBytes& file, const Tensor& tensor, const Normalization& given,
                    FunctionRef<std::optional<DeclaredNormalization>()> declared) {
  const ImageAxes axes = image_axes(tensor);
  PictureReader reader(file.text(), /*as_grey=*/axes.channel_count == 1);
  const PictureSize original = reader.size();
  Shape shape = tensor.shape;
  shape[axes.channels] = axes.channel_count;
  int64_t& height = shape[axes.height];
  int64_t& width = shape[axes.height + 1];
  if (is_open(tensor, axes.height)) height = original.height;
  if (is_open(tensor, axes.height + 1)) width = original.width;
  check_shape(shape);

  const Encoding encoding = choose_encoding(tensor, given, declared, axes.channel_count);
  AlignedBytes bytes = encode_pixels(reader, {width, height}, tensor, axes, encoding);
  if (reader.has_transparency()) {
    print_note(
        format("note: the picture for '{}' has transparent pixels, which are fed with the "
               "colours that they hide; flatten it onto a background to choose another",
               tensor.name));
  }
  return {shape, std::move(bytes),
          format("a {}x{} picture, fed at {}x{} with {}", original.width, original.height, width,
                 height, encoding.description),
          FedPicture{file, original, {width, height}}};
}

}  // namespace plait::cli
