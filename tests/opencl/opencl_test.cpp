// What the conformance suite does not show: threads, fusion, and the edges of the device's memory.
#include "support/opencl.h"

#include <gtest/gtest.h>

#include <numeric>

#include "backends/cpu/cpu.h"
#include "base/hash.h"
#include "support/errors.h"
#include "support/folder.h"
#include "support/gpu_nets.h"
#include "support/puppet.h"
#include "support/random.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

class Opencl : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_opencl()) GTEST_SKIP() << "the opencl plug-in was not built";
  }

  static std::shared_ptr<const Program> program_of(const Net& net) {
    return compile(net.model(), {.threads = 1, .cache_folder = ""}, opencl_backend());
  }
};

TEST_F(Opencl, SessionsOfOneProgramRunOnSeveralThreads) {
  const Net net = random_graph(DType::i8, 3);
  EXPECT_EQ(faults_on_threads(program_of(net), net, /*threads=*/4, /*runs=*/20), "");
}

TEST_F(Opencl, AProductItsResidualAndItsPreluAreOneStep) {
  Net net;
  const TensorId x = net.input(pattern({1, 3, 3, 5}));
  const TensorId product = net.add(Conv{}, {x, net.constant(pattern({5, 1, 1, 5}))});
  const TensorId sum = net.add(Binary{Binary::Kind::add}, {product, x});
  net.output(net.add(Binary{Binary::Kind::prelu}, {sum, net.constant(pattern({5}))}));
  const auto program = program_of(net);

  const auto& steps = program->declared_plan()->steps;
  ASSERT_EQ(steps.size(), 3);  // with the two transfers
  EXPECT_EQ(steps[1].info().operations.size(), 3);
  Session session(program);
  EXPECT_EQ(faults(session, net), "");
}

// On a CPU device nothing else reaches the tiled kernel. PoCL compiles for a second in each case.
TEST_F(Opencl, AnyTilingAgreesWithReference) {
  const Backends varied = opencl_backend(KernelSearch::vary);
  std::vector<OperationSubject> subjects = operation_subjects();
  std::erase_if(subjects, [](const OperationSubject& subject) {
    const auto is = [&](const char* kind) {
      return subject.name == format("{}_{}", kind, subject.dtype);
    };
    return !subject.on_opencl || !(is("conv") || is("pointwise") || is("fully_connected"));
  });
  ASSERT_FALSE(subjects.empty());
  for_each_seed(12, [&](uint64_t seed) {
    const Net net = random_operation(subjects[seed % subjects.size()], seed);
    EXPECT_EQ(faults(net, {.cache_folder = ""}, varied), "") << "PLAIT_TEST_SEED=" << seed;
  });
}

TEST_F(Opencl, AnyTilingOfABatchedProductAgreesWithReference) {
  const Backends varied = opencl_backend(KernelSearch::vary);
  for_each_seed(8, [&](uint64_t seed) {
    Random random(seed);
    const BatchMatMul op{seed % 2 == 1, seed / 2 % 2 == 1};
    const int64_t unit = random.pick({1, 4});  // multiples of four are read as vectors
    const auto [rows, depth, columns] = std::array{
        random.between(1, 70), unit * random.between(1, 60), unit * random.between(1, 20)};
    const auto side = [&](const Shape& batch, int64_t down, int64_t across, bool is_transposed) {
      if (is_transposed) std::swap(down, across);
      return generate({batch[0], batch[1], down, across}, {},
                      [&](int64_t /*index*/) { return random.real(-1, 1); });
    };
    Net net;
    net.output(
        net.add(op, {net.input(side({2, random.pick({1, 3})}, rows, depth, op.transpose_a)),
                     net.input(side({random.pick({1, 2}), 3}, depth, columns, op.transpose_b))}));
    EXPECT_EQ(faults(net, {.cache_folder = ""}, varied), "") << "PLAIT_TEST_SEED=" << seed;
  });
}

