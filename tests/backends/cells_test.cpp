// The cpu's recurrent layers against the reference, on every instruction set: integers bit for bit.
#include <gtest/gtest.h>

#include <cmath>

#include "backends/cpu/cpu.h"
#include "candidates.h"
#include "support/listing.h"
#include "support/random.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

class RandomLayer {
 public:
  // Every tenth seed's is large enough to be shared between threads, and every twentieth's is long
  // enough for several bands.
  RandomLayer(uint64_t seed, bool is_integer)
      : random_(seed),
        is_integer_(is_integer),
        batch_(random_.between(1, 5)),
        inputs_(random_.between(1, seed % 10 == 9 ? 300 : 40)),
        units_(random_.between(1, seed % 10 == 9 ? 150 : 40)),
        steps_(seed % 20 == 19 ? random_.between(200, 300) : random_.between(0, 5)) {}

  Net rnn() {
    const Rnn rnn{traversal(), random_.pick({Nonlinearity::tanh, Nonlinearity::logistic})};
    return finish(rnn, 1,
                  {sequence(rnn.traversal), fed({batch_, units_}, {}), matrix(units_, inputs_),
                   matrix(units_, units_), bias(units_), lengths()});
  }

  Net gru() {
    const Gru gru{traversal(), random_.percent(50)};
    return finish(gru, 1,
                  {sequence(gru.traversal), fed({batch_, units_}, {}), matrix(3 * units_, inputs_),
                   matrix(2 * units_, units_), matrix(units_, units_), bias(3 * units_),
                   bias(3 * units_), lengths()});
  }

  Net lstm() {
    Lstm lstm{traversal(), Nonlinearity::tanh, random_.percent(50), random_.pick({0.0F, 0.8F})};
    lstm.scales.gates.fill({2e-3F, 2e-3F, 2e-5F, 3e-5F, 3e-4F});
    lstm.scales.projection = 2e-3F;
    lstm.scales.unprojected = 1.0F / 128;
    const bool projects = random_.percent(50);
    const int64_t outputs = projects ? random_.between(1, 40) : units_;
    const int64_t sums = lstm.gates() * units_;
    const Encoding cell = stored(DType::i16, std::exp2(-random_.between(9, 15)));
    const bool normalizes = random_.percent(50) && (is_integer_ || units_ > 8);
    return finish(
        lstm, 2,
        {sequence(lstm.traversal), fed({batch_, outputs}, activations()),
         fed({batch_, units_}, cell), matrix(sums, inputs_), matrix(sums, outputs), bias(sums),
         random_.percent(50) ? factors(sums - units_) : kAbsent,
         normalizes ? factors(sums) : kAbsent, projects ? matrix(outputs, units_) : kAbsent,
         projects ? bias(outputs) : kAbsent, lengths()});
  }

  // The form that has a kernel of its own.
  Net usual_lstm() {
    const Lstm lstm{traversal()};
    std::vector inputs{sequence(lstm.traversal),   fed({batch_, units_}, {}),
                       fed({batch_, units_}, {}),  matrix(4 * units_, inputs_),
                       matrix(4 * units_, units_), bias(4 * units_)};
    inputs.resize(Lstm::kLengths, kAbsent);
    inputs.push_back(lengths());
    return finish(lstm, 2, inputs);
  }

  Net svdf() {
    const Svdf svdf{static_cast<int32_t>(random_.between(1, 3))};
    const int64_t filters = units_ * svdf.rank;
    const int64_t length = random_.between(1, 9);
    return finish(
        svdf, 1,
        {fed({batch_, inputs_}, activations()),
         fed({batch_, filters * length}, stored(DType::i16, 1e-4)),
         net_.constant(values({filters, inputs_}, stored(DType::i8, 1e-3), 0.1)),
         net_.constant(values({filters, length}, stored(DType::i16, 2e-6), 0.3)), bias(units_)});
  }

