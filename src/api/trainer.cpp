#include "errors.h"
#include "handles.h"
#include "import/import.h"
#include "plait/train.h"
#include "train/checkpoint.h"

using plait::guarded;
using plait::not_null;

struct plait_trainer {
  plait::Trainer trainer;
  std::vector<plait::Shape> output_shapes;  // which plait_trainer_output points into
};

namespace {

plait::Recipe recipe_from(const plait_recipe& given) {
  return {
      .loss = plait::parse_loss(not_null(given.loss, "loss")),
      .class_axis = given.class_axis != 0 ? std::optional<int64_t>(given.class_axis) : std::nullopt,
      .optimizer = plait::parse_optimizer(not_null(given.optimizer, "optimizer")),
      .learning_rate = given.learning_rate,
      .momentum = given.momentum,
      .beta1 = given.beta1,
      .beta2 = given.beta2,
      .epsilon = given.epsilon};
}

plait::LayerChoice layers_from(const plait_recipe& given) {
  return {given.last_layers, plait::names_from(given.layers, given.layer_count, "layers"),
          plait::names_from(given.frozen, given.frozen_count, "frozen")};
}

plait::BatchArray array_from(const plait_array& given) {
  if (given.dtype < PLAIT_FLOAT32 || given.dtype > PLAIT_UINT64 || given.rank > plait::kMaxRank) {
    plait::fail(plait::ErrorCode::invalid_argument, "an array has the type {} and the rank {}",
                static_cast<int>(given.dtype), given.rank);
  }
  if (given.rank > 0) not_null(given.dims, "dims");
  return {
      static_cast<plait::DType>(given.dtype), {given.dims, given.dims + given.rank}, given.data};
}

plait::Batch batch_from(const plait_array* inputs, size_t input_count, const plait_array* targets,
                        size_t target_count) {
  plait::Batch batch;
  for (size_t i = 0; i < input_count; ++i) {
    batch.inputs.push_back(array_from(not_null(inputs, "inputs")[i]));
  }
  batch.targets.resize(target_count);
  for (size_t i = 0; i < target_count; ++i) {
    if (not_null(targets, "targets")[i].data != nullptr) batch.targets[i] = array_from(targets[i]);
  }
  return batch;
}

plait::Trainer& core_of(plait_trainer* trainer) { return not_null(trainer, "trainer")->trainer; }

}  // namespace

plait_recipe plait_default_recipe() {
  const plait::Recipe usual;
  return {"cross_entropy", "sgd",       usual.learning_rate, usual.momentum,
          usual.beta1,     usual.beta2, usual.epsilon};
}

plait_status plait_trainer_create(const char* model_path, const plait_recipe* recipe,
                                  const plait_options* options, plait_trainer** trainer) {
  return guarded([&] {
    not_null(trainer, "trainer");
    const plait_recipe given = recipe != nullptr ? *recipe : plait_default_recipe();
    plait::Package source =
        plait::for_training(plait::import_package(not_null(model_path, "model_path")));
    plait::Weights weights = plait::chosen_weights(source.model, layers_from(given));
    const size_t outputs = source.model.main().outputs.size();
    *trainer = new plait_trainer{{std::move(source), std::move(weights), recipe_from(given),
                                  options != nullptr ? options->options : plait::Options()},
                                 std::vector<plait::Shape>(outputs)};
  });
}

void plait_trainer_destroy(plait_trainer* trainer) { delete trainer; }

size_t plait_trainer_weight_count(const plait_trainer* trainer) {
  return trainer != nullptr ? trainer->trainer.weights().size() : 0;
}

const char* plait_trainer_weight_name(const plait_trainer* trainer, size_t index) {
  if (index >= plait_trainer_weight_count(trainer)) return nullptr;
  return trainer->trainer.weights()[index].name.c_str();
}

plait_status plait_trainer_step(plait_trainer* trainer, const plait_array* inputs,
                                size_t input_count, const plait_array* targets, size_t target_count,
                                float* loss) {
  return guarded([&] {
    const float mean =
        core_of(trainer).step(batch_from(inputs, input_count, targets, target_count));
    if (loss != nullptr) *loss = mean;
  });
}

plait_status plait_trainer_evaluate(plait_trainer* trainer, const plait_array* inputs,
                                    size_t input_count, const plait_array* targets,
                                    size_t target_count, float* loss) {
  return guarded([&] {
    const float mean =
        core_of(trainer).evaluate(batch_from(inputs, input_count, targets, target_count));
    if (loss != nullptr) *loss = mean;
  });
}

plait_status plait_trainer_output(plait_trainer* trainer, size_t index, plait_array* output) {
  return guarded([&] {
    not_null(output, "output");
    const plait::BatchArray array = core_of(trainer).prediction(index);
    const plait::Shape& shape = trainer->output_shapes[index] = array.shape;
    *output = {static_cast<plait_dtype>(array.dtype), shape.data(), shape.size(), array.data};
  });
}

uint64_t plait_trainer_steps(const plait_trainer* trainer) {
  return trainer != nullptr ? trainer->trainer.steps() : 0;
}

plait_status plait_trainer_set_learning_rate(plait_trainer* trainer, double rate) {
  return guarded([&] { core_of(trainer).set_learning_rate(rate); });
}

plait_status plait_trainer_save(plait_trainer* trainer, const char* path) {
  return guarded([&] { core_of(trainer).save(not_null(path, "path")); });
}

plait_status plait_trainer_save_checkpoint(plait_trainer* trainer, const char* path) {
  return guarded([&] { plait::save_checkpoint(core_of(trainer), not_null(path, "path")); });
}

plait_status plait_trainer_load_checkpoint(plait_trainer* trainer, const char* path) {
  return guarded([&] { plait::load_checkpoint(core_of(trainer), not_null(path, "path")); });
}
