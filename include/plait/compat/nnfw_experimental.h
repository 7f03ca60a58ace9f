/* The rest of onert's C API, under the rules at the top of nnfw.h. */
#ifndef PLAIT_COMPAT_NNFW_EXPERIMENTAL_H
#define PLAIT_COMPAT_NNFW_EXPERIMENTAL_H

#include <stdbool.h>

#include "nnfw.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Custom operators */

typedef struct {
  nnfw_tensorinfo type;
  void* allocation; /* NULL for an input that the model leaves out */
} nnfw_operand;

typedef struct {
  size_t ninputs;
  nnfw_operand* inputs; /* not to be written */
  size_t noutputs;
  nnfw_operand* outputs; /* of the file's shapes, so a resize of its inputs is refused */
} nnfw_custom_kernel_params;

/* `userdata` is a copy of the operator's own bytes in the model file. */
typedef void (*nnfw_custom_eval)(nnfw_custom_kernel_params* params, char* userdata,
                                 size_t userdata_size);

typedef struct {
  nnfw_custom_eval eval_function;
} custom_kernel_registration_info;

/* Any state, but only a call before nnfw_prepare has an effect. The first for each `id` holds.
 * nnfw_prepare refuses a kernel for an operator of the model that is built in. */
NNFW_STATUS nnfw_register_custom_op_info(nnfw_session* session, const char* id,
                                         custom_kernel_registration_info* info);

/* Models, inputs and outputs */

/* Created. Takes a TFLite model too. The bytes are copied. */
NNFW_STATUS nnfw_load_circle_from_buffer(nnfw_session* session, uint8_t* buffer, size_t size);

/* Any state but created. By the signature's name for it, or else the tensor's own. */
NNFW_STATUS nnfw_input_tensorindex(nnfw_session* session, const char* name, uint32_t* index);
NNFW_STATUS nnfw_output_tensorindex(nnfw_session* session, const char* name, uint32_t* index);

/* Loaded. Lets your buffer hold FLOAT32, the only choice, where the model is quantized. */
NNFW_STATUS nnfw_set_input_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);
NNFW_STATUS nnfw_set_output_type(nnfw_session* session, uint32_t index, NNFW_TYPE type);

/* Finished, with NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC. The bytes last until the next run. */
NNFW_STATUS nnfw_get_output(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info,
                            const void** buffer);

/* Signatures. Each has inputs and outputs of its own, and all share the model's variables. */

/* Loaded. Chooses the signature that the calls before nnfw_prepare speak of. */
NNFW_STATUS nnfw_configure_signature(nnfw_session* session, const char* signature);
/* Prepared or finished. Chooses the one to run; until then it is the model's first graph. */
NNFW_STATUS nnfw_set_signature_run(nnfw_session* session, const char* signature);

/* Prepared or finished. Gives the variables their first values again, which a model with state
 * needs after a failed run. This call is plait's own: neurun and onert lack it. */
NNFW_STATUS nnfw_reset_variables(nnfw_session* session);

/* Settings */

/* Loaded. By operator index, such as "0=opencl;1=cpu". Not for a package of several models. */
NNFW_STATUS nnfw_set_backends_per_operation(nnfw_session* session, const char* backend_settings);

/* Loaded. Any setting that the environment can give, which this beats. nnfw_prepare checks the
 * value. */
NNFW_STATUS nnfw_set_config(nnfw_session* session, const char* key, const char* value);
/* Loaded. BACKENDS or EXECUTOR. */
NNFW_STATUS nnfw_get_config(nnfw_session* session, const char* key, char* value, size_t size);

typedef enum PLAIT_ANY_INT {
  NNFW_PREPARE_CONFIG_PROFILE = 0,      /* sets PROFILING_MODE */
  NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC = 1 /* outputs need no buffers: see nnfw_get_output */
} NNFW_PREPARE_CONFIG;

/* Loaded. `value` is ignored. */
NNFW_STATUS nnfw_set_prepare_config(nnfw_session* session, NNFW_PREPARE_CONFIG key,
                                    const char* value);
NNFW_STATUS nnfw_reset_prepare_config(nnfw_session* session);

