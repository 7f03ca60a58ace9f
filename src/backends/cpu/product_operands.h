// Everything a product's kernel needs besides its input: packed weights and an epilogue.
//
// With constant weights and bias all of it is made once. Those that arrive as data are packed into
// the step's scratch on each run.
#pragma once

#include "backends/cpu/job.h"
#include "backends/cpu/packing.h"

namespace plait::cpu {

class ProductOperands {
 public:
  struct Ready {
    const std::byte* weights;
    Epilogue epilogue;
  };

  // `input_offset` is what a real zero is in the input that the kernel multiplies.
  ProductOperands(const Job& job, WeightLayout layout, Activation activation, int32_t input_offset);

  const WeightLayout& layout() const { return layout_; }
  // What `prepare` uses, at the start of the scratch. A multiple of kAlignment.
  size_t scratch_bytes() const;
  Ready prepare(const Frame& frame) const;

 private:
  // With int16 input the initial sums have a second array, of their high parts.
  bool is_wide() const { return node_.input().dtype == DType::i16; }
  size_t padded_channels() const { return channels_ + kAlignment / sizeof(int32_t); }
  size_t initial_words() const { return padded_channels() * (is_wide() ? 2 : 1); }

  void fuse_add(const Node& add, Activation activation);
  void fuse_prelu(const Tensor& slopes);
  void make_initial(const std::byte* packed, const std::byte* bias, void* initial) const;

  Node node_;
  WeightLayout layout_;
  int64_t channels_;
  int32_t input_offset_;
  TensorId output_;
  TensorId residual_;
  Epilogue epilogue_{};
  std::shared_ptr<const AlignedBytes> packed_;  // null unless the weights are constant
  std::vector<int32_t> initial_;                // empty unless the bias is too; words of any type
  std::vector<float> multipliers_;
  std::vector<float> slopes_;
};

// The epilogue for the pixels from `pixel` on.
inline Epilogue advanced(Epilogue epilogue, int64_t pixel, size_t element_bytes) {
  epilogue.output =
      static_cast<std::byte*>(epilogue.output) + pixel * epilogue.output_stride * element_bytes;
  if (epilogue.residual != nullptr) {
    epilogue.residual = static_cast<const std::byte*>(epilogue.residual) +
                        pixel * epilogue.residual_stride * element_bytes;
  }
  return epilogue;
}

}  // namespace plait::cpu
