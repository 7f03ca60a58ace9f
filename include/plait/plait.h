/* The C API of plait.
 *
 *   plait_model    an imported file.            Immutable; share it between threads.
 *   plait_program  a model, compiled.           Immutable; share it between threads.
 *   plait_session  the memory for one run.      One thread at a time; cheap to make.
 *   plait_decoder  a language model's tokens.   One thread at a time; many share one program.
 *
 * Each object keeps alive what it was made from, so they may be destroyed in any order.
 * Destroying NULL does nothing. A function that returns a status changes nothing when it fails,
 * and plait_last_error() then tells why. Tensors are dense and row-major. */
#ifndef PLAIT_PLAIT_H
#define PLAIT_PLAIT_H

#include <stddef.h>
#include <stdint.h>

#define PLAIT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_model plait_model;
typedef struct plait_options plait_options;
typedef struct plait_program plait_program;
typedef struct plait_session plait_session;
typedef struct plait_decoder plait_decoder;
typedef struct plait_tensor plait_tensor;
typedef struct plait_custom_op plait_custom_op; /* in custom_op.h */

typedef enum plait_status {
  PLAIT_OK = 0,
  PLAIT_INVALID_ARGUMENT = 1, /* a wrong call, option or input */
  PLAIT_IO_ERROR = 2,         /* a file cannot be read or written */
  PLAIT_INVALID_MODEL = 3,    /* not a model, or a damaged one */
  PLAIT_UNSUPPORTED = 4,      /* a sound model that needs something plait lacks */
  PLAIT_OUT_OF_MEMORY = 5,
  PLAIT_RUN_FAILED = 6, /* a kernel or a device failed, or a loop passed its limit */
  PLAIT_CANCELLED = 7
} plait_status;

/* Later releases may add types. */
typedef enum plait_dtype {
  PLAIT_FLOAT32 = 0,
  PLAIT_FLOAT16 = 1,
  PLAIT_INT8 = 2,
  PLAIT_UINT8 = 3,
  PLAIT_INT16 = 4,
  PLAIT_INT32 = 5,
  PLAIT_INT64 = 6,
  PLAIT_BOOL = 7,
  PLAIT_UINT16 = 8,
  PLAIT_UINT32 = 9,
  PLAIT_FLOAT64 = 10,
  PLAIT_COMPLEX64 = 11, /* two floats: the real part, then the imaginary */
  PLAIT_BFLOAT16 = 12,
  PLAIT_UINT64 = 13
} plait_dtype;

/* The release, such as "1.2.3". */
PLAIT_API const char* plait_version(void);

/* The message of this thread's latest failure; valid until its next one. Never NULL. */
PLAIT_API const char* plait_last_error(void);

/* ---- Tensors: read-only descriptions, owned by the model or session that gave them ---- */

PLAIT_API const char* plait_tensor_name(const plait_tensor* tensor);
PLAIT_API plait_dtype plait_tensor_dtype(const plait_tensor* tensor);
PLAIT_API size_t plait_tensor_rank(const plait_tensor* tensor);
/* Those of a model's tensor have a placeholder, mostly 1, where the file leaves one open. */
PLAIT_API const int64_t* plait_tensor_dims(const plait_tensor* tensor);
/* Whether the file leaves the length of that axis open, and what it calls it: "" if nothing. */
PLAIT_API int plait_tensor_dim_is_open(const plait_tensor* tensor, size_t axis);
PLAIT_API const char* plait_tensor_dim_name(const plait_tensor* tensor, size_t axis);
PLAIT_API size_t plait_tensor_bytes(const plait_tensor* tensor);
/* real = (stored - zero_point) * scale. The scale is 0 unless the tensor has exactly one. */
PLAIT_API float plait_tensor_scale(const plait_tensor* tensor);
PLAIT_API int32_t plait_tensor_zero_point(const plait_tensor* tensor);
/* The elements of a session's output after a run; otherwise NULL. */
PLAIT_API const void* plait_tensor_data(const plait_tensor* tensor);

/* ---- Models ---- */

/* The files that an ONNX model may take its tensors from, and so may return as outputs. */
typedef enum plait_external_data {
  PLAIT_EXTERNAL_DATA_OWN = 0, /* not hidden, and named after the model or filled by its tensors */
  PLAIT_EXTERNAL_DATA_FOLDER = 1 /* any in the model's folder or below */
} plait_external_data;

/* No later change to the file affects the model. It may read its own external data. */
PLAIT_API plait_status plait_model_load_file(const char* path, plait_model** model);
PLAIT_API plait_status plait_model_load_file_allowing(const char* path, plait_external_data allowed,
                                                      plait_model** model);
