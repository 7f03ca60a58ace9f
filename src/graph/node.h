// An operation's operands, as its rules and kernels see them.
//
// Every operation is a struct of attributes with:
//   kName            what it is called where it has no source operator
//   validate(node)   checks all that holds whatever the shapes: counts, types, attributes
//   infer(node)      checks the input shapes and returns the output's
//                    With several outputs it is `infer(node, i)`, for output i.
//   kRankChange      (optional) each output's rank less input 0's, if that never varies. From it
//                    a TrackingBuilder knows a rank where dimensions are open.
//   kShapeOperands   (optional) the inputs whose values, not just shapes, `infer` reads
//   kEager           (optional) if those values are only known in the run, infer and run on the
//                    spot, on `reference`, rather than make a Plan for each value
// Together they promise that no kernel leaves its buffers.
#pragma once

#include <span>

#include "graph/tensor.h"

namespace plait {

template <class... Ops>
struct OpList {};

// The set of these input positions, for kShapeOperands.
template <class... Positions>
constexpr uint32_t operand_set(Positions... positions) {
  return ((1U << positions) | ...);
}

// What a tensor's elements mean. Rules combine these to say what they accept.
enum Numeric : uint16_t {
  kFloat32 = 1,
  kFloat16 = 2,       // or bfloat16
  kQuantized8 = 4,    // int8 or uint8, with one scale
  kIndex = 8,         // int32 or int64
  kQuantized16 = 16,  // int16, with one scale
  kInteger = 32,      // of any width, with no scale
  kBool = 64,
  kFloat64 = 128,
  kComplex = 256,
};

class Node {
 public:
  Node(const Tensors& tensors, std::span<const TensorId> inputs, std::span<const TensorId> outputs)
      : tensors_(tensors), inputs_(inputs), outputs_(outputs) {}

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  bool has_input(size_t i) const { return i < inputs_.size() && inputs_[i] != kAbsent; }
  TensorId input_id(size_t i = 0) const { return i < inputs_.size() ? inputs_[i] : kAbsent; }
  TensorId output_id(size_t i = 0) const { return outputs_[i]; }
  const Tensor& input(size_t i = 0) const { return tensors_[inputs_[i]]; }
  const Tensor& output(size_t i = 0) const { return tensors_[outputs_[i]]; }
  // Whether no run can change that input: it is a constant, or absent.
  bool is_known(size_t i) const { return !has_input(i) || input(i).is_constant(); }
  bool are_known_from(size_t first) const {
    for (size_t i = first; i < input_count(); ++i) {
      if (!is_known(i)) return false;
    }
    return true;
  }
  bool reads_only_constants() const { return are_known_from(0); }
  bool has_one_variable_input() const { return !is_known(0) && are_known_from(1); }

  // Elements of a constant input, which every shape operand is by the time shapes are inferred.
  int64_t integer(size_t i, int64_t index = 0) const;
  Shape integers(size_t i) const;

  // The first `required` inputs are present, at most `optional` more follow.
  void expect_operands(size_t required, size_t optional = 0, size_t outputs = 1) const;
  void expect_rank(size_t i, size_t rank) const;
  void expect_elements(size_t i, int64_t count) const;

 private:
  const Tensors& tensors_;
  std::span<const TensorId> inputs_;
  std::span<const TensorId> outputs_;
};

// `kinds` is a set of Numeric.
bool is_numeric(const Tensor& tensor, unsigned kinds);
// These three take a 16-bit float for a float32, which `widen_floats` makes it before it is run.
void expect_numeric(const Tensor& tensor, unsigned kinds);
// The same type, and quantized in the same manner, though maybe with other scales.
void expect_same_type(const Tensor& a, const Tensor& b);
void expect_same_encoding(const Tensor& a, const Tensor& b);

template <class... Args>
void expect(bool condition, Pattern<Args...> pattern, const Args&... args) {
  if (!condition) fail<Args...>(ErrorCode::invalid_model, pattern, args...);
}

template <class... Args>
void expect_supported(bool condition, Pattern<Args...> pattern, const Args&... args) {
  if (!condition) fail<Args...>(ErrorCode::unsupported, pattern, args...);
}

}  // namespace plait
