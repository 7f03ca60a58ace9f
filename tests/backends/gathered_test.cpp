// The cpu back end's gathered products: in pairs, in 16 bits and on a matrix unit.
#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/cpu.h"
#include "backends/cpu/instruction_sets.h"
#include "base/half.h"
#include "emulated_kernels.h"
#include "support/generator.h"
#include "support/listing.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

struct GatheredSubject {
  cpu::InstructionSet set;
  Precision precision;
  const cpu::GatheredKernels* form;

  std::string name() const { return format("{}, {}", set.name, form->name); }
  bool is_named(std::string_view name) const { return form->name == name; }

  std::shared_ptr<const Program> compiled(const Net& net, int threads = 1) const {
    Backends backends;
    backends.add(cpu::make_backend(set, {.precision = precision}));
    return compile(net.model(), {.threads = threads}, backends);
  }

  bool is_used_by(const Program& program) const {
    return std::ranges::any_of(program.declared_plan()->steps, [&](const PlannedStep& step) {
      return step.info().kernel.find(form->name) != std::string::npos;
    });
  }
};

// Those of this machine, with what it can emulate, and with forms that it runs but does not gain
// by.
std::vector<cpu::InstructionSet> sets_to_gather_with() {
  std::vector<cpu::InstructionSet> sets = cpu::usable_instruction_sets();
#ifdef __x86_64__
  const auto avx2 = std::ranges::find(sets, std::string_view("avx2"), &cpu::InstructionSet::name);
  if (avx2 == sets.end()) return sets;
  avx2->gathered.paired = cpu::kAvx2GatheredKernels.paired;
  cpu::InstructionSet emulated = *avx2;
  emulated.name = "emulated";
  emulated.gathered = {.bfloat16 = cpu::kEmulatedGatheredKernels.bfloat16};
  sets.push_back(emulated);
  emulated.i8 = {&cpu::kEmulatedVnniKernels};
  emulated.gathered = {.bfloat16 = cpu::kEmulatedGatheredKernels.amx_bfloat16,
                       .int8 = cpu::kEmulatedGatheredKernels.amx_int8};
  sets.push_back(emulated);
#ifdef PLAIT_AVX512
  if (cpu::InstructionSet with_dot = sets.front(); with_dot.name == std::string_view("amx")) {
    with_dot.gathered.bfloat16 = cpu::kAvx512GatheredKernels.bfloat16;
    sets.push_back(with_dot);
  }
#endif
#endif
  return sets;
}

std::vector<GatheredSubject> float_subjects() {
  std::vector<GatheredSubject> subjects;
  for (const cpu::InstructionSet& set : sets_to_gather_with()) {
    for (const GatheredSubject& subject :
         {GatheredSubject{set, Precision::float32, set.gathered.paired},
          GatheredSubject{set, Precision::bfloat16, set.gathered.bfloat16},
          GatheredSubject{set, Precision::float16, set.gathered.float16}}) {
      if (subject.form != nullptr &&
          std::ranges::count(subjects, subject.form, &GatheredSubject::form) == 0) {
        subjects.push_back(subject);
      }
    }
  }
  return subjects;
}

// A product that is large enough for every form.
struct LargeProduct {
  Attributes op;
  Shape input;
  Shape filter;
  int channel_axis = 0;

  explicit LargeProduct(Random& random) {
    const int64_t outputs = random.between(200, 270);
    if (random.percent(60)) {
      const int64_t rows = random.pick<int64_t>({1, random.between(2, 12), random.between(13, 40)});
      const bool is_transposed = random.percent(50);
      op = FullyConnected{.transposed = is_transposed};
      input = {rows, rows < 13 && random.percent(50) ? random.between(1030, 1100)
                                                     : random.between(300, 400)};
      filter = is_transposed ? Shape{input[1], outputs} : Shape{outputs, input[1]};
      channel_axis = is_transposed ? 1 : 0;
      return;
    }
    const auto pad = [&] { return static_cast<int32_t>(random.between(0, 1)); };
    op = Conv{{{2, 1, pad(), pad()}, {1, pad() + 1, pad(), pad()}}};
    input = {random.between(1, 2), random.between(5, 6), random.between(6, 8),
             random.between(90, 120)};
    filter = {outputs, 3, 2, input[3]};
  }
};

Tensor absolute(const Tensor& tensor) {
  Values values = values_of(tensor);
  for (double& value : values) value = std::abs(value);
  return array(tensor.shape, values);
}

// Factors that are exact in both 16-bit types, so that only the sums are rounded.
double short_number(double value) { return BFloat16(static_cast<float>(value)); }

