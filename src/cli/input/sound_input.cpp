#include "input/sound_input.h"

#include <numeric>

#include "input/elements.h"
#include "input/wav.h"

namespace plait::cli {
namespace {

// Where an input has its samples and, unless they are interleaved, its channels.
struct SoundAxes {
  size_t time;
  std::optional<size_t> channels;
};

SoundAxes sound_axes(const Tensor& tensor) {
  constexpr int64_t kMostChannels = 8;
  std::vector<size_t> axes;  // but for those of length 1
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] != 1 || is_open(tensor, axis)) axes.push_back(axis);
  }
  if (axes.size() > 1 && axes[0] == 0 && is_open(tensor, 0)) axes.erase(axes.begin());  // the batch
  const auto holds_channels = [&](size_t axis) {
    return !is_open(tensor, axis) && tensor.shape[axis] <= kMostChannels;
  };
  const bool takes_samples = is_float(tensor.dtype) || tensor.dtype == DType::i16 ||
                             (tensor.is_quantized() && !tensor.quantization.per_channel());
  if (takes_samples && tensor.elements() > 0) {
    if (axes.size() == 1) return {axes[0], std::nullopt};
    if (axes.size() == 2 && holds_channels(axes[1])) return {axes[0], axes[1]};
    if (axes.size() == 2 && holds_channels(axes[0])) return {axes[1], axes[0]};
  }
  fail(ErrorCode::invalid_argument,
       "expected an .npy file or raw bytes for {}; a WAV sound suits only samples, such as "
       "[1, samples] or [1, channels, samples] in floats or int16",
       tensor);
}

// Several channels are averaged for a model that takes one.
Sound with_channels(Sound sound, int64_t channels) {
  if (sound.channels == channels) return sound;
  if (channels != 1) {
    fail(ErrorCode::invalid_argument, "the model takes {} channels, but the WAV sound has {}",
         channels, sound.channels);
  }
  Sound mono{sound.sample_rate, 1, std::vector<float>(sound.frames())};
  for (int64_t i = 0; i < mono.frames(); ++i) {
    const float* frame = &sound.samples[i * sound.channels];
    mono.samples[i] = std::accumulate(frame, frame + sound.channels, 0.0F) / sound.channels;
  }
  return mono;
}

void standardize(std::vector<float>& samples) {
  constexpr double kEpsilon = 1e-7;  // as in the feature extractors that ask for this
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / samples.size();
  double squares = 0;
  for (const float sample : samples) squares += (sample - mean) * (sample - mean);
  const double deviation = std::sqrt(squares / samples.size() + kEpsilon);
  for (float& sample : samples) sample = static_cast<float>((sample - mean) / deviation);
}

Shape shape_for(const Sound& sound, const Tensor& tensor, const SoundAxes& axes) {
  const int64_t length = axes.channels ? sound.frames() : std::ssize(sound.samples);
  Shape shape = tensor.shape;
  if (!is_open(tensor, axes.time) && shape[axes.time] != length) {
    fail(ErrorCode::invalid_argument,
         "{} takes {} samples, but the WAV sound has {}; cut or pad it to that length", tensor,
         shape[axes.time], length);
  }
  shape[axes.time] = length;
  check_shape(shape);
  return shape;
}

AlignedBytes encode_samples(const Sound& sound, const Tensor& tensor, bool in_planes) {
  const double scale = tensor.dtype == DType::i16 && !tensor.is_quantized() ? 0x1p15 : 1;
  AlignedBytes bytes(sound.samples.size() * size_of(tensor.dtype));
  for (int64_t i = 0; i < std::ssize(sound.samples); ++i) {
    if (!std::isfinite(sound.samples[i])) {
      fail(ErrorCode::invalid_argument, "sample {} of the WAV sound is {}", i, sound.samples[i]);
    }
    const int64_t place = in_planes ? i % sound.channels * sound.frames() + i / sound.channels : i;
    store_nearest(tensor.dtype, bytes.data(), place,
                  stored_value(tensor, scale * sound.samples[i]));
  }
  return bytes;
}

}  // namespace

Input sound_input(const SharedBytes& file, const Tensor& tensor, const DeclaredSound& declared) {
  const SoundAxes axes = sound_axes(tensor);
  Sound sound = decode_wav(file.text());
  if (declared.sample_rate != 0 && declared.sample_rate != sound.sample_rate) {
    fail(ErrorCode::invalid_argument,
         "the WAV sound has a rate of {} Hz, but {} asks for {} Hz; resample it", sound.sample_rate,
         declared.source, declared.sample_rate);
  }
  const int64_t channels =
      axes.channels ? tensor.shape[*axes.channels] : std::max<int64_t>(declared.channels, 1);
  const std::string note = format(
      "a sound of {} samples at {} Hz{}{}", sound.frames(), sound.sample_rate,
      sound.channels > channels ? format(", with its {} channels averaged", sound.channels) : "",
      declared.is_standardized ? format(", standardized as {} asks", declared.source) : "");
  sound = with_channels(std::move(sound), channels);
  if (declared.is_standardized) standardize(sound.samples);
  const Shape shape = shape_for(sound, tensor, axes);
  return {shape, encode_samples(sound, tensor, axes.channels && *axes.channels < axes.time), note};
}

}  // namespace plait::cli
