#include <gtest/gtest.h>

#include <fstream>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "allocations.h"
#include "plait/plait.hpp"

extern "C" plait_status run_from_c(const char* path, const float* input, size_t input_bytes,
                                   float* output, size_t output_bytes);

namespace {

using Floats = std::vector<float>;
using Dims = std::vector<int64_t>;

constexpr const char* kModel = PLAIT_DEMO_MODEL;
constexpr size_t kPictureValues = 32 * 32 * 3;
constexpr size_t kClasses = 6;

Floats noise(unsigned seed, size_t count = kPictureValues) {
  std::mt19937 generator(seed);
  Floats values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(generator);
  return values;
}

Floats run(plait::Session& session, const Floats& input) {
  session.bind_input(0, input);
  session.run();
  const auto values = session.output(0).values<float>();
  return {values.begin(), values.end()};
}

Dims dims_of(const plait::Tensor& tensor) { return {tensor.shape().begin(), tensor.shape().end()}; }

bool error_mentions(const char* words) {
  return std::string_view(plait_last_error()).find(words) != std::string_view::npos;
}

std::string model_bytes() {
  std::ifstream file(kModel, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

class Api : public testing::Test {
 protected:
  plait::Model model_ = plait::Model::from_file(kModel);
  plait::Program program_{model_, plait::Options().set("threads", "2")};
  plait::Session session_{program_};
  Floats picture_ = noise(1);
};

TEST_F(Api, DescribesInputsAndOutputs) {
  ASSERT_EQ(model_.input_count(), 1);
  ASSERT_EQ(model_.output_count(), 1);
  const plait::Tensor input = model_.input(0);
  EXPECT_EQ(input.name(), "picture");
  EXPECT_EQ(input.dtype(), PLAIT_FLOAT32);
  EXPECT_EQ(dims_of(input), (Dims{1, 32, 32, 3}));
  EXPECT_EQ(input.bytes(), kPictureValues * sizeof(float));
  EXPECT_EQ(input.scale(), 0);
  EXPECT_EQ(dims_of(model_.output(0)), (Dims{1, kClasses}));
  EXPECT_EQ(plait_model_input(model_.get(), 1), nullptr);
  EXPECT_THROW(model_.output(1), plait::Error);
  EXPECT_THROW(input.values<float>(), plait::Error);
}

TEST_F(Api, GivesProbabilitiesAfterARunAndNothingBefore) {
  EXPECT_EQ(plait_session_output(session_.get(), 0), nullptr);
  const Floats scores = run(session_, picture_);
  EXPECT_NEAR(std::accumulate(scores.begin(), scores.end(), 0.0), 1, 1e-5);
  EXPECT_EQ(plait_session_output(session_.get(), 1), nullptr);
  EXPECT_THROW(session_.output(0).values<int32_t>(), plait::Error);
}

TEST_F(Api, WorksFromC) {
  Floats scores(kClasses);
  ASSERT_EQ(run_from_c(kModel, picture_.data(), picture_.size() * sizeof(float), scores.data(),
                       scores.size() * sizeof(float)),
            PLAIT_OK);
  const Floats expected = run(session_, picture_);
  for (size_t i = 0; i < kClasses; ++i) EXPECT_NEAR(scores[i], expected[i], 1e-5);
}

TEST_F(Api, CopiesAModelThatIsInMemoryAtAnyAlignment) {
  std::string bytes = " " + model_bytes();
  const auto model = plait::Model::from_memory(bytes.data() + 1, bytes.size() - 1);
  bytes.assign(bytes.size(), '\0');
  plait::Session session(plait::Program(model, plait::Options().set("threads", "2")));
  EXPECT_EQ(run(session, picture_), run(session_, picture_));
}

TEST_F(Api, OneProgramServesManyThreads) {
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 4; ++seed) {
    threads.emplace_back([this, seed, expected = run(session_, noise(seed))] {
      plait::Session session(program_);
      for (int i = 0; i < 10; ++i) EXPECT_EQ(run(session, noise(seed)), expected);
    });
  }
}

TEST_F(Api, ResizesAnInput) {
  session_.resize_input(0, Dims{3, 32, 32, 3});
  EXPECT_THROW(session_.bind_input(0, picture_), plait::Error);
  run(session_, noise(2, 3 * kPictureValues));
  EXPECT_EQ(dims_of(session_.output(0)), (Dims{3, kClasses}));
}

TEST_F(Api, WritesToTheCallersArrayIfItIsLargeEnough) {
  const Floats expected = run(session_, picture_);
  Floats scores(kClasses);
  session_.bind_output(0, std::span(scores).first(kClasses - 1));
  EXPECT_EQ(plait_session_run(session_.get()), PLAIT_INVALID_ARGUMENT);
  EXPECT_EQ(plait_session_output(session_.get(), 0), nullptr);
  session_.bind_output(0, scores);
  session_.run();
  EXPECT_EQ(scores, expected);
  EXPECT_EQ(session_.output(0).values<float>().data(), scores.data());
}

TEST_F(Api, AWarmRunAllocatesNothing) {
  const int64_t cold = allocation_count();
  session_.bind_input(0, picture_);
  session_.run();
  const int64_t warm = allocation_count();
  ASSERT_GT(warm, cold) << "the count does not see into the library";
  session_.bind_input(0, picture_);
  session_.run();
  session_.output(0);
  EXPECT_EQ(allocation_count(), warm);
}

TEST_F(Api, ReportsBadModels) {
  plait_model* model = nullptr;
  EXPECT_EQ(plait_model_load_file("no/such/file", &model), PLAIT_IO_ERROR);
  EXPECT_TRUE(error_mentions("no/such/file"));
  EXPECT_EQ(plait_model_load_memory(nullptr, 0, &model), PLAIT_INVALID_MODEL);
  EXPECT_TRUE(error_mentions("empty"));
  EXPECT_EQ(plait_model_load_memory(model_bytes().data(), 200, &model), PLAIT_INVALID_MODEL);
  EXPECT_TRUE(error_mentions("truncated"));
  EXPECT_EQ(model, nullptr);
}

TEST_F(Api, EachThreadHasItsOwnLastError) {
  EXPECT_THROW(plait::Options().set("no-such-key", "1"), plait::Error);
  std::thread([] { EXPECT_STREQ(plait_last_error(), ""); }).join();
  EXPECT_TRUE(error_mentions("no-such-key"));
}

TEST_F(Api, RefusesWrongCallsAndStaysUsable) {
  plait_session* session = session_.get();
  const size_t bytes = picture_.size() * sizeof(float);
  const Dims negative = {-1, 32, 32, 3};
  const Dims too_many(9, 1);
  plait_model* model = nullptr;
  plait_program* program = nullptr;
  const plait_status statuses[] = {
      plait_session_run(session),  // nothing is bound
      plait_session_bind_input(session, 1, picture_.data(), bytes),
      plait_session_bind_input(session, 0, picture_.data(), bytes - 4),
      plait_session_bind_input(session, 0, reinterpret_cast<char*>(picture_.data()) + 1, bytes),
      plait_session_bind_input(session, 0, nullptr, bytes),
      plait_session_bind_output(session, 1, picture_.data(), bytes),
      plait_session_resize_input(session, 0, negative.data(), negative.size()),
      plait_session_resize_input(session, 0, too_many.data(), too_many.size()),
      plait_session_resize_input(session, 0, nullptr, 4),
      plait_model_load_file(nullptr, &model),
      plait_model_load_file(kModel, nullptr),
      plait_model_load_memory(nullptr, 8, &model),
      plait_options_create(nullptr),
      plait_options_set(nullptr, "threads", "1"),
      plait_program_create(nullptr, nullptr, &program),
      plait_program_create(model_.get(), nullptr, nullptr),
      plait_session_create(nullptr, &session),
      plait_session_create(program_.get(), nullptr),
      plait_session_run(nullptr),
  };
  for (size_t i = 0; i < std::size(statuses); ++i) {
    EXPECT_EQ(statuses[i], PLAIT_INVALID_ARGUMENT) << "call " << i;
  }
  EXPECT_EQ(run(session_, picture_).size(), kClasses);
}

TEST_F(Api, RefusesArraysOfTheRightSizeButAnotherType) {
  std::vector<int32_t> pixels(kPictureValues);
  std::vector<double> scores(kClasses);
  EXPECT_THROW(session_.bind_input(0, pixels), plait::Error);
  EXPECT_THROW(session_.bind_output(0, scores), plait::Error);
  EXPECT_NO_THROW(session_.bind_input(0, std::as_bytes(std::span(picture_))));
}

TEST(NullHandles, AreEmpty) {
  EXPECT_EQ(plait_model_input_count(nullptr), 0);
  EXPECT_EQ(plait_model_output(nullptr, 0), nullptr);
  EXPECT_EQ(plait_session_output(nullptr, 0), nullptr);
  EXPECT_STREQ(plait_tensor_name(nullptr), "");
  EXPECT_EQ(plait_tensor_bytes(nullptr), 0);
  EXPECT_EQ(plait_tensor_data(nullptr), nullptr);
}

}  // namespace
