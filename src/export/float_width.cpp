#include "export/float_width.h"

#include <cmath>

#include "graph/tensor.h"

namespace plait {

SharedBytes with_float_type(std::span<const std::byte> bytes, DType from, DType to) {
  const auto count = static_cast<int64_t>(bytes.size() / size_of(from));
  AlignedBytes result(count * size_of(to));
  with_type(to, [&]<class T>() {
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, Half> ||
                  std::is_same_v<T, BFloat16>) {
      auto* elements = reinterpret_cast<T*>(result.data());
      for (int64_t i = 0; i < count; ++i) elements[i] = T(element_as<float>(from, bytes.data(), i));
    }
  });
  return result;
}

bool are_finite(std::span<const std::byte> bytes, DType dtype) {
  for (int64_t i = 0; i < bytes.size() / size_of(dtype); ++i) {
    if (!std::isfinite(element_as<float>(dtype, bytes.data(), i))) return false;
  }
  return true;
}

}  // namespace plait
