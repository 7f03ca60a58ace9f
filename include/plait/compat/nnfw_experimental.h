/* The rest of onert's C API, under the rules at the top of nnfw.h. Training, on-device
 * quantization and code generation are no part of plait. */
#ifndef PLAIT_COMPAT_NNFW_EXPERIMENTAL_H
#define PLAIT_COMPAT_NNFW_EXPERIMENTAL_H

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
  NNFW_RUN_CONFIG_DUMP_MINMAX = 0, /* gives ERROR, since it serves on-device quantization */
  NNFW_RUN_CONFIG_TRACE = 1,       /* sets TRACING_MODE */
  NNFW_RUN_CONFIG_PROFILE = 2      /* needs PROFILING_MODE, which has measured already */
} NNFW_RUN_CONFIG;

/* Prepared or finished. `value` is ignored. */
NNFW_STATUS nnfw_set_execute_config(nnfw_session* session, NNFW_RUN_CONFIG key, const char* value);
NNFW_STATUS nnfw_reset_execute_config(nnfw_session* session);

/* These give DEPRECATED_API. A package's MANIFEST connects models instead. */

NNFW_STATUS nnfw_prepare_pipeline(nnfw_session* session, const char* map_file_path);
NNFW_STATUS nnfw_push_pipeline_input(nnfw_session* session, void* inputs, void* lengths);
NNFW_STATUS nnfw_pop_pipeline_output(nnfw_session* session, void* outputs);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PLAIT_COMPAT_NNFW_EXPERIMENTAL_H */
