// Each OpenCL call fails in turn, from compiling to the second run.
#include "support/opencl.h"

#include "base/hash.h"
#include "opencl_calls.h"
#include "support/cached_model.h"
#include "support/errors.h"
#include "support/folder.h"
#include "support/run.h"
#include "sweep.h"

namespace plait::test {
namespace {

// A gather, whose kernel can fail, and a product with packed weights; and beside them a branch for
// the cpu. Each `index` gives other results, so that a run cannot pass with those of the last one.
Net gather_and_multiply(int index) {
  Net net;
  const TensorId x = net.input(generate({3, 4}, {}, [&](int64_t i) { return (i + index) % 5; }));
  const TensorId indices = net.input(array({3}, {0, 1.0 * index, 1}, {DType::i32}));
  const TensorId rows = net.add(Gather{}, {x, indices});
  const TensorId product = net.add(FullyConnected{}, {rows, net.constant(pattern({4, 4}))});
  const TensorId negated = net.add(Unary{Unary::Kind::negate}, {x});
  net.output(net.add(Binary{}, {product, negated}));
  return net;
}

std::shared_ptr<const Program> on_two_backends(const Net& net, Executor executor,
                                               const Backends& opencl) {
  Options options{.threads = 1, .cache_folder = ""};
  options.rules = Rules::parse("*=opencl;2=cpu");
  options.executor = executor;
  return compile(net.model(), options, opencl);
}

// If the fault strikes, the work ends with an error that names the call, and succeeds next time.
void insist_on(FunctionRef<void()> work) {
  Fault& fault = opencl_calls().fault;
  const bool had_struck = fault.has_struck();
  const std::string message = fault.during([&] { return error_of(work); });
  EXPECT_FALSE(OpenclCalls::is_transferring()) << "the device may still use the caller's arrays";
  if (fault.has_struck() == had_struck) {
    EXPECT_EQ(message, error_of([] {}));
  } else {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "failed with CL_OUT_OF_RESOURCES", message);
    work();
  }
}

// `vary` also sends transfers through staging memory, as on a device with memory of its own.
class FailingDevice : public testing::TestWithParam<std::tuple<Executor, KernelSearch>> {
 protected:
  static const Backends& opencl() {
    static auto& opened = *new std::map<KernelSearch, Backends>;  // the driver may shut down first
    const KernelSearch search = std::get<KernelSearch>(GetParam());
    if (!opened.contains(search)) opened[search] = opencl_backend(search);
    return opened[search];
  }

  static std::shared_ptr<const Program> program_for(const Net& net) {
    return on_two_backends(net, std::get<Executor>(GetParam()), opencl());
  }

  const Net first = gather_and_multiply(0);
  const Net second = gather_and_multiply(2);
};

TEST_P(FailingDevice, GivesAnErrorAndThenTheRightResult) {
  program_for(first);  // which opens the queue that the back end keeps
  const int objects = opencl_calls().objects;
  sweep(opencl_calls().fault, [&] {
    EXPECT_EQ(opencl_calls().objects, objects);
    std::shared_ptr<const Program> program;
    insist_on([&] { program = program_for(first); });
    Session session(program);
    insist_on([&] { EXPECT_EQ(faults(session, first), ""); });
    insist_on([&] { EXPECT_EQ(faults(session, second), ""); });
  });
}

TEST_P(FailingDevice, DoesNotCarryABadIndexIntoTheNextRun) {
  Session session(program_for(first));
  const std::array<float, 12> x{};
  std::array<float, 12> y{};
  const std::array<int32_t, 3> beyond{0, 7, 0};
  sweep(opencl_calls().fault, [&] {
    EXPECT_EQ(faults(session, first), "");
    session.bind_input(0, x.data(), sizeof x);
    session.bind_input(1, beyond.data(), sizeof beyond);
    session.bind_output(0, y.data(), sizeof y);
    opencl_calls().fault.during([&] { EXPECT_THROW(session.run(), Error); });
    EXPECT_EQ(faults(session, second), "");
  });
}

INSTANTIATE_TEST_SUITE_P(
    Opencl, FailingDevice,
    testing::Combine(testing::Values(Executor::linear, Executor::dataflow, Executor::parallel),
                     testing::Values(KernelSearch::recall, KernelSearch::vary)));

TEST(Opencl, AWarmRunMovesNoCacheAcrossTheBus) {
  constexpr int64_t kCapacity = 4096;
  constexpr size_t kTokenBytes = kCacheDepth * sizeof(float);
  Session session(compile(cached_model(kCapacity), {.threads = 1, .cache_folder = ""},
                          opencl_backend(KernelSearch::recall)));
  ASSERT_EQ(faults_at_position(session, 0), "");
  for (int32_t position = 1; position < 5; ++position) {
    opencl_calls().bytes_transferred = 0;
    ASSERT_EQ(faults_at_position(session, position), "");
    EXPECT_GE(opencl_calls().bytes_transferred, 2 * kTokenBytes);  // the token, and its result
    EXPECT_LT(opencl_calls().bytes_transferred, 3 * kTokenBytes);
  }
}

// Only a GPU's kernels are searched. If only the packer builds, the search ends at once.
TEST(Opencl, ASearchReplacesADamagedTableButNotALaterOne) {
  OpenclCalls& calls = opencl_calls();
  calls.passes_for_gpu = true;
  const Backends opencl = opencl_backend(KernelSearch::measure);
  calls.passes_for_gpu = false;
  const TemporaryFolder folder;
  const DiskCache disk(folder.path());
  const std::string file =
      format("opencl-methods-{}.txt", fingerprint(opencl[BackendId{0}]->info().device));
  Net net;
  net.output(
      net.add(FullyConnected{}, {net.input(pattern({3, 4})), net.constant(pattern({4, 4}))}));

  calls.builds_left = 1;
  const auto after_search = [&](std::string_view stored) {
    disk.write(file, stored);
    EXPECT_ERROR(compile(net.model(), {.cache_folder = disk.folder()}, opencl), "clBuildProgram");
    return disk.read(file).value_or("");
  };
  EXPECT_TRUE(after_search("plait opencl m\xff").starts_with("plait opencl methods 1\nfloat32"));
  const std::string sound = "plait opencl methods 1\na = b\n";
  EXPECT_TRUE(after_search(sound).starts_with(sound + "float32"));
  EXPECT_EQ(after_search("plait opencl methods 2\nnew"), "plait opencl methods 2\nnew");
  calls.builds_left = INT_MAX;
}

class ModestGpu : public testing::Test {
 protected:
  ModestGpu() { calls.passes_for_gpu = true; }
  ~ModestGpu() override {
    calls.passes_for_gpu = false;
    calls.profile = calls.extensions = "";
    calls.kernel_group_limit = nullptr;
  }

