// The model is the example's: WindowMax, with windows of 3, on float32[1, 6].
#include "plait/custom_op.h"

#include <gtest/gtest.h>

#include <cmath>

#include "plait/plait.hpp"

extern "C" plait_status add_counter_from_c(plait_model* model, const char* name, int* calls);

namespace {

using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;
using Dims = std::vector<int64_t>;

template <class T>
std::vector<T> copy_of(std::span<const T> values) {
  return {values.begin(), values.end()};
}

template <class Work>
testing::AssertionResult fails(plait_status status, const char* words, const Work& work) {
  try {
    work();
  } catch (const plait::Error& error) {
    const bool mentions = std::string_view(error.what()).find(words) != std::string_view::npos;
    return testing::AssertionResult(error.status() == status && mentions)
           << error.status() << ": " << error.what();
  }
  return testing::AssertionFailure() << "it succeeded";
}

const char* do_nothing(const plait_custom_call* /*call*/) { return nullptr; }

class CustomOp : public testing::Test {
 protected:
  plait::Session start() const { return plait::Session(plait::Program(model_)); }

  static Floats peaks(plait::Session& session, const Floats& signal) {
    session.resize_input(0, Dims{1, std::ssize(signal)});
    session.bind_input(0, signal);
    session.run();
    return copy_of(session.output(0).values<float>());
  }

  plait::Model model_ = plait::Model::from_file(PLAIT_CUSTOM_MODEL);
  Floats signal_ = {1, 5, 2, 9, 0, 3};
};

TEST_F(CustomOp, InfersItsOutputsAgainAfterAResize) {
  model_.load_custom_ops(PLAIT_CUSTOM_LIBRARY);
  plait::Session session = start();
  EXPECT_EQ(peaks(session, signal_), (Floats{5, 9}));
  EXPECT_EQ(copy_of(session.output(1).values<int32_t>()), (Ints{1, 0}));
  EXPECT_EQ(peaks(session, {1, 2, 3, 6, 5, 4, 7, 9, 8}), (Floats{3, 6, 9}));
  EXPECT_EQ(copy_of(session.output(1).shape()), (Dims{1, 3}));
}

TEST_F(CustomOp, FailuresLeaveTheSessionUsableUnderEachExecutor) {
  model_.load_custom_ops(PLAIT_CUSTOM_LIBRARY);
  for (const char* executor : {"linear", "dataflow", "parallel"}) {
    plait::Session session(plait::Program(model_, plait::Options().set("executor", executor)));
    EXPECT_TRUE(fails(PLAIT_INVALID_ARGUMENT, "(WindowMax): the last axis", [&] {
      peaks(session, {1, 2});
    }));
    EXPECT_EQ(peaks(session, signal_), (Floats{5, 9}));
    EXPECT_TRUE(fails(PLAIT_RUN_FAILED, "(WindowMax): a window with a NaN", [&] {
      peaks(session, {1, NAN, 2});
    }));
    EXPECT_EQ(peaks(session, signal_), (Floats{5, 9}));
  }
}

TEST_F(CustomOp, AKernelGetsItsOptionsAndItsUserData) {
  std::string options;
  const auto keep_options = [](const plait_custom_call* call) -> const char* {
    static_cast<std::string*>(call->user_data)
        ->assign(static_cast<const char*>(call->options), call->option_bytes);
    return nullptr;
  };
  model_.add_custom_op({"WindowMax", nullptr, keep_options, &options});
  plait::Session session = start();
  session.bind_input(0, signal_);
  session.run();
  EXPECT_EQ(options, std::string("\3\0\0\0", 4));
}

TEST_F(CustomOp, FromCWithTheShapesThatTheFileDeclares) {
  int calls = 0;
  ASSERT_EQ(add_counter_from_c(const_cast<plait_model*>(model_.get()), "WindowMax", &calls),
            PLAIT_OK);
  plait::Session session = start();
  EXPECT_EQ(peaks(session, signal_), Floats{0});
  EXPECT_TRUE(fails(PLAIT_INVALID_ARGUMENT, "sets no shape for output 0", [&] {
    peaks(session, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  }));
  EXPECT_EQ(calls, 1);
}

TEST_F(CustomOp, AShapeForAnOutputThatIsNotThereIsAnError) {
  const auto infer = [](const plait_custom_call* call) -> const char* {
    call->set_output_shape(call, 2, nullptr, 0);
    return nullptr;
  };
  model_.add_custom_op({"WindowMax", infer, do_nothing});
  EXPECT_TRUE(fails(PLAIT_INVALID_MODEL, "out of range", [&] { start(); }));
}

TEST_F(CustomOp, FaultyRegistrationsAreRefused) {
  const auto add = [&](const plait_custom_op& op) {
    return [this, op] { model_.add_custom_op(op); };
  };
  const auto load = [&](const char* path) {
    return [this, path] { model_.load_custom_ops(path); };
  };
  EXPECT_TRUE(fails(PLAIT_INVALID_ARGUMENT, "needs a name", add({nullptr, nullptr, do_nothing})));
  EXPECT_TRUE(fails(PLAIT_INVALID_ARGUMENT, "a run function", add({"WindowMax"})));
  EXPECT_TRUE(fails(PLAIT_IO_ERROR, "absent.so", load("absent.so")));
  EXPECT_TRUE(fails(PLAIT_UNSUPPORTED, "WindowMax", [&] { start(); }));

  model_.load_custom_ops(PLAIT_CUSTOM_LIBRARY);
  EXPECT_TRUE(fails(PLAIT_INVALID_ARGUMENT, "twice", add({"WindowMax", nullptr, do_nothing})));
  plait::Session session = start();
  EXPECT_EQ(peaks(session, signal_), (Floats{5, 9}));
}

}  // namespace
