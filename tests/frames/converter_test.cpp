#include "frames/converter.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "plain.h"
#include "support/errors.h"
#include "support/random.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

using frames::Conversion;
using frames::Converter;
using frames::Size;

// Random bytes that touch a page, before or after them, at which any access crashes.
class Fenced {
 public:
  Fenced(Random& random, size_t size) : size_(size) {
    const size_t page = getpagesize();
    const size_t room = round_up(size, page);
    mapped_ = room + 2 * page;
    pages_ = static_cast<std::byte*>(
        mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages_ + page, room, PROT_READ | PROT_WRITE);
    data_ = pages_ + page + (random.percent(80) ? room - size : 0);
    for (size_t i = 0; i < size; ++i) data_[i] = static_cast<std::byte>(random.between(0, 255));
  }
  Fenced(const Fenced&) = delete;
  ~Fenced() { munmap(pages_, mapped_); }

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

 private:
  size_t size_;
  size_t mapped_;
  std::byte* pages_;
  std::byte* data_;
};

Size random_size(Random& random, int64_t most) {
  const auto side = [&] { return random.between(1, random.pick<int64_t>({3, 20, most})); };
  return {side(), side()};
}

struct RandomFrame {
  RandomFrame(Random& random, Size size) {
    const auto format = static_cast<plait_pixel_format>(random.between(PLAIT_RGB, PLAIT_YUYV));
    const size_t even_width = round_up<size_t>(size.width, 2);
    const size_t row = format == PLAIT_YUYV ? 2 * even_width
                                            : size.width * std::array{3, 3, 4, 4, 1, 1, 1}[format];
    const auto gap = [&] { return random.percent(50) ? 0 : random.between(1, 12); };
    spelt_out = {.format = format,
                 .width = static_cast<int32_t>(size.width),
                 .height = static_cast<int32_t>(size.height),
                 .stride = row + gap(),
                 .matrix = random.pick({PLAIT_BT601, PLAIT_BT709, PLAIT_BT2020}),
                 .full_range = random.percent(50)};
    plait_frame& frame = spelt_out;
    frame.bytes = (size.height - 1) * frame.stride + row;
    const bool has_chroma = format == PLAIT_NV12 || format == PLAIT_NV21;
    const bool is_joined = has_chroma && random.percent(50);
    if (has_chroma) {
      frame.chroma_stride = is_joined ? std::max(frame.stride, even_width) : even_width + gap();
      frame.chroma_bytes = (size.height - 1) / 2 * frame.chroma_stride + even_width;
    }
    if (is_joined) frame.bytes = size.height * frame.stride + frame.chroma_bytes;
    frame.data = pixels.emplace(random, frame.bytes).data();
    if (has_chroma) {
      frame.chroma = is_joined ? pixels->data() + size.height * frame.stride
                               : chroma.emplace(random, frame.chroma_bytes).data();
    }
    given = frame;
    if (frame.stride == row) given.stride = 0;
    if (is_joined) given.chroma = nullptr, given.chroma_bytes = given.chroma_stride = 0;
  }

  std::optional<Fenced> pixels;
  std::optional<Fenced> chroma;
  plait_frame spelt_out;
  plait_frame given;  // with defaults wherever they mean the same
};

struct RandomInput {
  RandomInput(Random& random, Size size) : is_grey(random.percent(20)) {
    const int64_t channels = is_grey ? 1 : 3;
    is_planar = size.width != 1 && size.width != 3 && random.percent(50);
    tensor.shape = is_planar ? Shape{1, channels, size.height, size.width}
                             : Shape{1, size.height, size.width, channels};
    tensor.dtype = random.pick({DType::f32, DType::f32, DType::u8, DType::i8, DType::i16,
                                DType::f16, DType::bf16, DType::f64});
    if (!is_float(tensor.dtype)) {
      const auto middle = static_cast<int32_t>(tensor.dtype == DType::u8 ? 128 : 0);
      tensor.quantization = {{static_cast<float>(random.real(0.005, 0.05))},
                             {middle + static_cast<int32_t>(random.between(-40, 40))}};
    }
    options = {.fit = static_cast<plait_fit_mode>(random.between(0, PLAIT_LETTERBOX_TOP_LEFT)),
               .bgr = random.percent(30),
               .antialias = random.percent(40)};
    for (int i = 0; i < channels; ++i) {
      options.mean[i] = static_cast<float>(random.real(0, 255));
      options.deviation[i] = static_cast<float>(random.real(30, 255)) * random.pick({1, 1, -1});
    }
    for (uint8_t& colour : options.padding) colour = random.between(0, 255);
  }

