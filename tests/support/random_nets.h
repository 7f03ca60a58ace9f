// Seeded random problems: single operations, and whole graphs.
#pragma once

#include "support/net.h"

namespace plait::test {

class Generator;

// One kind of operation, on activations of one type.
struct OperationSubject {
  std::string name;
  DType dtype;
  TensorId (*make)(Generator& generator, DType dtype);
  bool on_opencl = true;
};

std::vector<OperationSubject> product_subjects();
std::vector<OperationSubject> quantized_subjects();
std::vector<OperationSubject> attention_subjects();

// Every operation, with every type that it takes.
std::vector<OperationSubject> operation_subjects();

std::vector<OperationSubject> gradient_subjects();
std::vector<OperationSubject> math_subjects();
std::vector<OperationSubject> movement_subjects();
std::vector<OperationSubject> picking_subjects();
std::vector<OperationSubject> sampling_subjects();

// Most are small. Every tenth seed's is large enough to be tiled and shared between threads.
Net random_operation(const OperationSubject& subject, uint64_t seed);

// Five to about twenty-five operations, rich in the patterns that get fused, folded or aliased.
Net random_graph(DType dtype, uint64_t seed);
// Element-wise operations, each on the result of the last. Some follow a product.
Net random_element_run(uint64_t seed);
// Depthwise convolutions with products around them.
Net random_blocks(DType dtype, uint64_t seed);

// A network as an importer of NCHW models leaves it: each image operation between two
// transpositions, and operations along every axis among them.
Net random_nchw_graph(DType dtype, uint64_t seed);
// One attention, in any of the spellings that the rewrite knows, and some that it does not.
Net random_attention(uint64_t seed);

// Float convolutions of sizes at which `cpu` should choose one form of Winograd's method.
struct WinogradSubject {
  struct Range {
    int64_t least;
    int64_t most;
  };

  std::string kernel;
  int64_t filter_height;
  int64_t filter_width;
  Range batch;
  Range height;  // of the output
  Range width;
  Range inputs;
  Range outputs;
  Range dilation{1, 1};
};

std::vector<WinogradSubject> winograd_subjects();
// With any padding, and any of the operations that get fused after it.
Net random_winograd(const WinogradSubject& subject, uint64_t seed);
// The same for int8, unless its weights arrive as data.
Net random_integer_winograd(uint64_t seed);

}  // namespace plait::test
