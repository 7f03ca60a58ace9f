#include "graph/dtype.h"

#include <limits>

#include "base/error.h"

namespace plait {

void fail_for_packed_elements() {
  fail(ErrorCode::unsupported, "numbers of fewer than 8 bits can only be dequantized");
}

void fail_for_type(DType dtype) { fail(ErrorCode::unsupported, "there is no {} kernel", dtype); }

IntegerRange range_of(DType dtype) {
  if (dtype == DType::packed) return {0, 0};
  if (dtype == DType::u64) return {0, INT64_MAX};
  return with_type(dtype, []<class T>() -> IntegerRange {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(), static_cast<int64_t>(std::numeric_limits<T>::max())};
    } else {
      return {0, 0};
    }
  });
}

std::string to_string(DType dtype) {
  switch (dtype) {
    case DType::f32: return "float32";
    case DType::f16: return "float16";
    case DType::i8: return "int8";
    case DType::u8: return "uint8";
    case DType::i16: return "int16";
    case DType::i32: return "int32";
    case DType::i64: return "int64";
    case DType::u16: return "uint16";
    case DType::u32: return "uint32";
    case DType::u64: return "uint64";
    case DType::f64: return "float64";
    case DType::c64: return "complex64";
    case DType::bf16: return "bfloat16";
    case DType::packed: return "packed";
    case DType::boolean: break;
  }
  return "bool";
}

}  // namespace plait
