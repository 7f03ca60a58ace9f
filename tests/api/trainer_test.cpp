#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <memory>

#include "plait/train.h"

namespace {

using TrainerHandle = std::unique_ptr<plait_trainer, void (*)(plait_trainer*)>;

TrainerHandle demo_trainer(const char* path = PLAIT_DEMO_MODEL) {
  plait_recipe recipe = plait_default_recipe();
  recipe.optimizer = "adam";
  recipe.last_layers = 2;
  plait_trainer* trainer = nullptr;
  EXPECT_EQ(plait_trainer_create(path, &recipe, nullptr, &trainer), PLAIT_OK) << plait_last_error();
  return {trainer, plait_trainer_destroy};
}

class ATrainer : public testing::Test {
 protected:
  ATrainer() {
    for (size_t i = 0; i < pixels_.size(); ++i) pixels_[i] = static_cast<float>(std::sin(i * i));
  }
  ~ATrainer() override { std::remove(path_.c_str()); }

  plait_status run(decltype(&plait_trainer_step) call, plait_trainer* trainer, float* loss) const {
    const plait_array input{PLAIT_FLOAT32, dims_.data(), dims_.size(), pixels_.data()};
    const plait_array target{PLAIT_INT32, dims_.data(), 1, labels_.data()};
    return call(trainer, &input, 1, &target, 1, loss);
  }

  float loss_of(decltype(&plait_trainer_step) call, const TrainerHandle& trainer) const {
    float loss = NAN;
    EXPECT_EQ(run(call, trainer.get(), &loss), PLAIT_OK) << plait_last_error();
    return loss;
  }

  std::array<int64_t, 4> dims_{2, 32, 32, 3};
  std::vector<float> pixels_ = std::vector<float>(size_t{2} * 32 * 32 * 3);
  std::array<int32_t, 2> labels_{1, 3};
  std::string path_ = testing::TempDir() + "plait_trainer_" + std::to_string(getpid());
};

TEST_F(ATrainer, LearnsAndSavesWhatItLearnt) {
  const TrainerHandle trainer = demo_trainer();
  EXPECT_EQ(plait_trainer_weight_count(trainer.get()), 4);
  EXPECT_NE(plait_trainer_weight_name(trainer.get(), 3), nullptr);
  EXPECT_EQ(plait_trainer_weight_name(trainer.get(), 4), nullptr);
  const float before = loss_of(plait_trainer_step, trainer);
  const float after = loss_of(plait_trainer_evaluate, trainer);
  EXPECT_LT(after, before);
  EXPECT_EQ(plait_trainer_steps(trainer.get()), 1);

  plait_array scores{};
  ASSERT_EQ(plait_trainer_output(trainer.get(), 0, &scores), PLAIT_OK);
  const auto* chances = static_cast<const float*>(scores.data);
  EXPECT_NEAR(-std::log(chances[1] * double{chances[scores.dims[1] + 3]}) / 2, after, 1e-4);

  ASSERT_EQ(plait_trainer_save(trainer.get(), path_.c_str()), PLAIT_OK);
  EXPECT_EQ(loss_of(plait_trainer_evaluate, demo_trainer(path_.c_str())), after);
}

TEST_F(ATrainer, ResumesFromACheckpoint) {
  const TrainerHandle first = demo_trainer();
  const TrainerHandle second = demo_trainer();
  ASSERT_EQ(plait_trainer_set_learning_rate(first.get(), 0.01), PLAIT_OK);
  loss_of(plait_trainer_step, first);
  ASSERT_EQ(plait_trainer_save_checkpoint(first.get(), path_.c_str()), PLAIT_OK);
  ASSERT_EQ(plait_trainer_load_checkpoint(second.get(), path_.c_str()), PLAIT_OK);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(loss_of(plait_trainer_step, second), loss_of(plait_trainer_step, first));
  }
}

TEST_F(ATrainer, RefusesWrongCalls) {
  const TrainerHandle trainer = demo_trainer();
  plait_trainer* none = nullptr;
  plait_array scores{};
  EXPECT_EQ(plait_trainer_create("no such file", nullptr, nullptr, &none), PLAIT_IO_ERROR);
  EXPECT_EQ(run(plait_trainer_step, nullptr, nullptr), PLAIT_INVALID_ARGUMENT);
  EXPECT_EQ(plait_trainer_output(trainer.get(), 0, &scores), PLAIT_INVALID_ARGUMENT);
  EXPECT_EQ(plait_trainer_step(trainer.get(), nullptr, 0, nullptr, 0, nullptr),
            PLAIT_INVALID_ARGUMENT);
  pixels_[7] = NAN;
  EXPECT_EQ(run(plait_trainer_step, trainer.get(), nullptr), PLAIT_RUN_FAILED);
  EXPECT_EQ(plait_trainer_steps(trainer.get()), 0);
}

}  // namespace
