// Runs a scenario once for each point at which a fault can strike it.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <iostream>

#include "../support/fault.h"

namespace plait::test {

// The fault strikes at the first call, then at the second, and so on until the scenario ends before
// it strikes; and all that again with a lasting fault. It stops at the first broken expectation.
inline void sweep(Fault& fault, const std::function<void()>& scenario, int64_t stride = 1) {
  int64_t point = 0;
  for (const Fault::Span span : {Fault::Span::once, Fault::Span::lasting}) {
    for (point = 0;; point += stride) {
      fault.plan(point, span);
      scenario();
      ASSERT_FALSE(testing::Test::HasFailure())
          << "with call " << point << " failing" << (span == Fault::Span::once ? "" : " for good");
      if (!fault.has_struck()) break;
    }
    ASSERT_GT(point, 0) << "the scenario makes no such call";
  }
  std::cout << "  " << point / stride << " points\n";
}

}  // namespace plait::test
