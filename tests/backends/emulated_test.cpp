#ifdef __x86_64__

#include <gtest/gtest.h>

#include "backends/cpu/cpu.h"
#include "backends/cpu/instruction_sets.h"
#include "emulated_kernels.h"
#include "support/packed_layer.h"
#include "support/random_nets.h"
#include "support/run.h"
#include "support/seeds.h"

namespace plait::test {
namespace {

TEST(EmulatedAvxVnni, AgreesWithReference) {
  const std::vector<cpu::InstructionSet> sets = cpu::usable_instruction_sets();
  const auto avx2 = std::ranges::find(sets, std::string_view("avx2"), &cpu::InstructionSet::name);
  if (avx2 == sets.end()) GTEST_SKIP() << "the emulation needs AVX2";
  cpu::InstructionSet set = *avx2;
  set.i8 = {&cpu::kEmulatedVnniKernels};
  set.blocks = &cpu::kEmulatedVnniBlockKernels;
  Backends backends;
  backends.add(cpu::make_backend(set));

  for_each_seed(60, [&](uint64_t seed) {
    EXPECT_EQ(PackedLayer(seed).faults({.threads = 1}, backends), "") << "PLAIT_TEST_SEED=" << seed;
    for (const DType dtype : {DType::i8, DType::u8}) {
      for (const Net& net : {random_graph(dtype, seed), random_blocks(dtype, seed)}) {
        EXPECT_EQ(faults(net, {.threads = 1}, backends), "") << "PLAIT_TEST_SEED=" << seed;
      }
    }
  });
}

}  // namespace
}  // namespace plait::test

#endif