/* Copies the bytes. */
PLAIT_API plait_status plait_model_load_memory(const void* data, size_t bytes, plait_model** model);
PLAIT_API void plait_model_destroy(plait_model* model);

PLAIT_API size_t plait_model_input_count(const plait_model* model);
PLAIT_API size_t plait_model_output_count(const plait_model* model);
/* With the shapes that the file declares. NULL if the index is out of range. */
PLAIT_API const plait_tensor* plait_model_input(const plait_model* model, size_t index);
PLAIT_API const plait_tensor* plait_model_output(const plait_model* model, size_t index);

/* The initializers that an ONNX file offers to be overridden. They are no inputs until they are. */
PLAIT_API size_t plait_model_overridable_count(const plait_model* model);
PLAIT_API const plait_tensor* plait_model_overridable(const plait_model* model, size_t index);

/* Makes another model of the same file, with the same custom operators. The initializers that
 * `overrides` names become its last inputs. It computes only the `outputs` that are named, which in
 * ONNX may be any values; without any, it has the file's own. */
PLAIT_API plait_status plait_model_with_ports(const plait_model* model,
                                              const char* const* overrides, size_t override_count,
                                              const char* const* outputs, size_t output_count,
                                              plait_model** made);

/* What the author of an ONNX or GGUF file has stored in it, in the order of the keys. The key is
 * NULL if the index is out of range. */
PLAIT_API size_t plait_model_metadata_count(const plait_model* model);
PLAIT_API const char* plait_model_metadata_key(const plait_model* model, size_t index);
/* NULL if there is no such key. A zero byte follows the value, which may hold some too: `bytes`
 * gets its length, unless it is NULL. */
PLAIT_API const char* plait_model_metadata(const plait_model* model, const char* key,
                                           size_t* bytes);
/* The same for ONNX's fixed fields: "producer", "producer_version", "domain", "version",
 * "description", "graph" and "graph_description". */
PLAIT_API const char* plait_model_provenance(const plait_model* model, const char* key,
                                             size_t* bytes);

/* A signature is a named way into the model. The key is NULL if the index is out of range. */
PLAIT_API size_t plait_model_signature_count(const plait_model* model);
PLAIT_API const char* plait_model_signature_key(const plait_model* model, size_t index);

/* Both register kernels for the model's custom operators (see custom_op.h), for the programs made
 * from then on. They are the only calls that change a model, so make them before you share it. */
PLAIT_API plait_status plait_model_add_custom_op(plait_model* model, const plait_custom_op* op);
PLAIT_API plait_status plait_model_load_custom_ops(plait_model* model, const char* library);

/* ---- Programs ---- */

PLAIT_API plait_status plait_options_create(plait_options** options);
/* Keys and values are those of the command line's flags: ("threads", "2"). */
PLAIT_API plait_status plait_options_set(plait_options* options, const char* key,
                                         const char* value);
PLAIT_API void plait_options_destroy(plait_options* options);

/* `options` may be NULL for the defaults. */
PLAIT_API plait_status plait_program_create(const plait_model* model, const plait_options* options,
                                            plait_program** program);
PLAIT_API void plait_program_destroy(plait_program* program);
/* Frees the plans for the shapes met so far, and the packed weights that no session holds. Any
 * thread may call it at any time. Later runs make again what they need. */
PLAIT_API void plait_program_release_memory(const plait_program* program);

/* ---- Sessions ---- */

PLAIT_API plait_status plait_session_create(const plait_program* program, plait_session** session);
PLAIT_API void plait_session_destroy(plait_session* session);

/* Makes the calls below refer to that signature's inputs and outputs, or with NULL to the model's
 * own again. Each keeps its shapes and buffers, and all share the session's variables. */
PLAIT_API plait_status plait_session_select_signature(plait_session* session, const char* key);
PLAIT_API size_t plait_session_input_count(const plait_session* session);
PLAIT_API size_t plait_session_output_count(const plait_session* session);
/* With its present shape; valid until a signature is selected. NULL if the index is out of range.
 */
PLAIT_API const plait_tensor* plait_session_input(const plait_session* session, size_t index);
/* By the signature's name for it, or else by the tensor's own. */
PLAIT_API plait_status plait_session_find_input(const plait_session* session, const char* name,
                                                size_t* index);
PLAIT_API plait_status plait_session_find_output(const plait_session* session, const char* name,
                                                 size_t* index);

/* Gives an input another shape and unbinds it. The next run plans for the new shapes. */
PLAIT_API plait_status plait_session_resize_input(plait_session* session, size_t index,
                                                  const int64_t* dims, size_t rank);