  bool is_grey;
  bool is_planar;
  Tensor tensor;
  plait_frame_options options;
};

void expect_near_plain(const std::vector<double>& pixels, const RandomInput& input,
                       const std::byte* actual) {
  constexpr double kLevelsOff = 1e-3;
  const Tensor& tensor = input.tensor;
  const int64_t channels = input.is_grey ? 1 : 3;
  const int64_t area = std::ssize(pixels) / channels;
  for (int64_t i = 0; i < std::ssize(pixels); ++i) {
    const int64_t colour = i % channels;
    const int64_t channel = input.options.bgr ? channels - 1 - colour : colour;
    const int64_t index = input.is_planar ? channel * area + i / channels : i - colour + channel;
    const double step =
        input.options.deviation[colour] * (is_float(tensor.dtype) ? 1 : tensor.scale());
    double expected = (pixels[i] - input.options.mean[colour]) / step + tensor.zero_point();
    double rounding = 0;
    if (tensor.is_quantized()) {
      const auto [least, most] = range_of(tensor.dtype);
      expected = std::clamp<double>(expected, least, most);
      rounding = 0.5;
    } else if (is_16_bit_float(tensor.dtype)) {
      rounding = std::abs(expected) * (tensor.dtype == DType::f16 ? 0x1p-11 : 0x1p-8);
    }
    ASSERT_NEAR(element_as<double>(tensor.dtype, actual, index), expected,
                rounding + kLevelsOff / std::abs(step))
        << "element " << index << " of " << to_string(tensor);
  }
}

// The converters last from case to case, as they do from frame to frame.
void check_random_cases(uint64_t count, FunctionRef<Size(Random&)> input_size) {
  std::vector<Converter> converters;
  for (const frames::RowKernels* kernels : frames::usable_row_kernels()) {
    converters.emplace_back(MemoryBudget(), *kernels);
  }
  ThreadPool pool(3);
  for_each_seed(count, [&](uint64_t seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Random random(seed);
    const Size size = random_size(random, 150);
    const RandomFrame frame(random, size);
    const RandomInput input(random, random.percent(10) ? size : input_size(random));
    const Conversion conversion =
        frames::plan_conversion(size, input.tensor, input.tensor.shape, input.options);
    const auto converted = [&](Converter& converter, bool with_pool) {
      const Fenced to(random, conversion.bytes());
      Crew alone;
      Crew all(pool);
      converter.prepare(conversion, with_pool ? pool.threads() : 1);
      converter.convert(frames::checked_frame(frame.given), to.data(), with_pool ? all : alone);
      return std::vector(to.data(), to.data() + to.size());
    };
    const std::vector<std::byte> first = converted(converters[0], false);
    expect_near_plain(plain_pixels(frame.spelt_out, conversion.fit, input.options, input.is_grey),
                      input, first.data());
    for (Converter& converter : converters) EXPECT_TRUE(converted(converter, true) == first);
  });
}

TEST(Converter, AgreesWithThePlainLoopsAndStaysWithinItsBytes) {
  check_random_cases(1500, [](Random& random) { return random_size(random, 50); });
}

TEST(Converter, GivesTheSameBitsInBandsOnThreads) {
  check_random_cases(24, [](Random& random) {
    return Size{random.between(150, 200), random.between(150, 200)};
  });
}