// Random cases are too small for the largest tiles, for two blocks of results, or for many parts.
TEST_F(Opencl, LargeAttentionAgreesWithReference) {
  struct Case {
    int64_t heads, rows, length, size;
  };
  for (const auto [heads, rows, length, size] :
       {Case{2, 1, 3001, 128}, {2, 9, 700, 136}, {40, 130, 130, 8}, {24, 100, 100, 72}}) {
    Random random(length);
    const auto noise = [&](const Shape& shape) {
      return generate(shape, {}, [&](int64_t /*index*/) { return random.real(-2, 2); });
    };
    Net net;
    const TensorId position = net.input(array({}, {1.0 * (length - rows - 2)}, {DType::i32}));
    net.output(
        net.add(Attention{.ahead = 0, .groups_heads = true},
                {net.input(noise({2 * heads, rows, size})), net.input(noise({heads, length, size})),
                 net.input(noise({heads, length, size})), kAbsent, position}));
    EXPECT_EQ(faults(net, {.cache_folder = ""}, opencl_backend()), "") << length;
  }
}

TEST_F(Opencl, AttentionReadsAndWritesThroughViews) {
  int absorbed = 0;
  for_each_seed(300, [&](uint64_t seed) {
    const Net net = viewed_attention(seed);
    const auto program = program_of(net);
    Session session(program);
    EXPECT_EQ(faults(session, net), "") << "PLAIT_TEST_SEED=" << seed;
    for (const PlannedStep& step : program->declared_plan()->steps)
      absorbed += step.info().operations.size() > 3 ? 1 : 0;
  });
  EXPECT_GT(absorbed, 10);
}

TEST_F(Opencl, TensorsInSixteenBitsLoseNoMoreThanThat) {
  for (const Precision precision : {Precision::float16, Precision::bfloat16}) {
    const bool is_half = precision == Precision::float16;
    const Net net = is_half ? branching_network(0) : transformer_layer(1);
    const auto program = compile(net.model(), {.threads = 1, .cache_folder = ""},
                                 opencl_backend(KernelSearch::recall, precision));
    const double error = relative_error(program, net);
    EXPECT_GT(error, 1e-5);
    EXPECT_LT(error, is_half ? 2e-3 : 2e-2);
  }
}

// Their sum overflows until it is divided by that of the weights.
TEST_F(Opencl, AttentionAveragesHugeValues) {
  for (const int64_t length : {8, 1024}) {
    const auto filled = [](const Shape& shape, double value) {
      return generate(shape, {}, [=](int64_t /*index*/) { return value; });
    };
    Net net;
    net.output(
        net.add(Attention{}, {net.input(filled({1, 4}, 0)), net.input(filled({length, 4}, 1)),
                              net.input(filled({length, 4}, 0x1p127))}));
    Session session(program_of(net));
    EXPECT_EQ(values_of(run(session, net)[0]), Values(4, 0x1p127)) << length;
  }
}

TEST_F(Opencl, ADepthwiseLayerInsideTheNextAgreesWithReference) {
  const Backends varied = opencl_backend(KernelSearch::vary);
  const auto is_pair = [](const PlannedStep& step) {
    return step.info().kernel.starts_with("depthwise + ");
  };
  for (const DType dtype : {DType::f32, DType::i8}) {
    uint64_t seed = 0;
    for_each_seed(3, [&](uint64_t /*count*/) {
      for (const uint64_t end = seed + 100; seed < end;) {
        const Net net = random_blocks(dtype, seed++);
        const auto program = compile(net.model(), {.threads = 1, .cache_folder = ""}, varied);
        if (std::ranges::none_of(program->declared_plan()->steps, is_pair)) continue;
        Session session(program);
        EXPECT_EQ(faults(session, net), "") << to_string(dtype) << ", seed " << seed - 1;
        return;
      }
      ADD_FAILURE() << "none of 100 cases has such a pair";
    });
  }
}