Tensor short_weights(const LargeProduct& product, Random& random) {
  const int64_t channels = product.filter[product.channel_axis];
  const int64_t inner =
      plait::product(product.filter, product.channel_axis + 1, product.filter.size());
  Values sizes(channels);
  for (double& size : sizes) size = std::ldexp(1, random.pick({-30, -8, -4, 0, 20}));
  return generate(product.filter, {}, [&](int64_t i) {
    const double weight = random.real(0.002, 1) * (random.percent(50) ? 1 : -1);
    return short_number(weight * sizes[i / inner % channels]);
  });
}

// Each pixel is of one kind: mostly ordinary, or else with what a shortcut might get wrong.
Tensor awkward_input(const Shape& shape, Random& random) {
  Values values(product(shape));
  const double size = std::ldexp(1, random.pick({-40, -3, 0, 0, 40}));
  const double lowest = random.pick({-1.0, 0.0, 0.9});
  for (double& value : values) value = short_number(random.real(lowest, 1) * size);
  for (auto pixel = values.begin(); pixel != values.end(); pixel += shape.back()) {
    if (!random.percent(shape.size() == 2 ? 15 : 3)) continue;
    if (random.percent(40)) std::fill_n(pixel, shape.back(), random.pick({0.0, size}));
    if (random.percent(20)) continue;
    pixel[random.between(0, shape.back() - 1)] =
        random.pick<double>({NAN, INFINITY, -INFINITY, 0x1p30 * size, -0x1p60});
  }
  return array(shape, values);
}

// What is wrong, if each sum may be off by that share of the sum of its terms' sizes.
std::string faults_beyond(double share, Session& session, const Net& net,
                          const Tensor& term_sizes) {
  Values tolerances = values_of(term_sizes);
  for (double& tolerance : tolerances) tolerance = std::isfinite(tolerance) ? share * tolerance : 0;
  return difference(run(session, net)[0], net[net.outputs()[0]], tolerances);
}

// Relative to the terms' sizes. BFMMLA rounds to odd, which errs twice as much as to the nearest.
double error_of_sums(const GatheredSubject& subject) {
  if (subject.is_named("in float16")) return 0x1p-8;
  return subject.name() == "neon-i8mm, in bfloat16" ? 0x1p-18 : 0x1p-19;
}

TEST(GatheredFloats, RoundOnlyTheirSums) {
  for_each_seed(
      20,
      [&](uint64_t seed) {
        Random random(seed);
        const LargeProduct product(random);
        const Tensor x = awkward_input(product.input, random);
        const Tensor weights = short_weights(product, random);
        Net net;
        net.output(net.add(product.op, {net.input(x), net.constant(weights)}));
        const Tensor term_sizes = evaluate(product.op, {absolute(x), absolute(weights)});
        for (const GatheredSubject& subject : float_subjects()) {
          const auto program = subject.compiled(net, 1 + static_cast<int>(seed % 3));
          EXPECT_TRUE(subject.is_used_by(*program))
              << subject.name() << ", PLAIT_TEST_SEED=" << seed;
          Session session(program);
          const double share = error_of_sums(subject);
          EXPECT_EQ(faults_beyond(share, session, net, term_sizes), "")
              << subject.name() << ", PLAIT_TEST_SEED=" << seed;
        }
      },
      2);
}

// Rounding towards zero, say, would err on one side in every term here, and so by far more.
TEST(GatheredFloats, RoundTheirFactorsToTheNearest) {
  Random random(1);
  const auto positive = [&](int64_t /*i*/) { return random.real(0.5, 2); };
  Net net;
  const TensorId y = net.add(FullyConnected{}, {net.input(generate({170, 256}, {}, positive)),
                                                net.constant(generate({224, 256}, {}, positive))});
  net.output(y);
  for (const GatheredSubject& subject : float_subjects()) {
    // Sums in float16 have a standard deviation of 2^-13 here, and six of those are allowed.
    const double share = subject.precision == Precision::float32    ? 0x1p-19
                         : subject.precision == Precision::bfloat16 ? 0x1p-10
                         : subject.is_named("in float16")           ? 0x1.8p-11
                                                                    : 0x1p-13;
    const auto program = subject.compiled(net);
    EXPECT_TRUE(subject.is_used_by(*program)) << subject.name();
    Session session(program);
    EXPECT_EQ(faults_beyond(share, session, net, net[y]), "") << subject.name();
  }
}