/* Every later run reads the input from `data`, without a copy, and never writes to it.
 * `bytes` must be the input's size, and `data` aligned for its type. */
PLAIT_API plait_status plait_session_bind_input(plait_session* session, size_t index,
                                                const void* data, size_t bytes);
/* Every later run writes the output to `data`, and fails if it needs more than `capacity` bytes.
 * The buffer may overlap no other bound one. NULL, the default, lets the session own the output. */
PLAIT_API plait_status plait_session_bind_output(plait_session* session, size_t index, void* data,
                                                 size_t capacity);
/* The same two for memory on the GPU of the cuda back end, such as cudaMalloc gives. The values
 * then never pass through the host, unless an operation there needs them. Such an output's
 * plait_tensor_data is NULL. */
PLAIT_API plait_status plait_session_bind_device_input(plait_session* session, size_t index,
                                                       const void* address, size_t bytes);
PLAIT_API plait_status plait_session_bind_device_output(plait_session* session, size_t index,
                                                        void* address, size_t capacity);
/* A run with such buffers starts after all the work that this cudaStream_t has been given. It
 * returns once the outputs are written. NULL, the default, is CUDA's default stream. */
PLAIT_API void plait_session_set_stream(plait_session* session, void* stream);
/* A run allocates nothing if the session has recently met all of its shapes.
 * A failed run leaves the outputs unspecified. If it had changed a variable, later runs fail too,
 * until plait_session_reset_variables. */
PLAIT_API plait_status plait_session_run(plait_session* session);
/* The one call that any thread may make at any time. The run in progress, if there is one, ends
 * with PLAIT_CANCELLED soon after. */
PLAIT_API void plait_session_cancel(plait_session* session);
/* Gives the model's variables, which otherwise last from run to run, their first values again. */
PLAIT_API void plait_session_reset_variables(plait_session* session);
/* Frees the working memory, which has grown to suit the largest run, and the outputs that the
 * session owns. Variables, shapes and bindings stay. */
PLAIT_API plait_status plait_session_release_memory(plait_session* session);
/* An output's shape and elements from the latest run; valid until the next one.
 * NULL if the index is out of range or that run did not succeed. */
PLAIT_API const plait_tensor* plait_session_output(const plait_session* session, size_t index);

/* ---- Decoders: one sequence of tokens on a GGUF language model or an ONNX decoder ---- */

/* `context` is the most tokens that it can hold. 0 is 4,096, or fewer if a GGUF file says so.
 * Its cache takes up memory only as tokens come. */
PLAIT_API plait_status plait_decoder_create(const plait_program* program, size_t context,
                                            plait_decoder** decoder);
PLAIT_API void plait_decoder_destroy(plait_decoder* decoder);

PLAIT_API size_t plait_decoder_context(const plait_decoder* decoder);
/* How many different tokens there are. */
PLAIT_API size_t plait_decoder_vocabulary(const plait_decoder* decoder);
/* How many tokens it holds. */
PLAIT_API size_t plait_decoder_position(const plait_decoder* decoder);

/* Appends at least one token. It fails if one is out of range, or if they do not all fit. */
PLAIT_API plait_status plait_decoder_feed(plait_decoder* decoder, const int32_t* tokens,
                                          size_t count);
/* For the token that comes next: one for each of the vocabulary, valid until the next feed.
 * NULL before the first token, and after a rewind has removed any. */
PLAIT_API const float* plait_decoder_logits(const plait_decoder* decoder);
/* Keeps only so many of the first tokens. */
PLAIT_API plait_status plait_decoder_rewind(plait_decoder* decoder, size_t position);
/* Keeps none. */
PLAIT_API void plait_decoder_reset(plait_decoder* decoder);
/* As plait_session_cancel does, for a feed in progress. */
PLAIT_API void plait_decoder_cancel(plait_decoder* decoder);

/* Draws a token by the logits, and does not feed it. They are divided by the temperature, where 0
 * takes the likeliest token. Then the `top_k` likeliest are kept, where 0 keeps all, and of those
 * the fewest that together have `top_p` of the probability. */
PLAIT_API plait_status plait_decoder_sample(plait_decoder* decoder, float temperature, size_t top_k,
                                            float top_p, int32_t* token);
/* A seed gives the same tokens from the same logits. A new decoder has the seed 0. */
PLAIT_API void plait_decoder_seed(plait_decoder* decoder, uint64_t seed);

#ifdef __cplusplus
}
#endif

#endif /* PLAIT_PLAIT_H */
