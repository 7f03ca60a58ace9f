// Checks that something is refused, and that the message says why.
#pragma once

#include "base/error.h"
#include "base/function_ref.h"

namespace plait::test {

// The message of the Error that `work` throws.
inline std::string error_of(FunctionRef<void()> work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace plait::test

#define EXPECT_ERROR(statement, part)                          \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, std::string(part), \
                      plait::test::error_of([&] { statement; }))
