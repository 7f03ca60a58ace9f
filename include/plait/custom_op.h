/* Custom operators: kernels of your own for the operators that a model names but plait lacks.
 *
 * Register one with plait_model_add_custom_op, or export some from a shared library for
 * `--custom-ops` and plait_model_load_custom_ops. Such a library needs this header alone and links
 * with nothing of plait's. */
#ifndef PLAIT_CUSTOM_OP_H
#define PLAIT_CUSTOM_OP_H

#include <string.h>

#include "plait/plait.h"

#ifdef __cplusplus
extern "C" {
#endif

/* plait makes these three structs, and later releases may append to them. */

typedef struct plait_operand {
  plait_dtype dtype;
  size_t rank;
  const int64_t* dims;
  float scale; /* 0 unless it has exactly one */
  int32_t zero_point;
  size_t bytes;
  /* Dense and row-major, in host memory. An input must not be written.
   * While shapes are inferred, only constants have data. */
  void* data;
} plait_operand;

typedef enum plait_attribute_kind {
  PLAIT_ATTRIBUTE_INTEGERS = 0,
  PLAIT_ATTRIBUTE_FLOATS = 1,
  PLAIT_ATTRIBUTE_TEXTS = 2,
  PLAIT_ATTRIBUTE_TENSOR = 3
} plait_attribute_kind;

/* An attribute of an ONNX node. Only the members for its kind are set. */
typedef struct plait_attribute {
  const char* name;
  plait_attribute_kind kind;
  int is_list; /* if not, `count` is 1 */
  size_t count;
  const int64_t* integers;
  const float* floats;
  const char* const* texts; /* each is followed by a zero byte, and may hold some too */
  const size_t* text_bytes;
  const plait_operand* tensor;
} plait_attribute;

typedef struct plait_custom_call {
  void* user_data;
  const void* options; /* the operator's own bytes in a TFLite file */
  size_t option_bytes;
  size_t input_count;
  const plait_operand* const* inputs; /* NULL for one that the model leaves out */
  size_t output_count;
  const plait_operand* const* outputs;
  /* For `infer` only. It copies the dimensions. */
  void (*set_output_shape)(const struct plait_custom_call* call, size_t index, const int64_t* dims,
                           size_t rank);
  size_t attribute_count;
  const plait_attribute* const* attributes;
} plait_custom_call;

/* NULL if the node has none of that name. */
static inline const plait_attribute* plait_find_attribute(const plait_custom_call* call,
                                                          const char* name) {
  size_t i = 0;
  while (i < call->attribute_count && strcmp(call->attributes[i]->name, name) != 0) ++i;
  return i < call->attribute_count ? call->attributes[i] : NULL; /* NOLINT(modernize-use-nullptr) */
}

/* Returns NULL, or else the reason for failing, which plait copies at once.
 * Several sessions may call it at the same time, from any thread. */
typedef const char* (*plait_custom_function)(const plait_custom_call* call);

struct plait_custom_op {
  const char* name; /* for ONNX, the domain and the type: "com.example::Scale" */
  /* Called once for each set of input shapes, to check the operands and set the outputs' shapes.
   * An output that it does not set, or all if it is NULL, has the shape that the file declares.
   * That holds only for the file's own input shapes, so any others are then refused.
   * Where an ONNX file declares none, or the first input's, it has that input's shape. */
  plait_custom_function infer;
  plait_custom_function run;
  void* user_data;
};

/* What a library of custom operators defines: its operators, ended by one whose name is NULL. */
PLAIT_API const plait_custom_op* plait_custom_ops(void);

#ifdef __cplusplus
}
#endif

#endif /* PLAIT_CUSTOM_OP_H */
