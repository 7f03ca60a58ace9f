// Which files an ONNX model may take its tensors from. Whatever it may read, it may also return.
#pragma once

#include <cstdint>
#include <string_view>

namespace plait {

// The values are those of plait_external_data.
enum class ExternalData : uint8_t {
  own,     // not hidden, and named after the model or filled by its tensors
  folder,  // any ordinary file in the model's folder or below
};

// Throws invalid_argument, naming what was expected.
ExternalData parse_external_data(std::string_view text);

}  // namespace plait
