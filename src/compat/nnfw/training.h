// A session's training: a Trainer behind the caller's buffers, with onert's files.
//
// A converter may give equal constants, such as biases that start as zeros, a single tensor. onert
// lets each operator's learn by itself, so what is trained here is a copy of the file that has them
// apart.
#pragma once

#include "checkpoint.h"
#include "checkpoint_order.h"
#include "compat/neurun/settings.h"
#include "ports.h"
#include "train/trainer.h"
#include "train_settings.h"

namespace plait::nnfw {

class Training {
 public:
  // `declared` has the shapes that the caller has chosen. Their first axis becomes the batch.
  Training(const Package& source, Ports& declared, TrainSettings settings,
           const neurun::Settings& environment);

  Ports& ports() { return ports_; }
  Input& expected(size_t index);

  void step(bool updates_weights);
  float loss(size_t index);

  void export_model(const std::string& path, bool with_settings);
  void export_checkpoint(const std::string& path);
  // If this throws, nothing has changed.
  void import_checkpoint(const std::string& path);

 private:
  // One entry of a checkpoint.
  struct Slot {
    int32_t tensor;  // in the file
    std::string name;
    SharedBytes stored;
    bool is_float32;
    std::optional<size_t> weight;  // among the Trainer's, if it learns
  };

  Training(Package untied, SharedBytes original, Ports& declared, TrainSettings settings,
           const neurun::Settings& environment);

  void choose_shapes(Graph& graph, Ports& declared);
  std::unique_ptr<Trainer> new_trainer(Package package);
  Batch batch(bool with_data);
  std::vector<Slot> slots() const;
  void check(const Checkpoint& checkpoint, const std::vector<Slot>& slots) const;

  TrainSettings settings_;
  Options options_;
  SharedBytes original_;
  Ports ports_;
  std::vector<float> losses_;
  std::vector<Input> expected_;
  std::vector<Shape> model_shapes_;  // of the inputs, of which a batch is a multiple
  std::unique_ptr<Trainer> trainer_;
};

}  // namespace plait::nnfw
