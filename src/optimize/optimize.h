// Graph-to-graph rewrites. Each holds for every input shape, yields only ordinary operations, keeps
// the graph's inputs and outputs as they are, and leaves quantized results equal bit for bit.
#pragma once

#include "base/budget.h"
#include "graph/infer.h"

namespace plait {

// Whether an operation may become part of another. The user may want the two on different devices.
using MayFold = FunctionRef<bool(const Operation& folded, const Operation& host)>;
inline constexpr auto kAlwaysFold = [](const Operation&, const Operation&) { return true; };

// All of the below, in the order in which they help each other.
Graph optimize(Graph graph, Evaluator evaluate, MayFold may_fold = kAlwaysFold,
               const MemoryBudget& memory = {});

// Lets products read 16-bit weights, and gathers read packed tables, as they lie in the file,
// without a float32 copy.
Graph absorb_stored_weights(Graph graph);

// The same for a transposed matrix, such as the embeddings that a language model ends with too.
Graph absorb_transposed_weights(Graph graph);

// Turns quantized uint8 into int8, so that tuned kernels exist once.
Graph sign_activations(Graph graph);

// Computes operations on constants, unless the result would be much larger than they are.
Graph fold_constants(Graph graph, Evaluator evaluate);

// Works out ahead what arithmetic on shapes gives in every run, and computes the rest once, from
// the earliest tensors that have those lengths.
Graph simplify_shapes(Graph graph, Evaluator evaluate);

// Makes one Attention of a softmax between two products, with its scales, masks and repeated heads.
Graph fold_attention(Graph graph, MayFold may_fold = kAlwaysFold);

// Moves transpositions towards the outputs, where that lets them cancel. An NCHW network then runs
// in NHWC, with conversions at its edges alone.
Graph sink_transposes(Graph graph);

// Keeps the element-wise operations between convolutions over one axis in the shape of an image.
Graph sink_squeezes(Graph graph);

// Drops the leading axes of length 1 from a constant that broadcasts, if the rank stays the same.
Graph trim_constants(Graph graph);

// Turns a float's second or third power into products.
Graph expand_powers(Graph graph);

// Makes one operation of a GELU or a hard swish that is spelt out in arithmetic.
Graph fold_gates(Graph graph, MayFold may_fold = kAlwaysFold);

// The same for a layer or RMS normalization.
Graph fold_layer_norm(Graph graph, MayFold may_fold = kAlwaysFold);

// Moves float arithmetic with a constant for each channel into the weights and bias before it.
Graph fold_channel_arithmetic(Graph graph, MayFold may_fold = kAlwaysFold,
                              const MemoryBudget& memory = {});

// Gives a dynamic product the scales that its result is multiplied by.
Graph fold_dynamic_scales(Graph graph, MayFold may_fold = kAlwaysFold);

// Moves a ReLU, or any other clamp, into the operation before it.
Graph fold_activations(Graph graph, MayFold may_fold = kAlwaysFold);

// Makes one operation of a float times its own logistic.
Graph fold_swish(Graph graph, MayFold may_fold = kAlwaysFold);

// Makes a gather of a product with one-hot rows.
Graph fold_look_ups(Graph graph, Evaluator evaluate, MayFold may_fold = kAlwaysFold,
                    const MemoryBudget& memory = {});

// Moves zero padding of the rows and columns into the convolution after it.
Graph fold_padding(Graph graph, MayFold may_fold = kAlwaysFold);

// Drops the operations that no output depends on, and the constants that nothing reads.
Graph remove_dead_code(Graph graph);

}  // namespace plait