// In each case some large inputs meet weights that are meant to leave them out.
TEST(GatheredFloats, KeepSmallResultsBesideLargeOnes) {
  constexpr int64_t kSide = 256;
  Random random(2);
  const Tensor x = generate({10, kSide}, {}, [&](int64_t i) {
    return short_number(random.real(0.5, 1) * (i % kSide < kSide / 8 ? 0x1p12 : 1));
  });
  const auto dense = [&] { return short_number(random.real(0.5, 1)); };
  const std::vector<std::function<double(int64_t, int64_t)>> cases = {
      [](int64_t output, int64_t input) { return output == input ? 1 : 0; },
      [&](int64_t output, int64_t input) {
        return output % 7 == 0 && input < kSide / 8 ? 0 : dense();
      },
      [&](int64_t /*output*/, int64_t input) {
        return dense() * (input < kSide / 8 ? 0x1p-12 : 1);
      },
      [&](int64_t output, int64_t input) {
        return dense() * (output % 2 == 2 * input / kSide ? 1 : 0x1p-12);
      },
      [&](int64_t output, int64_t input) {
        return dense() * (input < kSide / 8 && output % 16 != 0 ? 0x1p-12 : 1);
      },
      [&](int64_t output, int64_t input) {
        return dense() * (input < kSide / 8 && output == 5 ? 0x1p-7 : 1);
      },
  };
  for (const auto& weight : cases) {
    const Tensor weights =
        generate({kSide, kSide}, {}, [&](int64_t i) { return weight(i / kSide, i % kSide); });
    Net net;
    net.output(net.add(FullyConnected{}, {net.input(x), net.constant(weights)}));
    for (const GatheredSubject& subject : float_subjects()) {
      Session session(subject.compiled(net));
      const double share = error_of_sums(subject);
      EXPECT_EQ(faults_beyond(share, session, net, net[net.outputs()[0]]), "")
          << subject.name() << ", case " << &weight - cases.data();
    }
  }
}

TEST(GatheredFloats, OverflowAndUnderflowNoSoonerThanThePlainSum) {
  Random random(3);
  const auto around = [&](double size) {
    return [&, size](int64_t /*i*/) { return short_number(random.real(0.5, 1) * size); };
  };
  for (const auto& [input, weight] : {std::pair{0x1p126, 0x1p-9}, std::pair{0x1p-124, 0x1p9}}) {
    Net net;
    const TensorId y =
        net.add(FullyConnected{}, {net.input(generate({7, 256}, {}, around(input))),
                                   net.constant(generate({224, 256}, {}, around(weight)))});
    net.output(y);
    for (const GatheredSubject& subject : float_subjects()) {
      Session session(subject.compiled(net));
      EXPECT_EQ(faults_beyond(0x1p-8, session, net, net[y]), "") << subject.name() << " " << input;
    }
  }
}

// With a bias, an activation, and what is fused after those.
Net large_layer(DType dtype, uint64_t seed) {
  Generator g(seed, dtype);
  const LargeProduct product(g.random);
  g.quantizes_dynamically = dtype == DType::f32 && seed % 2 == 1;
  g.extremes = dtype != DType::f32 && g.random.percent(30);
  TensorId y = g.product(product.op, g.input(product.input), product.filter, product.channel_axis);
  const Shape shape = g.net[y].shape;
  if (g.random.percent(50)) y = g.binary(y, g.input(shape), Binary::Kind::add);
  if (g.random.percent(30)) y = g.unary(y, Unary::Kind::hard_swish);
  if (g.random.percent(30)) y = g.concat({g.input(shape), y}, std::ssize(shape) - 1);
  g.net.output(y);
  return std::move(g.net);
}

TEST(GatheredFloats, HaveTheOrdinaryEpilogue) {
  for_each_seed(
      10,
      [&](uint64_t seed) {
        const Net net = large_layer(DType::f32, 2 * seed);
        const Tensor& expected = net[net.outputs()[0]];
        for (const GatheredSubject& subject : float_subjects()) {
          Session session(subject.compiled(net, 1 + static_cast<int>(seed % 2)));
          const double tolerance = subject.precision == Precision::float32
                                       ? net.tolerance(net.outputs()[0])
                                       : 0x1p-5 * magnitude_of(expected);
          EXPECT_EQ(difference(run(session, net)[0], expected, tolerance), "")
              << subject.name() << ", PLAIT_TEST_SEED=" << seed << "\n"
              << listing(net.model().main());
        }
      },
      4);
}

TEST(GatheredIntegers, AgreeWithReference) {
  std::vector<GatheredSubject> subjects;
  for (const cpu::InstructionSet& set : sets_to_gather_with()) {
    if (set.gathered.int8 != nullptr)
      subjects.push_back({set, Precision::float32, set.gathered.int8});
  }
  if (subjects.empty()) GTEST_SKIP() << "needs AMX, or AVX2 to emulate it";
  int used = 0;
  for_each_seed(24, [&](uint64_t seed) {
    const Net net =
        large_layer(std::array{DType::i8, DType::u8, DType::f32}[seed % 3], 2 * seed + 1);
    for (const GatheredSubject& subject : subjects) {
      const auto program = subject.compiled(net, 1 + static_cast<int>(seed % 2));
      used += subject.is_used_by(*program) ? 1 : 0;
      Session session(program);
      EXPECT_EQ(faults(session, net), "") << subject.name() << ", PLAIT_TEST_SEED=" << seed;
    }
  });
  EXPECT_GT(used, 0);
}

}  // namespace
}  // namespace plait::test
