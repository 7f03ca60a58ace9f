// libnnfw-dev.so, short of memory or of threads at each point in turn.
#include <nnfw.h>

#include "shortage.h"

namespace plait::test {
namespace {

std::vector<float> use_nnfw(Shortage& shortage) {
  const std::string path = model_path("package.zip");
  const nnfw_tensorinfo longer{NNFW_TYPE_TENSOR_FLOAT32, 1, {9}};
  const std::vector<float> input = ramp(9);
  std::vector<float> results(2 * 9);
  nnfw_session* session = nullptr;
  const auto set_output = [&](float* place) {
    shortage.insist([&] { return nnfw_set_output(session, 0, longer.dtype, place, 36); });
  };

  shortage.insist([&] { return nnfw_create_session(&session); });
  shortage.insist([&] { return nnfw_load_model_from_file(session, path.c_str()); });
  shortage.insist([&] { return nnfw_set_op_backend(session, "MUL", "reference"); });
  shortage.insist([&] { return nnfw_prepare(session); });
  shortage.insist([&] { return nnfw_set_input_tensorinfo(session, 0, &longer); });
  shortage.insist([&] { return nnfw_set_input(session, 0, longer.dtype, input.data(), 36); });
  set_output(results.data());
  shortage.insist([&] {
    const NNFW_STATUS status = nnfw_run_async(session);
    return status != NNFW_STATUS_NO_ERROR ? status : nnfw_await(session);
  });
  set_output(&results[9]);
  shortage.insist([&] { return nnfw_run(session); });
  shortage.insist([&] { return nnfw_close_session(session); });
  return results;
}

void sweep_nnfw(Shortage shortage) {
  Shortage plenty;
  const std::vector<float> expected = use_nnfw(plenty);
  shortage.sweep([&] { expect_near(use_nnfw(shortage), expected); });
}

TEST(Nnfw, SurvivesEachFailedAllocation) {
  sweep_nnfw(Shortage(Resource::memory, NNFW_STATUS_OUT_OF_MEMORY));
}

TEST(Nnfw, SurvivesEachThreadThatCannotStart) {
  sweep_nnfw(Shortage(Resource::threads, NNFW_STATUS_ERROR));
}

TEST(Nnfw, AFailedLoadLeavesNothingOfItsModel) {
  const std::string first = model_path("control.tflite");
  const std::string second = model_path("wide.tflite");
  Shortage shortage(Resource::memory, NNFW_STATUS_OUT_OF_MEMORY);
  shortage.sweep([&] {
    nnfw_session* session = nullptr;
    ASSERT_EQ(nnfw_create_session(&session), NNFW_STATUS_NO_ERROR);
    int tries = 0;
    shortage.insist([&] {
      return nnfw_load_model_from_file(session, (++tries == 1 ? first : second).c_str());
    });
    nnfw_tensorinfo input{};
    EXPECT_EQ(nnfw_input_tensorinfo(session, 0, &input), NNFW_STATUS_NO_ERROR);
    EXPECT_EQ(input.rank, tries == 1 ? 1 : 4);
    nnfw_close_session(session);
  });
}

}  // namespace
}  // namespace plait::test
