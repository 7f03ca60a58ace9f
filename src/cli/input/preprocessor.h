// What the files that Hugging Face's and timm's libraries save beside a model say of its input.
#pragma once

#include <optional>
#include <string>

#include "input/normalization.h"

namespace plait::cli {

struct DeclaredNormalization {
  Normalization normalization;
  std::string source;  // for messages
};

struct DeclaredSound {
  int64_t sample_rate = 0;       // 0 if it is not stated
  int64_t channels = 0;          // likewise
  bool is_standardized = false;  // to a mean of 0 and a variance of 1
  std::string source;
};

// From preprocessor_config.json, or else config.json. Null if neither tells. Throws if a file is
// damaged, or asks for more than a Normalization can do.
std::optional<DeclaredNormalization> normalization_beside(const std::string& model_path);

// From preprocessor_config.json. Throws if that is damaged.
DeclaredSound sound_beside(const std::string& model_path);

}  // namespace plait::cli