// Other tiles still read the pixels that one has finished with.
TEST_F(Opencl, APairNeverWritesOverItsOwnInput) {
  Net net;
  const TensorId x = net.add(Unary{Unary::Kind::negate}, {net.input(pattern({1, 19, 19, 8}))});
  const Conv same{{.same = true}, Conv::Filter::ihwo};
  const TensorId filtered = net.add(same, {x, net.constant(pattern({1, 3, 3, 8}))});
  const TensorId mixed = net.add(Conv{}, {filtered, net.constant(pattern({8, 1, 1, 8}))});
  net.output(net.add(Binary{Binary::Kind::add}, {mixed, x}));

  const TemporaryFolder cache;
  const Backends backends = opencl_backend();
  const std::string device = backends[BackendId{0}]->info().device;
  DiskCache(cache.path())
      .write(format("opencl-methods-{}.txt", fingerprint(device)),
             "plait opencl methods 1\n"
             "float32 1x19x19 1x1/1x1 8>8 after 1x19x19 3x3/1x1 8>8 in 8 = 32x32x16 by 4x4\n");
  const auto program = compile(net.model(), {.threads = 1, .cache_folder = cache.path()}, backends);
  const StepInfo& pair = program->declared_plan()->steps.at(2).info();
  EXPECT_EQ(pair.kernel, "depthwise + tiles of 32x32x16 by 4x4");
  EXPECT_TRUE(pair.overwritable.empty());
  Session session(program);
  EXPECT_EQ(faults(session, net), "");
}

TEST_F(Opencl, AStoredMethodIsUsedIfItIsSound) {
  Net net;
  net.output(
      net.add(Conv{}, {net.input(pattern({1, 5, 5, 40})), net.constant(pattern({8, 1, 1, 40}))}));
  const Backends backends = opencl_backend();
  const std::string device = backends[BackendId{0}]->info().device;
  const TemporaryFolder cache;
  const auto kernel_by = [&](int version, const char* method) {
    DiskCache(cache.path())
        .write(format("opencl-methods-{}.txt", fingerprint(device)),
               format("plait opencl methods {}\nnoise\nfloat32 1x5x5 1x1/1x1 40>8 = {}\n", version,
                      method));
    const auto program =
        compile(net.model(), {.threads = 1, .cache_folder = cache.path()}, backends);
    Session session(program);
    EXPECT_EQ(faults(session, net), "") << method;
    return program->declared_plan()->steps.at(1).info().kernel;
  };
  const std::string usual = program_of(net)->declared_plan()->steps.at(1).info().kernel;
  EXPECT_EQ(kernel_by(1, "32x32x16 by 4x4, 3 parts"), "tiles of 32x32x16 by 4x4, 3 parts");
  EXPECT_EQ(kernel_by(1, "32x32x16 by 4x4, specialized"), "tiles of 32x32x16 by 4x4, specialized");
  EXPECT_EQ(kernel_by(1, "32x32x16 by 4x4, 32 parts"), usual);  // more parts than inputs
  EXPECT_EQ(kernel_by(2, "32x32x16 by 4x4, 3 parts"), usual);
}

TEST_F(Opencl, LargeTeamsAgreeWithReference) {
  for (const Encoding& encoding : {Encoding{}, int8(0.05F, 3)}) {
    Net net;
    const TensorId x = net.input(pattern({1, 40, 33, 3}, encoding));
    for (const Pool::Kind kind : {Pool::Kind::average, Pool::Kind::max}) {
      net.output(net.add(Pool{kind, 39, 33}, {x}));
      net.output(net.add(Pool{kind, 9, 7, {{.stride = 9}, {.stride = 8}, /*same=*/true}}, {x}));
    }
    net.output(net.add(Reduce{}, {x, net.integers({1, 2})}));
    net.output(net.add(Softmax{}, {net.input(pattern({2, 1001}, encoding))}));
    EXPECT_EQ(faults(net, {.cache_folder = ""}, opencl_backend()), "");
  }
}

// The tensor is larger than the staging memory, and goes up again before anyone has waited for it.
TEST_F(Opencl, StagedTransfersKeepTheirOrder) {
  const auto queue = opencl_backend(KernelSearch::vary)[BackendId{0}]->open_queue();
  const Tensor tensor{.shape = {2'300'001}};
  std::vector<float> source(tensor.elements());
  std::iota(source.begin(), source.end(), 0.0F);
  std::vector<float> between(source.size());
  std::vector<float> result(source.size());
  const auto bytes = [](std::vector<float>& values) {
    return std::as_writable_bytes(std::span(values)).data();
  };
  const auto memory = queue->allocate(2 * tensor.bytes());
  const Buffer first{.memory = memory.get()};
  const Buffer second{.memory = memory.get(), .offset = tensor.bytes()};
  queue->upload(tensor, bytes(source), first);
  queue->download(tensor, first, bytes(between));
  queue->upload(tensor, bytes(between), second);
  queue->download(tensor, second, bytes(result));
  queue->finish();
  EXPECT_TRUE(result == source);
}

