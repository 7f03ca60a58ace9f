// A value in the graph: its type, its shape and, if it is a constant, its bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/id_vector.h"
#include "base/memory.h"
#include "graph/dtype.h"
#include "graph/records.h"
#include "graph/shape.h"

namespace plait {

enum class TensorId : uint32_t {};
// Stands for an optional operand that was left out.
inline constexpr TensorId kAbsent{UINT32_MAX};

// real = (stored - zero_point) * scale, with one pair for the tensor or one for each index of
// `axis`. No pair at all means plain numbers.
struct Quantization {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  int axis = 0;

  bool per_channel() const { return scales.size() > 1; }
  float scale(int64_t channel = 0) const { return scales[per_channel() ? channel : 0]; }
  int32_t zero_point(int64_t channel = 0) const {
    return zero_points.empty() ? 0 : zero_points[per_channel() ? channel : 0];
  }
  bool operator==(const Quantization&) const = default;
};

// The elements of a packed constant: integer codes that lie in row-major order, from the low bits
// of each byte up. With scales, real = (code - zero_point) * scale, with one pair for each block,
// in row-major order too. All of it can point into a model file.
struct BlockEncoding {
  int bits = 4;  // 2, 4 or 8, unless it has records
  bool is_signed = true;
  Shape extents;  // of a block, along each axis. None means plain integers.
  DType scale_type = DType::f32;
  SharedBytes scales;
  SharedBytes zero_points;               // codes like the others, unless they have a type
  std::optional<DType> zero_point_type;  // a float
  int32_t zero_point = 0;                // of every block, if there are no `zero_points`
  // From one row to the next, in codes and in zero points, where rows are padded. Otherwise 0.
  int64_t code_pitch = 0;
  int64_t zero_point_pitch = 0;
  // If set, each block is a record that holds its own scale, and `extents` is all else that counts.
  const RecordType* records = nullptr;
  // Whether a product by these weights may first round each block of its input to 8 bits.
  bool allows_8_bit_inputs = false;

  bool has_scales() const { return !extents.empty(); }
  int32_t sign_bit() const { return is_signed ? 1 << (bits - 1) : 0; }
  size_t bytes_of(size_t codes) const { return (codes * bits + 7) / 8; }
  size_t bytes_of(const Shape& shape) const;
};

// An axis as the file declares it. An open one has no length, and may have a name.
struct Dimension {
  std::optional<int64_t> length;
  std::string name;

  bool operator==(const Dimension&) const = default;
};

using Dimensions = std::vector<Dimension>;

// Its encoding is plain, or scaled by tensor or channel (`quantization`), or packed (`blocks`).
struct Tensor {
  std::string name;
  DType dtype = DType::f32;
  // In a Model, the shape for the inputs that the file declares: only a hint, since inputs can be
  // resized. In a Plan, exact.
  Shape shape;
  Quantization quantization;
  SharedBytes constant;  // aligned for `dtype`, but see Operation::takes_loose_floats
  // For a graph input: the file leaves a dimension open, so `shape` may be one that cannot run.
  bool open_shape = false;
  uint8_t open_axes = 0;  // bit i is set if the file says so of axis i
  // For a graph input whose declaration is binding: its rank cannot change, nor the length of axis
  // i if bit i is set.
  std::optional<uint8_t> fixed_axes;
  // For the model's inputs and outputs, where the format says more than `open_axes` can.
  std::shared_ptr<const Dimensions> declared;
  bool must_round = false;   // to its 16 bits, even on the way to another operation
  uint8_t nonzero_axes = 0;  // bit i is set if a rewrite relies on axis i not being empty
  std::shared_ptr<const BlockEncoding> blocks;  // if and only if it is packed
  bool starts_as_zeros = false;  // a variable that does, but has no `constant` to say so

  bool is_constant() const { return static_cast<bool>(constant); }
  bool is_quantized() const { return !quantization.scales.empty(); }
  bool allows_8_bit_inputs() const { return blocks && blocks->allows_8_bit_inputs; }
  size_t rank() const { return shape.size(); }
  int64_t elements() const { return product(shape); }
  size_t bytes() const { return blocks ? blocks->bytes_of(shape) : elements() * size_of(dtype); }
  float scale() const { return quantization.scale(); }
  int32_t zero_point() const { return quantization.zero_point(); }
};

using Tensors = StableIdVector<TensorId, Tensor>;

// Such as "float32", "int4" or "Q4_K".
std::string encoding_name(const Tensor& tensor);
// The same with the shape, such as "float32[1, 224, 224, 3]".
std::string to_string(const Tensor& tensor);

// What the file says of the axes of a Model's input or output.
Dimensions dimensions_of(const Tensor& tensor);
// Its length, or else its name, or else "?".
std::string to_string(const Dimension& dimension);

// Whether equal bytes mean equal values in the two.
inline bool same_encoding(const Tensor& a, const Tensor& b) {
  return a.dtype == b.dtype && a.quantization == b.quantization && a.blocks == b.blocks;
}

// One element of an array of any type, as it is stored: not dequantized.
template <class Result>
Result element_as(DType dtype, const std::byte* data, int64_t index) {
  return with_type(dtype, [&]<class T>() {
    T element;
    __builtin_memcpy(&element, data + index * sizeof(T), sizeof(T));
    return static_cast<Result>(element);
  });
}

}  // namespace plait
