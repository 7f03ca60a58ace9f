// How a session trains: as nnfw_train_info says, or as a "circle+" file does in its metadata.
#pragma once

#include <set>

#include "graph/model.h"
#include "nnfw_experimental.h"
#include "train/recipe.h"

namespace plait::nnfw {

// Zeros stand for what is not set.
struct TrainSettings {
  float learning_rate = 0;
  uint32_t batch_size = 0;
  NNFW_TRAIN_LOSS loss{};
  NNFW_TRAIN_LOSS_REDUCTION reduction{};
  NNFW_TRAIN_OPTIMIZER optimizer{};
  std::set<int32_t> learners;  // by their indices among the operators

  // These two take the number of operators. The first throws for a wrong enum or count.
  static TrainSettings from(const nnfw_train_info& info, int32_t operators);
  nnfw_train_info info(int32_t operators) const;

  // None are set if the TFLite or circle file has no such metadata.
  static TrainSettings stored_in(const SharedBytes& file);
  Texts as_metadata() const;

  // With onert's constants for Adam. Throws if a setting is missing or out of range.
  Recipe recipe() const;
};

}  // namespace plait::nnfw
