// What a GGUF file's metadata says of its transformer. The file names an architecture, and leaves
// it to the reader to know how that differs from the others.
#pragma once

#include "import/gguf/document.h"

namespace plait::gguf {

struct Architecture {
  std::string_view name;
  bool rotates_neighbours = false;  // and not the two halves of a head
  bool normalizes_heads = false;    // of the queries and the keys
  // Gemma's: embeddings are scaled up, each block's result is normalized, the gate is a GELU, and
  // some layers see beyond the window.
  bool is_gemma = false;
};

// The angle of each pair is its frequency times the position.
struct Rotation {
  std::vector<float> frequencies;
  float magnitude = 1;  // of the cosines and sines
};

struct Settings {
  static constexpr int64_t kMostLayers = 1024;

  Architecture architecture;
  int64_t layers;
  int64_t context;  // that it was trained for
  int64_t hidden;
  int64_t feed_forward;
  int64_t heads;
  int64_t cache_heads;
  int64_t key_size;
  int64_t value_size;
  float epsilon;
  float score_scale;
  float logit_cap;               // 0 for none
  int64_t window;                // the tokens that a sliding layer sees, its own included
  std::vector<bool> is_sliding;  // for each layer
  Rotation rotation;
  Rotation sliding_rotation;
};

// Takes from the document the tensors that it uses.
Settings read_settings(Document& document);

}  // namespace plait::gguf
