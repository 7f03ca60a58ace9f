// NumPy's .npy files.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/tensor.h"

namespace plait::cli {

struct NpyArray {
  std::string type;  // NumPy's name, such as "float64": it may be one that plait lacks
  Shape shape;
  SharedBytes data;  // aligned, little-endian and in C order, whatever the file has
};

bool is_npy(std::string_view content);
NpyArray parse_npy(const SharedBytes& file);
void write_npy(const std::string& path, const Tensor& tensor, std::span<const std::byte> data);

}  // namespace plait::cli
