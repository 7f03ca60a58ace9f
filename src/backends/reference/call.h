// What a reference kernel works with: an operation's operands together with their bytes.
//
// Reader and Writer let one loop serve float and quantized tensors alike. They look at the type for
// every element, which is a price that only convolutions cannot pay. They also poll, so a loop
// that uses either can be cancelled.
#pragma once

#include "backends/host/host_call.h"
#include "base/budget.h"
#include "graph/quantized.h"

namespace plait::reference {

// Working memory that lasts from run to run and only ever grows. It is outside the arena, since an
// eager operation has no Plan, and so that a kernel can ask for it as it goes.
struct Scratch {
  MemoryBudget memory;
  std::vector<ChargedBytes> blocks;
};

class Call : public Node {
 public:
  Call(const Node& node, const Frame& frame, Scratch& scratch, const Cancellation& cancellation)
      : Node(node),
        poll(cancellation),
        frame_(frame),
        scratch_(scratch),
        cancellation_(cancellation) {}

  // Null for an absent operand.
  template <class T = std::byte>
  const T* in(size_t i = 0) const {
    return frame_.data<const T>(input_id(i));
  }
  template <class T = std::byte>
  T* out(size_t i = 0) const {
    return frame_.data<T>(output_id(i));
  }
  size_t input_pitch(size_t i) const { return frame_.buffer(input_id(i)).pitch; }

  // Uninitialized, and apart from all that this call has asked for before. Not for use in a loop.
  template <class T>
  std::span<T> scratch(size_t count) const {
    if (used_ == scratch_.blocks.size()) scratch_.blocks.emplace_back();
    ChargedBytes& block = scratch_.blocks[used_++];
    const size_t bytes = checked_multiply(count, sizeof(T));
    if (block.size() < bytes) block = scratch_.memory.allocate(bytes, "scratch");
    return {reinterpret_cast<T*>(block.data()), count};
  }

  // For a kernel that is shared with other back ends.
  HostCall on_host(size_t scratch_bytes) const {
    return {*this, frame_, scratch<std::byte>(scratch_bytes).data(), cancellation_};
  }

  // Throws if the run is cancelled. For loops that may take long.
  Poll poll;

 private:
  const Frame& frame_;
  Scratch& scratch_;
  const Cancellation& cancellation_;
  mutable size_t used_ = 0;
};

// A float's value, or a quantized value less its zero point, which a float holds exactly.
class Reader {
 public:
  explicit Reader(const Call& call, size_t i = 0)
      : poll_(call.poll), tensor_(call.input(i)), data_(call.in(i)) {}

  float operator()(int64_t index, int64_t channel = 0) const {
    poll_();
    return element_as<float>(tensor_.dtype, data_, index) -
           static_cast<float>(tensor_.quantization.zero_point(channel));
  }

 private:
  const Poll& poll_;
  const Tensor& tensor_;
  const std::byte* data_;
};

// Clamps and stores a result: a float's value, or a quantized one's steps, which it rounds.
class Writer {
 public:
  explicit Writer(const Call& call, Activation activation = {})
      : call_(call), dtype_(call.output().dtype), activation_(activation) {
    if (quantized()) rounding_ = rounding_for(call.output(), activation);
  }

  bool quantized() const { return is_8_bit(dtype_) || dtype_ == DType::i16; }

  void operator()(int64_t index, float value) const {
    call_.poll();
    if (dtype_ == DType::i16) {
      call_.out<int16_t>()[index] = static_cast<int16_t>(rounding_(value));
    } else if (quantized()) {
      call_.out<uint8_t>()[index] = static_cast<uint8_t>(rounding_(value));
    } else {
      call_.out<float>()[index] = activation_.apply(value);
    }
  }

 private:
  const Call& call_;
  DType dtype_;
  Activation activation_;
  Rounding rounding_{};
};

}  // namespace plait::reference
