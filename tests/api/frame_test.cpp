#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "allocations.h"
#include "plait/plait.hpp"

extern "C" plait_box whole_input_from_c(plait_session* session, const void* nv12, int width,
                                        int height);

namespace {

constexpr plait::FrameOptions kSignedLetterbox{PLAIT_LETTERBOX, PLAIT_NORMALIZE_SIGNED};

// The model takes 32x32 pixels, as floats from -1 to 1.
class Frames : public testing::Test {
 protected:
  Frames() { std::iota(bytes_.begin(), bytes_.end(), 0); }

  plait::Frame frame(plait_pixel_format format, int width, int height) const {
    return {format, width, height, bytes_.data(), bytes_.size()};
  }
  std::vector<float> scores() {
    session_.run();
    const auto values = session_.output(0).values<float>();
    return {values.begin(), values.end()};
  }
  std::string refusal(size_t index, const plait::Frame* given, const plait::FrameOptions& options) {
    EXPECT_EQ(plait_session_bind_frame(session_.get(), index, given, &options, nullptr),
              PLAIT_INVALID_ARGUMENT);
    return plait_last_error();
  }

  std::vector<uint8_t> bytes_ = std::vector<uint8_t>(640 * 480 * 2);
  plait::Session session_{plait::Program(plait::Model::from_file(PLAIT_DEMO_MODEL),
                                         plait::Options().set("threads", "2"))};
};

TEST_F(Frames, ARunSeesTheFrameAsItWasBound) {
  std::vector<float> pixels(32 * 32 * 3);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = (bytes_[i] - 127.5F) / 127.5F;
  session_.bind_input(0, pixels);
  const std::vector<float> expected = scores();
  session_.bind_frame(0, frame(PLAIT_BGR, 32, 32), kSignedLetterbox);
  EXPECT_NE(scores(), expected);
  session_.bind_frame(0, frame(PLAIT_RGB, 32, 32), kSignedLetterbox);
  bytes_ = {};
  EXPECT_EQ(scores(), expected);
}

TEST_F(Frames, CoordinatesGoBackToTheFrame) {
  const plait::Fit fit = session_.bind_frame(0, frame(PLAIT_NV12, 640, 480), kSignedLetterbox);
  const auto [x, y] = fit.to_frame(plait::Point{16, 0});
  EXPECT_EQ(std::pair(x, y), std::pair(320.0, -80.0));
  const auto [left, top, right, bottom] = fit.to_frame({NAN, 0.5, 0.25, 1}, PLAIT_FRACTIONS);
  EXPECT_EQ(std::tuple(left, top, right, bottom), std::tuple(0, 240, 160, 480));
}

TEST_F(Frames, WorkFromC) {
  const auto [left, top, right, bottom] = whole_input_from_c(session_.get(), bytes_.data(), 64, 48);
  EXPECT_EQ(std::tuple(left, top, right, bottom), std::tuple(8, 0, 56, 48));
}

TEST_F(Frames, AWarmBindAllocatesNothing) {
  const auto take_turns = [&] {
    session_.bind_frame(0, frame(PLAIT_NV12, 640, 480), kSignedLetterbox);
    session_.run();
    session_.bind_frame(0, frame(PLAIT_YUYV, 333, 77),
                        {.deviation = {1, 2, 3}, .antialias = true, .width = 256, .height = 200});
    session_.bind_frame(0, frame(PLAIT_GREY, 5, 9), {PLAIT_CROP, PLAIT_NORMALIZE_UNIT});
    session_.run();
  };
  take_turns();
  const int64_t before = allocation_count();
  take_turns();
  EXPECT_EQ(allocation_count(), before);
}

TEST_F(Frames, ASizeThatTheCallerChoseStays) {
  session_.bind_frame(0, frame(PLAIT_NV12, 64, 48), kSignedLetterbox);
  session_.resize_input(0, std::vector<int64_t>{1, 40, 24, 3});
  for (const int width : {64, 80}) {
    const plait::Fit fit = session_.bind_frame(0, frame(PLAIT_NV12, width, 48), kSignedLetterbox);
    EXPECT_EQ(std::pair(fit.input_width, fit.input_height), std::pair(24, 40));
  }
}

TEST_F(Frames, ARefusalNamesItsCauseAndChangesNothing) {
  const plait::Frame good = frame(PLAIT_NV12, 64, 48);
  const plait::Frame too_large = frame(PLAIT_RGBA, 640, 480);
  session_.bind_frame(0, good, kSignedLetterbox);
  const std::vector<float> expected = scores();
  const std::pair<std::string, const char*> refusals[] = {
      {refusal(1, &good, kSignedLetterbox), "there is no input 1"},
      {refusal(0, nullptr, kSignedLetterbox), "'frame' is NULL"},
      {refusal(0, &too_large, kSignedLetterbox), "too few"},
      {refusal(0, &good, {}), "input 'picture': float32[1, 32, 32, 3] does not tell how"},
      {refusal(0, &good, {.deviation = {255}}), "a deviation that is not 0, for each colour"},
      {refusal(0, &good, {.mean = {NAN}}), "a finite mean"},
      {refusal(0, &good, {.deviation = {1, 1, 1e-38F}}), "a deviation that is not 0"},
      {refusal(0, &good, {.normalize = PLAIT_NORMALIZE_UNIT, .mean = {1}}), "got both"},
      {refusal(0, &good, {.mean = {1}, .width = -4}), "the input is -4x32"}};
  for (const auto& [message, part] : refusals) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, part, message);
  }
  EXPECT_EQ(scores(), expected);
}

}  // namespace
