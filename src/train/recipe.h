// How a model is trained.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace plait {

enum class Loss : uint8_t { squared_error, cross_entropy };
enum class Optimizer : uint8_t { sgd, adam };

struct Recipe {
  Loss loss = Loss::cross_entropy;
  bool sums_samples = false;          // the loss is their sum, and not their mean
  std::optional<int64_t> class_axis;  // of cross-entropy; unset, it is worked out
  bool trusts_labels = false;         // they need not be probabilities

  Optimizer optimizer = Optimizer::sgd;
  double learning_rate = 0.001;
  double momentum = 0;  // of SGD

  double beta1 = 0.9;  // these are Adam's
  double beta2 = 0.999;
  double epsilon = 1e-8;
  // Epsilon is added before the second moment's bias is corrected, as in Keras, and not after.
  bool adds_epsilon_first = false;

  // How many tensors the optimizer keeps beside each weight.
  int moments() const { return optimizer == Optimizer::adam ? 2 : int{momentum != 0}; }
  // Throws invalid_argument for a number that is out of range.
  void check() const;
};

// By the names above. They throw invalid_argument for any other.
Loss parse_loss(std::string_view name);
Optimizer parse_optimizer(std::string_view name);

}  // namespace plait
