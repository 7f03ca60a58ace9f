#include "input/picture_input.h"

#include "input/picture/picture.h"
#include "text.h"

namespace plait::cli {
namespace {

// How pixels become elements.
struct Encoding {
  Normalization normalization;  // not set if the input takes the pixels themselves
  std::string description;

  // As the command resizes a picture: whole, and with every pixel counting.
  plait_frame_options options() const {
    plait_frame_options options{.bgr = normalization.is_bgr, .antialias = true};
    for (size_t colour = 0; normalization.is_set() && colour < std::size(options.mean); ++colour) {
      options.mean[colour] = static_cast<float>(normalization.mean_of(colour));
      options.deviation[colour] = static_cast<float>(normalization.deviation_of(colour));
    }
    return options;
  }
};

Encoding normalizing(const Tensor& tensor, const Normalization& normalization,
                     const std::string& formula) {
  return {normalization, formula + (tensor.is_quantized() ? ", then quantized" : "")};
}

std::string by_range_if_usual(const Normalization& normalization) {
  return normalization == named_normalization("signed") ? "pixels scaled to [-1, 1]"
                                                        : to_string(normalization);
}

Encoding pixel_encoding(const Tensor& tensor, bool is_bgr = false) {
  const std::string what = tensor.dtype == DType::i8 ? "pixels minus 128" : "pixels as they are";
  return {{.is_bgr = is_bgr}, what + (is_bgr ? ", as BGR" : "")};
}

// An 8-bit input is usually quantized so as to undo the normalization, but for the rounding of its
// scale and zero point. The pixels themselves are then the better values: none merge or clip.
bool is_pixels_in_disguise(const Encoding& encoding, const Tensor& tensor, int channels) {
  constexpr float kMostSteps = 1.01F;
  if (!is_8_bit(tensor.dtype)) return false;
  const auto least = static_cast<float>(range_of(tensor.dtype).min);
  const auto is_usual = [&](const frames::ChannelCode& code) {
    return std::ranges::all_of(std::array{0.0F, 255.0F}, [&](float pixel) {
      return std::abs(frames::stored_for(pixel, code) - (least + pixel)) <= kMostSteps;
    });
  };
  return std::ranges::all_of(frames::encoding_of(tensor, channels == 1, encoding.options()),
                             is_usual);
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
    if (!frames::takes_pixels(tensor)) {
      ask_for_normalization(
          "neither the model's metadata nor a preprocessor_config.json or timm's config.json "
          "beside it says how to normalize pixels");
    }
  }
  Encoding encoding = pixel_encoding(tensor);
  encoding.description += " (the default for integers)";
  return encoding;
}

int channel_count(const Tensor& tensor) {
  if (const auto axes = frames::image_axes(tensor, tensor.shape)) return axes->channel_count;
  fail(ErrorCode::invalid_argument,
       "expected an .npy file or raw bytes for {}; a picture suits only [1, height, width, 1 or "
       "3] and [1, 1 or 3, height, width]",
       tensor);
}

}  // namespace

Input picture_input(const SharedBytes& file, const Tensor& tensor, const Normalization& given,
                    FunctionRef<std::optional<DeclaredNormalization>()> declared) {
  const int channels = channel_count(tensor);
  PictureReader reader(file.text(), /*as_grey=*/channels == 1);
  const PictureSize original = reader.size();
  const Encoding encoding = choose_encoding(tensor, given, declared, channels);
  const frames::Conversion conversion = frames::plan_conversion(
      {original.width, original.height}, tensor, tensor.shape, encoding.options());
  const PictureSize fed{conversion.fit.input_width, conversion.fit.input_height};
  AlignedBytes bytes(conversion.bytes());
  reader.read(conversion, bytes.data());
  if (reader.has_transparency()) {
    print_note(
        format("note: the picture for '{}' has transparent pixels, which are fed with the "
               "colours that they hide; flatten it onto a background to choose another",
               tensor.name));
  }
  return {conversion.shape, std::move(bytes),
          format("a {}x{} picture, fed at {}x{} with {}", original.width, original.height,
                 fed.width, fed.height, encoding.description),
          FedPicture{file, original, fed}};
}

}  // namespace plait::cli