 private:
  Encoding stored(DType dtype, double scale = 0, int64_t zero_point = 0) const {
    if (!is_integer_) return {};
    if (scale == 0) return {dtype};
    return {dtype, {{static_cast<float>(scale)}, {static_cast<int32_t>(zero_point)}}};
  }
  Encoding activations() { return stored(DType::i8, 1.0 / 128, random_.between(-40, 40)); }
  Traversal traversal() { return {random_.percent(50), random_.percent(50)}; }

  Tensor values(const Shape& shape, const Encoding& encoding, double reach = 1) {
    const int64_t most = std::min<int64_t>(range_of(encoding.dtype).max, INT16_MAX);
    return generate(shape, encoding, [&](int64_t /*index*/) {
      return is_integer_ ? static_cast<double>(random_.between(-most - 1, most))
                         : random_.real(-reach, reach);
    });
  }
  TensorId fed(const Shape& shape, const Encoding& encoding) {
    return net_.input(values(shape, encoding));
  }
  TensorId sequence(Traversal order) {
    return fed(order.time_major ? Shape{steps_, batch_, inputs_} : Shape{batch_, steps_, inputs_},
               activations());
  }
  TensorId lengths() {
    if (is_integer_ || random_.percent(50)) return kAbsent;
    return net_.input(generate({batch_}, {DType::i32}, [&](int64_t /*index*/) {
      return static_cast<double>(random_.between(0, steps_));
    }));
  }
  TensorId matrix(int64_t rows, int64_t columns) {
    return net_.constant(values({rows, columns}, stored(DType::i8), 1 / std::sqrt(columns)));
  }
  TensorId bias(int64_t count) { return net_.constant(values({count}, stored(DType::i32))); }
  TensorId factors(int64_t count) { return net_.constant(values({count}, stored(DType::i16))); }

  Net finish(const Attributes& layer, size_t states, const std::vector<TensorId>& inputs) {
    std::vector<Encoding> encodings;
    encodings.reserve(states + 1);
    for (size_t i = 0; i <= states; ++i) encodings.push_back(encoding_of(net_[inputs[i]]));
    for (const TensorId output : net_.add_many(layer, inputs, encodings)) net_.output(output);
    return std::move(net_);
  }

  Random random_;
  bool is_integer_;
  int64_t batch_;
  int64_t inputs_;
  int64_t units_;
  int64_t steps_;
  Net net_;
};

void check_layers(Net (RandomLayer::*make)(), bool is_integer) {
  for_each_seed(60, [&](uint64_t seed) {
    const Net net = (RandomLayer(seed, is_integer).*make)();
    const Model model = net.model();
    const Graph& graph = model.main();
    ASSERT_EQ(cpu::make_backend()->refusal(graph, graph.operations[OperationId{}]), std::nullopt);
    for (const std::string& set : cpu::instruction_sets()) {
      for (const int threads : {1, 3}) {
        EXPECT_EQ(faults(net, {.threads = threads,
                               .backends = {"cpu"},
                               .backend_options = {{"instruction-set", set}}}),
                  "")
            << "PLAIT_TEST_SEED=" << seed << " on " << set << "\n"
            << listing(graph);
      }
    }
  });
}

TEST(RandomCells, Rnn) { check_layers(&RandomLayer::rnn, false); }
TEST(RandomCells, Gru) { check_layers(&RandomLayer::gru, false); }
TEST(RandomCells, UsualLstm) { check_layers(&RandomLayer::usual_lstm, false); }
TEST(RandomCells, FloatLstm) { check_layers(&RandomLayer::lstm, false); }
TEST(RandomCells, IntegerLstm) { check_layers(&RandomLayer::lstm, true); }
TEST(RandomCells, FloatSvdf) { check_layers(&RandomLayer::svdf, false); }
TEST(RandomCells, IntegerSvdf) { check_layers(&RandomLayer::svdf, true); }

TEST(RandomCells, WithSpecialValues) {
  for (const auto make : {&RandomLayer::rnn, &RandomLayer::gru, &RandomLayer::usual_lstm}) {
    for_each_seed(15, [&](uint64_t seed) {
      check_special_values((RandomLayer(seed, /*is_integer=*/false).*make)(), seed);
    });
  }
}

}  // namespace
}  // namespace plait::test
