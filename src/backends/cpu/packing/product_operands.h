// Everything a product's kernel needs besides its input: packed weights and an epilogue.
//
// With constant weights and bias all of it is made once. Those that arrive as data are packed into
// the step's scratch on each run. So is all that depends on a dynamic product's encoding.
#pragma once

#include "backends/cpu/drivers/element_run.h"
#include "backends/cpu/packing/packing.h"

namespace plait::cpu {

class ProductOperands {
 public:
  struct Ready {
    const std::byte* weights;
    Epilogue epilogue;
    size_t element_bytes;
    int32_t input_zero;  // what a real zero is in the kernel's words

    // For the pixels from this one on.
    Ready from(int64_t pixel) const {
      const size_t offset = pixel * epilogue.output_stride * element_bytes;
      return diverted(pixel, static_cast<std::byte*>(epilogue.output) + offset);
    }

    // The same, though they go to `output`.
    Ready diverted(int64_t pixel, std::byte* output) const {
      Ready moved = *this;
      moved.epilogue.output = output;
      if (epilogue.residual != nullptr) {
        moved.epilogue.residual = static_cast<const std::byte*>(epilogue.residual) +
                                  pixel * epilogue.residual_channels * element_bytes;
      }
      return moved;
    }
  };

  // Constant weights may come `prepacked`, in any form that the caller likes. Quantized ones must
  // then begin with their sums.
  ProductOperands(const Job& job, WeightLayout layout,
                  std::shared_ptr<const SharedBytes> prepacked = nullptr);

  const WeightLayout& layout() const { return layout_; }
  // What `prepare` uses, at the start of the scratch. A multiple of kAlignment.
  size_t scratch_bytes() const;
  Ready prepare(const Frame& frame) const;
  // Applies the group's tail to some channels of the pixels just written, while they are in the
  // cache.
  void follow_up(const Epilogue& written, int64_t pixels, int64_t begin, int64_t end) const;

 private:
  static constexpr size_t kDynamicArrays = 3;

  // With int16 input the initial sums have a second array, of their high parts.
  bool is_wide() const { return node_.input().dtype == DType::i16; }
  size_t padded_channels() const { return channels_ + kAlignment / sizeof(int32_t); }
  size_t initial_words() const { return padded_channels() * (is_wide() ? 2 : 1); }
  size_t initial_bytes() const { return round_up(initial_words() * sizeof(int32_t), kAlignment); }

  const int32_t* sums_in(const std::byte* packed) const {
    return is_prepacked_ ? reinterpret_cast<const int32_t*>(packed) : layout_.sums(packed);
  }

  void fuse_add(const Job& job);
  void make_initial(const int32_t* sums, const std::byte* bias, void* initial) const;
  void apply_encoding(const Frame& frame, std::byte* scratch, Ready& ready) const;

  Node node_;
  const Kernels& kernels_;
  bool is_prepacked_;
  WeightLayout layout_;
  int64_t channels_;
  int32_t input_offset_;
  TensorId output_;
  TensorId residual_;
  Epilogue epilogue_{};
  std::shared_ptr<const SharedBytes> packed_;  // null unless the weights are constant
  StepTable<int32_t> initial_;                 // empty unless the bias is too; words of any type
  StepTable<float> multipliers_;               // of a dynamic product, the weights' scales
  StepTable<float> slopes_;
  ElementRun tail_;
};

}  // namespace plait::cpu