  // On a back end of its own, which has yet to ask for any limit.
  static std::string faults_on_it(const Net& net) {
    return faults(net, {.threads = 1, .cache_folder = ""}, opencl_backend(KernelSearch::recall));
  }

  OpenclCalls& calls = opencl_calls();
};

// Its tiles and its long reduction would have groups of 256, and its other kernels groups of 64.
Net kernels_with_teams() {
  Net net;
  const TensorId x = net.input(pattern({1, 16, 16, 64}));
  net.output(net.add(Conv{}, {x, net.constant(pattern({64, 3, 3, 64}))}));
  const TensorId rows = net.input(pattern({2, 1001}));
  net.output(net.add(Reduce{}, {rows, net.integers({1})}));
  net.output(net.add(Softmax{}, {rows}));
  net.output(net.add(BatchMatMul{.transpose_b = true}, {rows, rows}));
  net.output(net.add(Attention{}, {x, x, x}));
  return net;
}

TEST_F(ModestGpu, GetsNoLargerGroupsThanEachKernelAllows) {
  for (const size_t limit : {128, 64, 24, 8}) {
    calls.kernel_group_limit = [=](const std::string& /*options*/) { return limit; };
    EXPECT_EQ(faults_on_it(kernels_with_teams()), "") << limit;
  }
}

// Only binding shows that the product writes into the middle of the joined rows.
TEST_F(ModestGpu, MayAllowLessForUnalignedOperands) {
  int asked = 0;
  calls.kernel_group_limit = [&](const std::string& options) -> size_t {
    if (options.find("ALIGNED_OUTPUT=0") == std::string::npos) return SIZE_MAX;
    ++asked;
    return 32;
  };
  Net net;
  const TensorId x = net.input(pattern({1, 16, 16, 3}));
  const TensorId y = net.add(Conv{}, {x, net.constant(pattern({64, 1, 1, 3}))});
  net.output(net.add(Concat{3}, {x, y}));
  EXPECT_EQ(faults_on_it(net), "");
  EXPECT_GT(asked, 0);
}

TEST_F(ModestGpu, WithAnEmbeddedProfileNeeds64BitIntegers) {
  calls.profile = "EMBEDDED_PROFILE";
  calls.extensions = "cl_khr_fp16";
  EXPECT_ERROR(opencl_backend(KernelSearch::recall), "embedded profile without 64-bit integers");
  calls.extensions = "cl_khr_fp16 cles_khr_int64";
  EXPECT_NO_THROW(opencl_backend(KernelSearch::recall));
}

TEST_F(ModestGpu, IsFlushedDuringALongPartition) {
  Net net;
  TensorId x = net.input(pattern({2, 4}));
  for (int i = 0; i < 50; ++i) x = net.add(Softmax{}, {x});
  net.output(x);
  calls.flushes = 0;
  EXPECT_EQ(faults_on_it(net), "");
  EXPECT_EQ(calls.flushes, 3);
}

}  // namespace
}  // namespace plait::test
