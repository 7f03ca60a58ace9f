#include "backends/cpu/processor.h"

#include <gtest/gtest.h>

#include "backends/cpu/cpu.h"

namespace plait::test {
namespace {

TEST(ArmCores, AreCountedByDesign) {
  const std::string little = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd05\n\n";
  const std::string big = "CPU implementer\t: 0x41\nCPU variant\t: 0x4\nCPU part\t: 0xd0b\n\n";
  EXPECT_EQ(cpu::arm_cores_in(little + little + big), "2 Cortex-A55, 1 Cortex-A76");
  EXPECT_EQ(cpu::arm_cores_in("CPU implementer : 0x51\nCPU part : 0xd05\n"),
            "1 Arm core 0x51/0xd05");
  EXPECT_EQ(cpu::arm_cores_in("model name : other\nno colon\n"), "");
}

TEST(TheBaseline, IsTheLeastInstructionSetOfAnyArchitecture) {
  EXPECT_EQ(cpu::make_backend("baseline")->info().device,
            cpu::make_backend(cpu::instruction_sets().back())->info().device);
}

}  // namespace
}  // namespace plait::test
