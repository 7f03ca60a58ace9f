/* Training, in the C API of plait. The conventions are those of plait.h.
 *
 *   plait_recipe recipe = plait_default_recipe();
 *   recipe.last_layers = 1;
 *   plait_trainer_create("model.onnx", &recipe, NULL, &trainer);
 *   plait_trainer_step(trainer, &pictures, 1, &labels, 1, &loss);
 *   plait_trainer_save(trainer, "trained.onnx");
 */
#ifndef PLAIT_TRAIN_H
#define PLAIT_TRAIN_H

#include "plait/plait.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model whose chosen weights learn. For one thread at a time. */
typedef struct plait_trainer plait_trainer;

/* Start from plait_default_recipe(), which has the values in brackets. */
typedef struct plait_recipe {
  const char* loss;      /* ["cross_entropy"] or "squared_error" */
  const char* optimizer; /* ["sgd"] or "adam" */
  double learning_rate;  /* [0.001] */
  double momentum;       /* of sgd [0] */
  double beta1;          /* these three are adam's [0.9] */
  double beta2;          /* [0.999] */
  double epsilon;        /* [1e-8] */

  /* Every weight learns, unless one of these two chooses. A name is a weight's, in which * and ?
   * are wildcards, or else a layer's, such as "fc" for "fc.weight" and "fc.bias". */
  size_t last_layers;
  const char* const* layers;
  size_t layer_count;
  /* Names of the same kind, for what is then left out. */
  const char* const* frozen;
  size_t frozen_count;

  int class_axis; /* of the outputs, for cross_entropy. [0] works it out. */
} plait_recipe;

/* `data` is dense, row-major and aligned for its type. */
typedef struct plait_array {
  plait_dtype dtype;
  const int64_t* dims;
  size_t rank;
  const void* data;
} plait_array;

PLAIT_API plait_recipe plait_default_recipe(void);

/* `recipe` and `options` may be NULL for the defaults. */
PLAIT_API plait_status plait_trainer_create(const char* model_path, const plait_recipe* recipe,
                                            const plait_options* options, plait_trainer** trainer);
PLAIT_API void plait_trainer_destroy(plait_trainer* trainer);

/* The weights that learn, in the order of their use. NULL if the index is out of range. */
PLAIT_API size_t plait_trainer_weight_count(const plait_trainer* trainer);
PLAIT_API const char* plait_trainer_weight_name(const plait_trainer* trainer, size_t index);

/* Updates the weights once, and gives the batch's mean loss from before that. `loss` may be NULL.
 *
 * The inputs are the model's. Where the file fixes their first axis, any multiple of it will do.
 * The targets are for the model's first outputs, and one whose `data` is NULL is left out. For
 * cross_entropy a target is an integer for each row of classes, or else has the output's shape.
 *
 * If the loss or a gradient is not finite it gives PLAIT_RUN_FAILED, and nothing has changed. The
 * first batch of each shape is compiled, and an operator without a gradient is refused then. */
PLAIT_API plait_status plait_trainer_step(plait_trainer* trainer, const plait_array* inputs,
                                          size_t input_count, const plait_array* targets,
                                          size_t target_count, float* loss);
/* The same without the update. */
PLAIT_API plait_status plait_trainer_evaluate(plait_trainer* trainer, const plait_array* inputs,
                                              size_t input_count, const plait_array* targets,
                                              size_t target_count, float* loss);
/* One of the model's outputs in the latest of those two calls; valid until the next one. */
PLAIT_API plait_status plait_trainer_output(plait_trainer* trainer, size_t index,
                                            plait_array* output);

/* How many updates there have been. */
PLAIT_API uint64_t plait_trainer_steps(const plait_trainer* trainer);
PLAIT_API plait_status plait_trainer_set_learning_rate(plait_trainer* trainer, double rate);

/* Writes the model's file with the new weights, in its own format. */
PLAIT_API plait_status plait_trainer_save(plait_trainer* trainer, const char* path);
/* A checkpoint has the weights that learn, the optimizer's state, the learning rate and the count
 * of steps. A trainer with the same weights and optimizer goes on from it exactly. */
PLAIT_API plait_status plait_trainer_save_checkpoint(plait_trainer* trainer, const char* path);
PLAIT_API plait_status plait_trainer_load_checkpoint(plait_trainer* trainer, const char* path);

#ifdef __cplusplus
}
#endif

#endif /* PLAIT_TRAIN_H */
