// What the conformance suite does not show: threads, fusion, and the edges of the device's memory.
#include "support/opencl.h"

#include <gtest/gtest.h>

#include <thread>

#include "support/errors.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"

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
  const auto program = program_of(net);
  std::array<std::string, 4> reports;
  {
    std::vector<std::jthread> threads;
    threads.reserve(reports.size());
    for (std::string& report : reports) {
      threads.emplace_back([&] {
        Session session(program);
        for (int run = 0; run < 20; ++run) report += faults(session, net);
      });
    }
  }
  for (const std::string& report : reports) EXPECT_EQ(report, "");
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