TEST(Converter, GivesTheSameBitsForRowsThatAreReadInTurn) {
  for_each_seed(200, [](uint64_t seed) {
    Random random(seed);
    const Size size = random_size(random, 60);
    const Fenced pixels(random, size.width * size.height * 3);
    const RandomInput input(random, random_size(random, 40));
    Converter converter;
    converter.prepare(
        frames::plan_conversion(size, input.tensor, input.tensor.shape, input.options), 1);
    std::vector<std::byte> whole(input.tensor.bytes());
    std::vector<std::byte> in_turn(whole.size());
    Crew crew;
    converter.convert(
        frames::checked_frame({PLAIT_RGB, static_cast<int32_t>(size.width),
                               static_cast<int32_t>(size.height), pixels.data(), pixels.size()}),
        whole.data(), crew);
    const std::byte* next = pixels.data();
    const auto read = [&](std::span<frames::Pixel> row) {
      for (frames::Pixel& pixel : row) {
        for (int i = 0; i < 3; ++i) pixel[i] = std::to_integer<int>(*next++);
      }
    };
    converter.convert(read, in_turn.data());
    EXPECT_TRUE(in_turn == whole) << "seed " << seed;
    EXPECT_EQ(next, pixels.data() + pixels.size());
  });
}

TEST(RowKernels, RoundAsTheScalarConversionsDo) {
  // Every float16, the tie after it and that tie's neighbours; and what lies beyond them all.
  std::vector<float> values{65520, -65520, 1e30F, -1e30F, 1e-30F};
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float value = std::bit_cast<Half>(bits);
    const float tie = (value + std::bit_cast<Half>(static_cast<uint16_t>(bits + 1))) / 2;
    values.insert(values.end(), {value, tie, -tie, std::nextafter(tie, 0.0F), tie * 1.0000002F});
  }
  const int64_t count = std::ssize(values);
  values.resize(count + frames::kMostLanes);
  for (const frames::RowKernels* kernels : frames::usable_row_kernels()) {
    std::vector<uint16_t> halves(count);
    std::vector<int8_t> bytes(count);
    kernels->to_halves(values.data(), count, halves.data());
    kernels->to_bytes(values.data(), count, -128, bytes.data());
    for (int64_t i = 0; i < count; ++i) {
      ASSERT_EQ(halves[i], std::bit_cast<uint16_t>(Half(values[i]))) << values[i];
      ASSERT_EQ(bytes[i], std::clamp(std::rint(values[i]), -128.0F, 127.0F)) << values[i];
    }
  }
}

TEST(Frame, IsRefusedUnlessItLiesWithinItsBytes) {
  const std::array<uint8_t, 64> bytes{};
  const void* data = bytes.data();
  const auto check = [](const plait_frame& frame) { frames::checked_frame(frame); };
  EXPECT_ERROR(check({PLAIT_RGB, 0, 2, data, 64}), "the frame is 0x2");
  EXPECT_ERROR(check({PLAIT_RGB, 2, -1, data, 64}), "the frame is 2x-1");
  EXPECT_ERROR(check({PLAIT_GREY, INT32_MAX, 1, data, SIZE_MAX}), "expected 1 to 1000000 pixels");
  EXPECT_ERROR(check({PLAIT_RGB, 2, 2, nullptr, 64}), "null address");
  EXPECT_ERROR(check({PLAIT_RGB, 2, 2, data, 64, 5}), "a stride of 5 bytes, but a row takes 6");
  EXPECT_ERROR(check({PLAIT_RGB, 2, 2, data, 13, 8}), "13 bytes, too few for 2 rows of 6");
  EXPECT_ERROR(check({PLAIT_RGB, 2, 3, data, 64, SIZE_MAX / 2 + 1}), "too few");
  EXPECT_ERROR(check({PLAIT_YUYV, 3, 1, data, 6}), "too few for 1 rows of 8");
  EXPECT_ERROR(check({PLAIT_NV12, 3, 3, data, 16}), "chroma samples have 7 bytes");
  EXPECT_ERROR(check({PLAIT_NV12, 2, 1, data, 64, SIZE_MAX}), "chroma samples have 0 bytes");
  EXPECT_ERROR(check({PLAIT_NV12, 2, 2, data, 64, 0, data}), "chroma samples have 0 bytes");
  EXPECT_ERROR(check({PLAIT_GREY, 2, 2, data, 64, 0, data, 64}), "only an NV12 or NV21 frame");
}

}  // namespace
}  // namespace plait::test