typedef enum PLAIT_ANY_INT {
  NNFW_RUN_CONFIG_DUMP_MINMAX = 0, /* each run adds its ranges to minmax.bin in the workspace */
  NNFW_RUN_CONFIG_TRACE = 1,       /* sets TRACING_MODE */
  NNFW_RUN_CONFIG_PROFILE = 2      /* needs PROFILING_MODE, which has measured already */
} NNFW_RUN_CONFIG;

/* Prepared or finished. `value` is ignored. */
NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key, const char* value);
NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session);

/* Training, of a single TFLite or circle model */

typedef enum PLAIT_ANY_INT {
  NNFW_TRAIN_LOSS_UNDEFINED = 0,
  NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR = 1,
  NNFW_TRAIN_LOSS_CATEGORICAL_CROSSENTROPY = 2 /* with a softmax, unless the model ends in one */
} NNFW_TRAIN_LOSS;

typedef enum PLAIT_ANY_INT {
  NNFW_TRAIN_LOSS_REDUCTION_UNDEFINED = 0,
  NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE = 1, /* the mean of the samples' losses */
  NNFW_TRAIN_LOSS_REDUCTION_SUM = 2
} NNFW_TRAIN_LOSS_REDUCTION;

typedef enum PLAIT_ANY_INT {
  NNFW_TRAIN_OPTIMIZER_UNDEFINED = 0,
  NNFW_TRAIN_OPTIMIZER_SGD = 1,
  NNFW_TRAIN_OPTIMIZER_ADAM = 2 /* with Keras's constants */
} NNFW_TRAIN_OPTIMIZER;

typedef enum {
  NNFW_TRAIN_TRAINABLE_INCORRECT_STATE = -2,
  NNFW_TRAIN_TRAINABLE_ALL = -1,
  NNFW_TRAIN_TRAINABLE_NONE = 0
} NNFW_TRAIN_NUM_OF_TRAINABLE_OPS_SPECIAL_VALUES;

typedef struct nnfw_loss_info { /* NOLINT(readability-identifier-naming) */
  NNFW_TRAIN_LOSS loss;
  NNFW_TRAIN_LOSS_REDUCTION reduction_type;
} nnfw_loss_info;

/* In C++ the fields start with onert's defaults. In C, set them all. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define PLAIT_DEFAULT(...) = {__VA_ARGS__}
#else
#define PLAIT_DEFAULT(...)
#endif

typedef struct nnfw_train_info { /* NOLINT(readability-identifier-naming) */
  float learning_rate PLAIT_DEFAULT(0.001F);
  uint32_t batch_size PLAIT_DEFAULT(1);
  nnfw_loss_info loss_info PLAIT_DEFAULT(NNFW_TRAIN_LOSS_MEAN_SQUARED_ERROR,
                                         NNFW_TRAIN_LOSS_REDUCTION_SUM_OVER_BATCH_SIZE);
  NNFW_TRAIN_OPTIMIZER opt PLAIT_DEFAULT(NNFW_TRAIN_OPTIMIZER_SGD);
  /* How many of the last operators learn, with or without weights; or ALL. */
  int32_t num_of_trainable_ops PLAIT_DEFAULT(NNFW_TRAIN_TRAINABLE_NONE);
} nnfw_train_info;

#undef PLAIT_DEFAULT

/* Any state but created. What was set, or else the model's own settings, or else zeros. If those
 * choose other operators than the last, this fills in INCORRECT_STATE and gives INVALID_STATE. */
NNFW_STATUS nnfw_train_get_traininfo(nnfw_session* session, nnfw_train_info* info);
/* Loaded. */
NNFW_STATUS nnfw_train_set_traininfo(nnfw_session* session, const nnfw_train_info* info);
/* Loaded. Compiles the model for training; its inputs get the batch size as their first dimension.
 * An output that is not FLOAT32 gives UNSUPPORTED_DATA_TYPE. */
NNFW_STATUS nnfw_train_prepare(nnfw_session* session);

/* Trainable or trained. There is an expected value for each output, of that output's shape. */
NNFW_STATUS nnfw_train_input_tensorinfo(nnfw_session* session, uint32_t index,
                                        nnfw_tensorinfo* info);
NNFW_STATUS nnfw_train_expected_tensorinfo(nnfw_session* session, uint32_t index,
                                           nnfw_tensorinfo* info);
