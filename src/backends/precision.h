// The least precision that float products may use. Their sums stay in float32 whatever it is.
#pragma once

#include "backends/options.h"
#include "graph/dtype.h"

namespace plait {

enum class Precision : uint8_t { float32, tf32, float16, bfloat16 };

inline constexpr BackendOption kPrecisionOption{
    "precision", "TYPE",
    "the least for float products: float32 (default), tf32, float16 or bfloat16",
    "float32,tf32,float16,bfloat16"};

Precision precision_in(const BackendOptions& options);
std::string to_string(Precision precision);

// The type in which a product's factors are stored.
constexpr DType storage_for(Precision precision) {
  if (precision == Precision::float16) return DType::f16;
  return precision == Precision::bfloat16 ? DType::bf16 : DType::f32;
}

}  // namespace plait
