#include "train/recipe.h"

#include <limits>

#include "base/error.h"

namespace plait {
namespace {

void expect_below(const char* name, double value, double limit) {
  if (value >= 0 && value < limit) return;
  fail(ErrorCode::invalid_argument, "{} is {}; expected at least 0 and below {:g}", name, value,
       limit);
}

}  // namespace

void Recipe::check() const {
  expect_below("the learning rate", learning_rate, std::numeric_limits<float>::max());
  expect_below("the momentum", momentum, 1);
  expect_below("beta1", beta1, 1);
  expect_below("beta2", beta2, 1);
  expect_below("epsilon", epsilon, std::numeric_limits<float>::max());
  if (optimizer == Optimizer::adam && momentum != 0) {
    fail(ErrorCode::invalid_argument, "a momentum is for sgd; adam has beta1 in its place");
  }
}

Loss parse_loss(std::string_view name) {
  if (name == "cross_entropy") return Loss::cross_entropy;
  if (name == "squared_error") return Loss::squared_error;
  fail(ErrorCode::invalid_argument, "the loss is '{}'; expected cross_entropy or squared_error",
       name);
}

Optimizer parse_optimizer(std::string_view name) {
  if (name == "sgd") return Optimizer::sgd;
  if (name == "adam") return Optimizer::adam;
  fail(ErrorCode::invalid_argument, "the optimizer is '{}'; expected sgd or adam", name);
}

}  // namespace plait