/* Trainable or trained. The buffer holds a whole batch, and serves every later step. `info` may be
 * NULL, and must otherwise describe as many bytes. */
NNFW_STATUS nnfw_train_set_input(nnfw_session* session, uint32_t index, const void* input,
                                 const nnfw_tensorinfo* info);
NNFW_STATUS nnfw_train_set_expected(nnfw_session* session, uint32_t index, const void* expected,
                                    const nnfw_tensorinfo* info);
/* Trainable or trained. Optional. `type` is ignored. */
NNFW_STATUS nnfw_train_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                                  void* buffer, size_t length);

/* Trainable or trained. One step, or else only the outputs and the losses. A step whose loss is not
 * finite gives ERROR, and leaves the weights as they were. */
NNFW_STATUS nnfw_train(nnfw_session* session, bool update_weights);
/* Trained. That output's loss in the latest nnfw_train, before the update. */
NNFW_STATUS nnfw_train_get_loss(nnfw_session* session, uint32_t index, float* loss);

/* Trained. The model with the new weights. TFLite stays so, unless `path` ends in ".circle". */
NNFW_STATUS nnfw_train_export_circle(nnfw_session* session, const char* path);
/* Trainable or trained. The same, with the settings as metadata. */
NNFW_STATUS nnfw_train_export_circleplus(nnfw_session* session, const char* path);
/* Trained. The weights, the optimizer's state and the count of steps, in onert's format. */
NNFW_STATUS nnfw_train_export_checkpoint(nnfw_session* session, const char* path);
/* Trainable or trained. One that is damaged, or does not fit the model or the optimizer, gives
 * ERROR and changes nothing. */
NNFW_STATUS nnfw_train_import_checkpoint(nnfw_session* session, const char* path);

/* Quantization. Unless they say otherwise, these allow any state but created and running. */

typedef enum PLAIT_ANY_INT {
  NNFW_QUANTIZE_TYPE_NOT_SET = 0,
  /* These two need ranges: see NNFW_RUN_CONFIG_DUMP_MINMAX. Inputs and outputs get their type. */
  NNFW_QUANTIZE_TYPE_U8_ASYM = 1,
  NNFW_QUANTIZE_TYPE_I16_SYM = 2,
  /* The weights only. */
  NNFW_QUANTIZE_TYPE_WO_I8_SYM = 3,
  NNFW_QUANTIZE_TYPE_WO_I16_SYM = 4
} NNFW_QUANTIZE_TYPE;

/* NOT_SET, or an unknown type, gives INVALID_STATE. */
NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE qtype);
/* The file will be circle, unless `path` ends in ".tflite". */
NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path);
/* Writes the quantized model and loads it, so the session is loaded again. If the model cannot be
 * quantized, this gives INVALID_STATE. */
NNFW_STATUS nnfw_quantize(nnfw_session* session);
/* Any state but running. Forgets the recorded ranges. */
NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session);
/* How many recorded runs nnfw_run_with_auto_compilation waits for. Until this is called, one. */
NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session, int count);

typedef enum PLAIT_ANY_INT {
  NNFW_CODEGEN_PREF_DEFAULT = 0,
  NNFW_CODEGEN_PREF_PERFORMANCE_FIRST = 1,
  NNFW_CODEGEN_PREF_MEMORY_FIRST = 2,
  NNFW_CODEGEN_PREF_COMPILE_TIME_FIRST = 3
} NNFW_CODEGEN_PREF;

NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char* path);
/* Gives ERROR: plait has no code generator, for any target. */
NNFW_STATUS nnfw_codegen(nnfw_session* session, const char* target, NNFW_CODEGEN_PREF pref);
/* Prepared or finished. As nnfw_run, but records ranges until it has enough, and then quantizes.
 * Once the quantized file exists, that runs instead, on the same float buffers. Without both paths,
 * and a target that ends in "-gen", this gives INVALID_STATE. */
NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char* target,
                                           NNFW_CODEGEN_PREF pref);

/* These give DEPRECATED_API. A package's MANIFEST connects models instead. */

NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session, const char* map_file_path);
NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void* inputs, void* lengths);
NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void* outputs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PLAIT_COMPAT_NNFW_EXPERIMENTAL_H */
