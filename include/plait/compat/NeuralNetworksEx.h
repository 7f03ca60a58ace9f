/* neurun's additions to the Neural Networks API. */
#ifndef PLAIT_COMPAT_NEURAL_NETWORKS_EX_H
#define PLAIT_COMPAT_NEURAL_NETWORKS_EX_H

#include "NeuralNetworks.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* NOLINTBEGIN(readability-identifier-naming) */

/* Those whose inputs are noted can be used. neurun retired the others in favour of the standard
 * operations of the same names, and adding one is BAD_DATA. */
typedef enum {
  ANEURALNETWORKS_CAST_EX = 50000,
  ANEURALNETWORKS_GATHER_EX = 50001,
  ANEURALNETWORKS_TOPK_V2_EX = 50002,
  ANEURALNETWORKS_REDUCE_MAX_EX = 50003,
  ANEURALNETWORKS_SPLIT_EX = 50004,
  ANEURALNETWORKS_RSQRT_EX = 50005,
  /* a, b */
  ANEURALNETWORKS_SQUARED_DIFFERENCE_EX = 50006,
  ANEURALNETWORKS_NEG_EX = 50007,
  ANEURALNETWORKS_EXP_EX = 50008,
  ANEURALNETWORKS_REDUCE_SUM_EX = 50009,
  /* output shape, filter [out, h, w, in], input, padding code, stride w, stride h */
  ANEURALNETWORKS_TRANSPOSE_CONV_EX = 50010,
  ANEURALNETWORKS_EQUAL_EX = 50011,
  ANEURALNETWORKS_ABS_EX = 50012,
  /* n tensors, n, axis */
  ANEURALNETWORKS_PACK_EX = 50013,
  /* tensor, count, axis */
  ANEURALNETWORKS_UNPACK_EX = 50014,
  ANEURALNETWORKS_ARGMAX_EX = 50015,
  ANEURALNETWORKS_SQRT_EX = 50016,
  ANEURALNETWORKS_NOT_EQUAL_EX = 50017,
  ANEURALNETWORKS_LOGICAL_NOT_EX = 50018,
  ANEURALNETWORKS_LOGICAL_AND_EX = 50019,
  ANEURALNETWORKS_LOGICAL_OR_EX = 50020,
  ANEURALNETWORKS_REDUCE_MIN_EX = 50021,
  ANEURALNETWORKS_PRELU_EX = 50022,
  /* indices, depth, on value, off value, axis */
  ANEURALNETWORKS_ONE_HOT_EX = 50023,
  ANEURALNETWORKS_GREATER_EQUAL_EX = 50024,
  ANEURALNETWORKS_LESS_EX = 50025
} OperationCodeEx;

typedef int32_t ANeuralNetworksOperationTypeEx; /* an OperationCodeEx */

int ANeuralNetworksModel_addOperationEx(ANeuralNetworksModel* model,
                                        ANeuralNetworksOperationTypeEx type, uint32_t inputCount,
                                        const uint32_t* inputs, uint32_t outputCount,
                                        const uint32_t* outputs);

/* NOLINTEND(readability-identifier-naming) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PLAIT_COMPAT_NEURAL_NETWORKS_EX_H */
