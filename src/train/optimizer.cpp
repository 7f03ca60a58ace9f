#include "train/optimizer.h"

#include <cmath>

namespace plait::train {

std::array<float, 2> pace_at(const Recipe& recipe, uint64_t step) {
  if (recipe.optimizer == Optimizer::sgd) return {static_cast<float>(recipe.learning_rate), 0};
  const double first = 1 - std::pow(recipe.beta1, static_cast<double>(step));
  const double second = std::sqrt(1 - std::pow(recipe.beta2, static_cast<double>(step)));
  return {static_cast<float>(recipe.learning_rate * second / first),
          static_cast<float>(recipe.epsilon * (recipe.adds_epsilon_first ? 1 : second))};
}

Values updated(const Recipe& recipe, Value rate, Value epsilon, const Values& state,
               Value gradient) {
  if (recipe.optimizer == Optimizer::sgd) {
    if (recipe.momentum == 0) return {state[0] - gradient * rate};
    const Value velocity = state[1] * recipe.momentum + gradient;
    return {state[0] - velocity * rate, velocity};
  }
  const auto averaged = [](Value so_far, Value next, double beta) {
    return so_far * beta + next * (1 - beta);
  };
  const Value first = averaged(state[1], gradient, recipe.beta1);
  const Value second = averaged(state[2], unary(Unary::Kind::square, gradient), recipe.beta2);
  return {state[0] - first / (unary(Unary::Kind::sqrt, second) + epsilon) * rate, first, second};
}

}  // namespace plait::train
