/* The C API of neurun and onert, on plait. Link with -lnnfw-dev or -lonert.
 *
 * A session passes through these states, and each function lists those that allow it:
 *
 *   created --load--> loaded --prepare--> prepared --run--> finished, which can run again
 *   prepared or finished --run_async--> running --await--> finished
 *   loaded --train_prepare--> trainable --train--> trained, which can train again
 *
 * A null session gives UNEXPECTED_NULL, and a call in another state INVALID_STATE. A call that
 * fails says why on standard error and leaves the state as it was. A session serves one thread at
 * a time. docs/migrating.md lists the differences from neurun and onert. */
#ifndef PLAIT_COMPAT_NNFW_H
#define PLAIT_COMPAT_NNFW_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define NNFW_MAX_RANK (6)

/* Lets an enum hold any int in C++, as it can in C, so that a wrong argument can be refused. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define PLAIT_ANY_INT : int
#else
#define PLAIT_ANY_INT
#endif

typedef struct nnfw_session nnfw_session; /* NOLINT(readability-identifier-naming) */

typedef enum PLAIT_ANY_INT {
  NNFW_TYPE_TENSOR_FLOAT32 = 0,
  NNFW_TYPE_TENSOR_INT32 = 1,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM = 2, /* any uint8 of a model's */
  NNFW_TYPE_TENSOR_BOOL = 3,
  NNFW_TYPE_TENSOR_UINT8 = 4, /* never reported */
  NNFW_TYPE_TENSOR_INT64 = 5,
  NNFW_TYPE_TENSOR_QUANT8_ASYMM_SIGNED = 6, /* any int8 */
  NNFW_TYPE_TENSOR_QUANT16_SYMM_SIGNED = 7  /* any int16 */
} NNFW_TYPE;

typedef enum {
  NNFW_STATUS_NO_ERROR = 0,
  NNFW_STATUS_ERROR = 1,
  NNFW_STATUS_UNEXPECTED_NULL = 2,
  NNFW_STATUS_INVALID_STATE = 3,
  NNFW_STATUS_OUT_OF_MEMORY = 4,
  NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE = 5,
  NNFW_STATUS_DEPRECATED_API = 6,
  NNFW_STATUS_UNSUPPORTED_DATA_TYPE = 7
} NNFW_STATUS;

typedef enum PLAIT_ANY_INT {
  NNFW_LAYOUT_NONE = 0,
  NNFW_LAYOUT_CHANNELS_LAST = 1, /* NHWC, as in the model */
  NNFW_LAYOUT_CHANNELS_FIRST = 2 /* NCHW */
} NNFW_LAYOUT;

typedef enum PLAIT_ANY_INT {
  NNFW_INFO_ID_VERSION = 0 /* of the onert API: major << 24 | minor << 8 | patch */
} NNFW_INFO_ID;

typedef struct nnfw_tensorinfo { /* NOLINT(readability-identifier-naming) */
  NNFW_TYPE dtype;
  int32_t rank;
  int32_t dims[NNFW_MAX_RANK];
} nnfw_tensorinfo;

/* Reads the settings of the environment. */
NNFW_STATUS nnfw_create_session(nnfw_session** session);
/* Any state, or NULL. Waits for a run in progress. */
NNFW_STATUS nnfw_close_session(nnfw_session* session);
/* Any state. Why the latest call that failed did so, as on standard error; empty if none has. A
 * buffer that is too short for it and its null character gives INSUFFICIENT_OUTPUT_SIZE. */
NNFW_STATUS nnfw_get_last_error_message(nnfw_session* session, char* buffer, size_t length);
/* Any state, or NULL. */
NNFW_STATUS nnfw_query_info_u32(nnfw_session* session, NNFW_INFO_ID id, uint32_t* value);

/* Created. The folder for drawings and traces. */
NNFW_STATUS nnfw_set_workspace(nnfw_session* session, const char* dir);
/* Created. An nnpackage, as a folder or a zip, or a model file. */
NNFW_STATUS nnfw_load_model_from_file(nnfw_session* session, const char* path);

/* Loaded. In order of preference, such as "opencl;cpu", in fewer than 32 characters. */
NNFW_STATUS nnfw_set_available_backends(nnfw_session* session, const char* backends);
/* Created or loaded. `op` is an operator's name in the file, such as "CONV_2D". */
NNFW_STATUS nnfw_set_op_backend(nnfw_session* session, const char* op, const char* backend);
/* Loaded. Compiles the model. */
NNFW_STATUS nnfw_prepare(nnfw_session* session);

/* Any state but created. */
NNFW_STATUS nnfw_input_size(nnfw_session* session, uint32_t* number);
NNFW_STATUS nnfw_output_size(nnfw_session* session, uint32_t* number);
NNFW_STATUS nnfw_input_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info);
/* Any state but created. The shape is the file's when loaded, the inferred one when prepared, and
 * then that of the latest run, even one that gave INSUFFICIENT_OUTPUT_SIZE. */
NNFW_STATUS nnfw_output_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo* info);
/* Loaded, prepared, running or finished. Resizes an input for nnfw_prepare or the next run. `dtype`
 * is ignored. */
NNFW_STATUS nnfw_set_input_tensorinfo(nnfw_session* session, uint32_t index,
                                      const nnfw_tensorinfo* info);
/* Gives DEPRECATED_API. */
NNFW_STATUS nnfw_apply_tensorinfo(nnfw_session* session, uint32_t index, nnfw_tensorinfo info);

/* Loaded, prepared or finished. The order of the elements in your buffer, for a tensor of rank 4.
 * Shapes stay in the model's order. */
NNFW_STATUS nnfw_set_input_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);
NNFW_STATUS nnfw_set_output_layout(nnfw_session* session, uint32_t index, NNFW_LAYOUT layout);

/* Prepared or finished. The buffer serves every later run, and may be longer than needed. `type`
 * must be the tensor's, or UINT8 for the bytes of one that has no NNFW_TYPE.
 * NULL with a length of 0 omits an output, or an input that nothing reads. */
NNFW_STATUS nnfw_set_input(nnfw_session* session, uint32_t index, NNFW_TYPE type,
                           const void* buffer, size_t length);
NNFW_STATUS nnfw_set_output(nnfw_session* session, uint32_t index, NNFW_TYPE type, void* buffer,
                            size_t length);

/* Prepared or finished. If an output's buffer is too short, none is written. */
NNFW_STATUS nnfw_run(nnfw_session* session);
/* Prepared or finished. Leave the buffers alone until nnfw_await returns. */
NNFW_STATUS nnfw_run_async(nnfw_session* session);
/* Running; any other state gives ERROR. Returns the run's status, and after a failure goes back to
 * the state before nnfw_run_async. */
NNFW_STATUS nnfw_await(nnfw_session* session);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PLAIT_COMPAT_NNFW_H */
