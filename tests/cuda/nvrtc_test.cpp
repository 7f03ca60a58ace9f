// Every kernel, in each of its types, compiles with the real NVRTC for each generation of card. No
// driver is needed, as the card is on paper.
#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "../gpu/paper_device.h"
#include "backends/cuda/compiler.h"
#include "backends/cuda/discovery.h"
#include "backends/gpu/sources.h"
#include "support/gpu_nets.h"
#include "support/packed_layer.h"
#include "support/simulated.h"

namespace plait::test {
namespace {

constexpr int kDriverVersion = 13000;

class Nvrtc : public testing::TestWithParam<int> {
 protected:
  Backends backend_for(Precision precision, KernelSearch search = KernelSearch::recall) {
    PaperGpu card{cuda::capabilities_of(GetParam(), kDriverVersion), cuda::dialect()};
    card.capabilities.description = format("a card of {} on paper", GetParam());
    card.capabilities.compute_units = 16;
    card.capabilities.pooled_local_bytes = 64 << 10;
    card.compile = [this](const gpu::Source& source, bool is_cached) {
      std::string code = is_cached ? "" : compiler_.compile(source, GetParam());
      const std::lock_guard lock(mutex_);
      compiled.insert(source.name);
      return code;
    };
    return backends_of(
        {paper_backend(tally_, {{{"precision", to_string(precision)}}, search}, card)});
  }

  void build(const Net& net, const Backends& backends) const {
    compile(net.model(), options, backends);
  }

  const Options options{.threads = 1, .cache_folder = PLAIT_KERNEL_CACHE};
  std::set<std::string> compiled;

 private:
  cuda::Compiler compiler_{kDriverVersion};
  Tally tally_;
  std::mutex mutex_;
};

INSTANTIATE_TEST_SUITE_P(, Nvrtc, testing::Values(75, 87, 90), testing::PrintToStringParamName());

TEST_P(Nvrtc, CompilesEveryKernel) {
  uint64_t seed = 0;
  for (const Precision precision :
       {Precision::float32, Precision::tf32, Precision::float16, Precision::bfloat16}) {
    const Backends varied = backend_for(precision, KernelSearch::vary);
    build(exact_product(DType::f32, ++seed), varied);
    build(exact_product(seed % 2 == 0 ? DType::f32 : DType::i8, seed + 4), varied);
    if (storage_for(precision) != DType::f32) build(inner_attention(seed), varied);
  }
  build(branching_network(0), backend_for(Precision::float16));
  build(transformer_layer(1), backend_for(Precision::float32));

  const Backends usual = backend_for(Precision::float32);
  for (const Net& net : other_kernels()) build(net, usual);
  PackedLayer(0).faults(options, usual);  // of which there are many, on paper

  // Some sizes draw the batched product without tiles, which only tuning would otherwise try.
  for (int64_t rows = 1; rows < 100 && !compiled.contains("batched.cl"); ++rows) {
    Net net;
    const TensorId x = net.input(pattern({rows, 1, 1}));
    net.output(net.add(BatchMatMul{}, {x, x}));
    build(net, backend_for(Precision::float32, KernelSearch::vary));
  }

  for (const auto& file : std::filesystem::directory_iterator(PLAIT_KERNEL_SOURCES)) {
    const std::string name = file.path().filename();
    const bool has_kernel = gpu::kernel_source(name).find("BEGIN();") != std::string_view::npos;
    EXPECT_TRUE(!has_kernel || compiled.contains(name)) << name;
  }
}

}  // namespace
}  // namespace plait::test
