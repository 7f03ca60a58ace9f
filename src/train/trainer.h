// A Trainer: a model whose chosen weights learn, a batch at a time. It belongs to one thread.
#pragma once

#include "base/recent.h"
#include "import/package.h"
#include "runtime/session.h"
#include "train/step_model.h"

namespace plait {

// The caller's, aligned for its type.
struct BatchArray {
  DType dtype = DType::f32;
  Shape shape;
  const void* data = nullptr;
};

struct Batch {
  // One for each of the model's. Where the file fixes the first axis, any multiple of it will do.
  std::vector<BatchArray> inputs;
  // For the model's first outputs. One that has none takes no part in the loss.
  std::vector<std::optional<BatchArray>> targets;
};

// All that training has changed. Each tensor is float32, in the shape that the file gives it.
struct TrainingState {
  uint64_t steps = 0;
  std::vector<SharedBytes> weights;               // in the Trainer's order
  std::vector<std::vector<SharedBytes>> moments;  // as many such lists as the Recipe has moments
};

// The package with a Model in which every weight is still where the file has it.
Package for_training(Package package);

class Trainer {
 public:
  // The source comes from `for_training`, and the weights are its Model's. With none, steps only
  // measure the loss.
  Trainer(Package source, Weights weights, const Recipe& recipe, Options options);

  const Package& source() const { return source_; }
  const Weights& weights() const { return weights_; }
  const Recipe& recipe() const { return recipe_; }
  uint64_t steps() const { return steps_; }
  void set_learning_rate(double rate);

  // Compiles for batches of these types and shapes, as the first step would. The data may be null.
  void prepare(const Batch& batch);
  // Returns the loss before the update. If that or a gradient is not finite, it throws run_failed
  // and nothing has changed.
  float step(const Batch& batch);
  // The loss alone.
  float evaluate(const Batch& batch);

  // These two are of the latest step or evaluation. An output without a target has the loss 0.
  float loss(size_t output) const;
  BatchArray prediction(size_t output) const;

  // A weight as the file has it, and its float32 value until the next step. The moments follow on.
  const Tensor& tensor_of(size_t variable) const;
  std::span<const std::byte> value_of(size_t variable);

  TrainingState state();
  // Throws unless its tensors have the right number and sizes, and then changes nothing.
  void restore(TrainingState state);

  // The model's file with the new weights, and maybe more metadata.
  void save(const std::string& path, const Texts& metadata = {});

 private:
  // A last batch that is shorter, and one size each for validation, must not cost a compilation.
  static constexpr size_t kKeptPrograms = 4;

  struct Compiled {
    std::shared_ptr<const Program> program;
    std::vector<train::Classes> classes;
  };

  train::BatchForm form_of(const Batch& batch) const;
  void bind(const Batch& batch);
  void check_output(size_t output) const;
  float total_loss() const;
  size_t variable_count() const { return weights_.size() * (1 + recipe_.moments()); }

  Package source_;
  Weights weights_;
  Recipe recipe_;
  Options options_;
  uint64_t steps_ = 0;
  Recent<train::BatchForm, Compiled> programs_{kKeptPrograms};
  // The variables are the Session's once there is one, and pass to the next when the shapes change.
  std::vector<SharedBytes> first_values_;
  std::unique_ptr<Session> session_;
  std::vector<train::Classes> classes_;  // of the Session's outputs
};

}  // namespace plait
