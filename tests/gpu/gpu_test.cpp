// What the GPU layer asks of a device. tests/opencl/ checks the numbers that come of it.
#include <gtest/gtest.h>

#include "paper_device.h"
#include "support/gpu_nets.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

class GpuLayer : public testing::Test {
 protected:
  std::shared_ptr<const Program> program_of(const Net& net,
                                            Executor executor = Executor::linear) const {
    return compile(net.model(), {.threads = 1, .executor = executor, .cache_folder = ""}, backends);
  }

  void run_once(const Net& net) const {
    Session session(program_of(net));
    run(session, net);
  }

  Tally tally;
  Backends backends = backends_of({paper_backend(tally)});
};

Net softmaxes(int count) {
  Net net;
  TensorId x = net.input(pattern({2, 4}));
  for (int i = 0; i < count; ++i) x = net.add(Softmax{}, {x});
  net.output(x);
  return net;
}

// The device itself checks each launch.
TEST_F(GpuLayer, LaunchesSayWhatTheyReadAndWrite) {
  backends = backends_of({paper_backend(tally, {.kernel_search = KernelSearch::vary})});
  for_each_seed(5, [&](uint64_t seed) {
    for (const OperationSubject& subject : operation_subjects()) {
      SCOPED_TRACE(format("{}, PLAIT_TEST_SEED={}", subject.name, seed));
      if (subject.on_opencl && subject.dtype == DType::f32)
        run_once(random_operation(subject, seed));
    }
    for (const DType dtype : {DType::f32, DType::i8}) {
      run_once(random_graph(dtype, seed));
      run_once(random_blocks(dtype, seed));
    }
  });
  EXPECT_FALSE(tally.launches.empty());
}

TEST_F(GpuLayer, APartitionIsRecordedOnceAndThenReplayed) {
  const Net net = softmaxes(5);
  for (const Executor executor : {Executor::linear, Executor::dataflow, Executor::parallel}) {
    Session session(program_of(net, executor));
    tally = {};
    for (int i = 0; i < 3; ++i) run(session, net);
    EXPECT_EQ(tally.recordings, 1);
    EXPECT_EQ(tally.replays, 3);
    EXPECT_EQ(tally.launches.size(), 15);
  }
}

TEST_F(GpuLayer, AStepThatIsBoundAnewIsRecordedAnew) {
  const auto program = program_of(softmaxes(1));
  const Plan& plan = *program->declared_plan();
  const Step& step = *plan.steps.at(1).step;
  const auto queue = backends[BackendId{0}]->open_queue();
  const auto memory = queue->allocate(128);
  const Tensor all = pattern({32});
  queue->upload(all, all.constant.data(), {.memory = memory.get()});
  const auto bind_at = [&](size_t offset) {
    const Buffers buffers(plan.locations.size(), {.memory = memory.get(), .offset = offset});
    return step.bind({buffers, {}}, *queue);
  };
  std::array tasks{bind_at(0), bind_at(32)};
  const auto offset_of_last_launch = [&] {
    queue->record_or_replay([&] {
      Crew alone;
      for (const auto& task : tasks) task->run(alone);
    });
    return std::get<gpu::Operand>(tally.launches.back().arguments.at(1)).region.start.offset;
  };
  EXPECT_EQ(offset_of_last_launch(), 32);
  tasks[1] = bind_at(64);
  EXPECT_EQ(offset_of_last_launch(), 64);
  EXPECT_EQ(offset_of_last_launch(), 64);
  EXPECT_EQ(tally.recordings, 2);
}

Net one_token(int64_t length, bool transposed_keys) {
  Net net;
  const Shape cache{2, length, 8};
  const TensorId keys = net.input(pattern(transposed_keys ? Shape{2, 8, length} : cache));
  net.output(net.add(Attention{.groups_heads = true, .transposed_keys = transposed_keys},
                     {net.input(pattern({6, 1, 8})), keys, net.input(pattern(cache))}));
  return net;
}

TEST_F(GpuLayer, ANewLengthOfAttentionBuildsNoProgram) {
  for (const int64_t length : {1, 2, 7, 64, 65, 1000, 4097}) {
    for (const bool transposed_keys : {false, true}) run_once(one_token(length, transposed_keys));
  }
  EXPECT_EQ(tally.programs, 1);
}

TEST_F(GpuLayer, AttentionNeedsNoRoomForItsScores) {
  Net net;
  const TensorId x = net.input(pattern({1, 1024, 4}));
  net.output(net.add(Attention{}, {x, x, x}));
  EXPECT_LT(program_of(net)->declared_plan()->arena_bytes, 1024 * 1024 * sizeof(float) / 8);
}

// A norm, one product or three, the attention, and a product with the residual.
TEST_F(GpuLayer, SplittingAndJoiningHeadsLaunchesNothing) {
  for (const uint64_t seed : {0, 1}) {
    tally = {};
    run_once(transformer_layer(seed));
    const auto is_step = [](const gpu::Launch& launch) {
      return !std::string_view(launch.kernel.name).starts_with("pack");
    };
    EXPECT_EQ(std::ranges::count_if(tally.launches, is_step), seed == 0 ? 6 : 4);
  }
}

TEST_F(GpuLayer, AnUpdateInPlaceWritesOnlyItsBlock) {
  Net net;
  const TensorId cache = net.input(pattern({2, 1000, 8}));
  const TensorId start = net.input(array({3}, {0, 17, 0}, {DType::i32}));
  net.output(net.add(UpdateSlice{}, {cache, net.input(pattern({2, 1, 8})), start}));
  run_once(net);
  ASSERT_EQ(tally.launches.size(), 1);
  EXPECT_EQ(tally.launches[0].groups, 1);
}

}  // namespace
}  // namespace plait::test
