// The numbers that an output stands for.
#pragma once

#include <vector>

#include "runtime/session.h"

namespace plait::cli {

// Dequantized, if the output is quantized.
inline std::vector<double> real_values(const Session& session, size_t output) {
  const Tensor& tensor = session.output(output);
  const std::byte* data = session.output_bytes(output).data();
  std::vector<double> values(tensor.elements());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = element_as<double>(tensor.dtype, data, i);
    if (tensor.is_quantized()) values[i] = (values[i] - tensor.zero_point()) * tensor.scale();
  }
  return values;
}

}  // namespace plait::cli