// There are more events than the stream keeps apart, and the first is waited for last.
TEST_F(Opencl, AnEventDeliversTheDownloadsBeforeIt) {
  const Tensor tensor = array({2}, {3, 4});
  for (const Backends& backends : {opencl_backend(), opencl_backend(KernelSearch::vary)}) {
    const auto queue = backends[BackendId{0}]->open_queue();
    const auto memory = queue->allocate(tensor.bytes());
    queue->upload(tensor, tensor.constant.data(), {.memory = memory.get()});
    std::array<std::array<float, 2>, 20> results{};
    std::vector<Event> events;
    for (auto& result : results) {
      queue->download(tensor, {.memory = memory.get()}, reinterpret_cast<std::byte*>(&result));
      events.push_back(queue->mark());
    }
    for (const size_t i : {1, 7, 19, 0}) {
      queue->wait(events[i]);
      EXPECT_EQ(results[i], (std::array<float, 2>{3, 4})) << i;
    }
    queue->finish();
  }
}

TEST_F(Opencl, AnIndexOutOfRangeStopsTheRunBeforeTheHostGoesOn) {
  const auto host = puppet_of(cpu::make_backend());
  Net net;
  const TensorId indices = net.input(array({2}, {2, 0}, {DType::i64}));
  net.output(net.add(Softmax{}, {net.add(Gather{}, {net.constant(pattern({3, 4})), indices})}));
  Session session(compile(
      net.model(), {.threads = 1, .rules = Rules::parse("*=opencl;1=cpu"), .cache_folder = ""},
      backends_of({opencl_backend()[BackendId{0}], host})));
  const std::array<int64_t, 2> beyond{1, 3};
  session.bind_input(0, beyond.data(), sizeof beyond);
  EXPECT_ERROR(session.run(), "out of range for an axis of length 3");
  EXPECT_EQ(host->steps_run, 0);
  EXPECT_EQ(faults(session, net), "");
}

TEST_F(Opencl, AnIndexOutOfRangeFailsThatRunAlone) {
  Net net;
  const TensorId indices = net.input(array({2}, {2, 0}, {DType::i64}));
  net.output(net.add(Gather{}, {net.constant(pattern({3, 4})), indices}));
  Session session(program_of(net));
  const std::array<int64_t, 2> beyond{1, 3};
  session.bind_input(0, beyond.data(), sizeof beyond);
  EXPECT_ERROR(session.run(), "out of range for an axis of length 3");
  EXPECT_EQ(faults(session, net), "");
}

TEST_F(Opencl, TransfersTouchOnlyTheirTensor) {
  const auto queue = opencl_backend()[BackendId{0}]->open_queue();
  const Tensor whole = array({6}, {1, 2, 3, 4, 5, 6}, int8(1));
  const Tensor part = array({3}, {7, 8, 9}, int8(1));
  const auto memory = queue->allocate(whole.bytes());
  std::array<int8_t, 6> result{};
  queue->upload(whole, whole.constant.data(), {.memory = memory.get()});
  queue->upload(part, part.constant.data(), {.memory = memory.get(), .offset = 1});
  queue->download(whole, {.memory = memory.get()}, reinterpret_cast<std::byte*>(result.data()));
  queue->finish();
  EXPECT_EQ(result, (std::array<int8_t, 6>{1, 7, 8, 9, 5, 6}));
}

TEST_F(Opencl, AFailedCallIsNamedAndLeavesTheQueueUsable) {
  const auto queue = opencl_backend()[BackendId{0}]->open_queue();
  const Tensor tensor = pattern({4});
  const auto memory = queue->allocate(tensor.bytes());
  EXPECT_ERROR(queue->allocate(SIZE_MAX / 2), "bytes are needed in one buffer");
  EXPECT_ERROR(queue->upload(tensor, tensor.constant.data(), {.memory = memory.get(), .offset = 4}),
               "clEnqueueWriteBuffer");
  queue->upload(tensor, tensor.constant.data(), {.memory = memory.get()});
  EXPECT_NO_THROW(queue->finish());
}

}  // namespace
}  // namespace plait::test
