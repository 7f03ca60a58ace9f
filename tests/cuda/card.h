// The card under test: the simulated one if that is what the loader finds, or else a real one.
#pragma once

#include <gtest/gtest.h>

#include "runtime/compile.h"
#include "simulator/simulation.h"
#include "support/net.h"

namespace plait::test {

// Null on a real card.
Simulation* simulation();

// Each test starts with the simulated card as it is by default.
class CardTest : public testing::Test {
 protected:
  void SetUp() override {
    if (simulation() != nullptr) *simulation() = {};
  }

  // Programs are kept in the build folder.
  static Options options_for(Precision precision = Precision::float32,
                             KernelSearch search = KernelSearch::recall);
  static std::shared_ptr<const Program> program_of(const Net& net,
                                                   const Options& options = options_for()) {
    return compile(net.model(), options);
  }
};

}  // namespace plait::test
