// A TFLite file's tensors and signatures as the file states them, under its own indices. A Model
// has renumbered and evened out all that, but LiteRT's Interpreter speaks of nothing else.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/memory.h"

namespace plait::tflite {

struct Outline {
  struct Level {
    bool is_compressed = false;
    int32_t dense_size = 0;
    std::vector<int32_t> segments;
    std::vector<int32_t> indices;
  };

  struct Tensor {
    std::string name;
    std::string type;
    std::vector<int32_t> shape;
    std::vector<int32_t> shape_signature;  // may be empty
    std::vector<float> scales;
    std::vector<int64_t> zero_points;
    int32_t quantized_axis = 0;
    int32_t block_size = 0;
    std::vector<int32_t> traversal_order;  // these three are empty unless it is sparse
    std::vector<int32_t> block_map;
    std::vector<Level> levels;
    bool is_variable = false;
    SharedBytes buffer;  // as stored, and of unchecked size
  };

  struct Subgraph {
    std::vector<Tensor> tensors;
    std::vector<int32_t> inputs;
    std::vector<int32_t> outputs;
  };

  struct Signature {
    std::string key;
    uint32_t subgraph = 0;
    std::map<std::string, uint32_t> inputs;  // to the indices of their tensors
    std::map<std::string, uint32_t> outputs;
  };

  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures;
};

// The indices in it are not checked.
Outline read_outline(const SharedBytes& bytes);

}  // namespace plait::tflite
