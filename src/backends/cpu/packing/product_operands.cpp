#include "backends/cpu/packing/product_operands.h"

#include <bit>
#include <cstring>

namespace plait::cpu {
namespace {

// With one row of input, this is a twentieth of a product unless it is done by vectors.
void scale_words(const int32_t* from, uint32_t factor, int64_t count, uint32_t* to) {
  using Four = uint32_t __attribute__((vector_size(16), aligned(4), may_alias));
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    *reinterpret_cast<Four*>(to + i) = *reinterpret_cast<const Four*>(from + i) * factor;
  }
  for (; i < count; ++i) to[i] = factor * from[i];
}

}  // namespace

ProductOperands::ProductOperands(const Job& job, WeightLayout layout,
                                 std::shared_ptr<const SharedBytes> prepacked)
    : node_(job.node()),
      kernels_(job.kernels),
      is_prepacked_(prepacked != nullptr),
      layout_(std::move(layout)),
      channels_(layout_.conv().output_channels),
      input_offset_(layout_.zero_in_words(node_.input().zero_point())),
      output_(job.result()),
      residual_(job.group.residual),
      packed_(std::move(prepacked)),
      tail_(job) {
  const Tensor& weights = node_.input(1);
  if (!packed_ && weights.is_constant()) {
    packed_ = job.packed(weights, layout_.name(), layout_.bytes(),
                         [&](std::byte* to) { layout_.pack(weights.constant.data(), to); });
  }
  const bool has_bias = node_.has_input(2);
  const bool is_dynamic = is_dynamic_product(node_);
  if (packed_ && !is_dynamic && (!has_bias || node_.input(2).is_constant())) {
    initial_ = {initial_words(), job.context.memory};
    make_initial(sums_in(packed_->data()), has_bias ? node_.input(2).constant.data() : nullptr,
                 initial_.data());
  }
  if (job.is_quantized() || is_dynamic) {
    multipliers_ = {padded_channels(), job.context.memory};
    for (int64_t channel = 0; channel < channels_; ++channel) {
      const int64_t stored = layout_.stored_channel(channel);
      multipliers_[channel] =
          is_dynamic ? weights.quantization.scale(stored)
                     : product_multiplier(node_.input(0), weights, stored, node_.output());
    }
  }
  epilogue_.limits = limits_for(node_.output(), job.operation().applied_activation());
  epilogue_.sum_limits = limits_for(node_.output());
  if (job.group.add) fuse_add(job);
  if (job.group.prelu) slopes_ = job.slopes(channels_);
}

void ProductOperands::fuse_add(const Job& job) {
  fuse_residual(job, channels_, epilogue_);
  const Node add = job.graph.node(job.graph.operations[*job.group.add]);
  if (!add.output().is_quantized()) return;
  const bool residual_is_first = add.input_id(0) == residual_;
  const Binary::Multipliers multipliers = Binary::multipliers(add);
  epilogue_.residual_zero_point = add.input(residual_is_first ? 0 : 1).zero_point();
  epilogue_.residual_multiplier = residual_is_first ? multipliers.a : multipliers.b;
  epilogue_.own_multiplier = residual_is_first ? multipliers.b : multipliers.a;
}

// The kernel multiplies inputs that still hold their offset, which this takes out in advance.
void ProductOperands::make_initial(const int32_t* sums, const std::byte* bias,
                                   void* initial) const {
  const DType type = bias != nullptr ? node_.input(2).dtype : DType::i32;
  auto* words = static_cast<uint32_t*>(initial);
  std::fill_n(words, initial_words(), 0);
  if (bias == nullptr && is_float(node_.input().dtype)) return;
  for (int64_t channel = 0; channel < channels_; ++channel) {
    const int64_t stored = layout_.stored_channel(channel);
    if (is_float(type)) {
      words[channel] = std::bit_cast<uint32_t>(element_as<float>(type, bias, stored));
      continue;
    }
    const int64_t value = bias != nullptr ? limit_bias(element_as<int64_t>(type, bias, stored)) : 0;
    if (is_wide()) {
      words[channel] = static_cast<uint32_t>(value & ((1 << kLowBits) - 1));
      words[padded_channels() + channel] = static_cast<uint32_t>(value >> kLowBits);
    } else {
      words[channel] =
          static_cast<uint32_t>(value) - static_cast<uint32_t>(input_offset_) * sums[channel];
    }
  }
}

// Makes a dynamic product's initial sums, multipliers and bias.
void ProductOperands::apply_encoding(const Frame& frame, std::byte* scratch, Ready& ready) const {
  const float scale = *frame.data<float>(node_.input_id(kDynamicScale));
  ready.input_zero = layout_.zero_in_words(*frame.data<int8_t>(node_.input_id(kDynamicZeroPoint)));
  auto* initial = reinterpret_cast<uint32_t*>(scratch);
  auto* multipliers = reinterpret_cast<float*>(scratch + initial_bytes());
  auto* bias = reinterpret_cast<float*>(scratch + 2 * initial_bytes());
  scale_words(layout_.sums(ready.weights), -ready.input_zero, channels_, initial);
  std::fill(initial + channels_, initial + padded_channels(), 0);
  kernels_.scale_row(multipliers_.data(), scale, multipliers, std::ssize(multipliers_));
  const int64_t biases = node_.has_input(2) ? channels_ : 0;
  std::copy_n(frame.data<float>(node_.input_id(2)), biases, bias);
  std::memset(bias + biases, 0, (padded_channels() - biases) * sizeof(float));
  ready.epilogue.initial = initial;
  ready.epilogue.multipliers = multipliers;
  ready.epilogue.real_bias = bias;
}

size_t ProductOperands::scratch_bytes() const {
  const size_t weights = packed_ ? 0 : round_up(layout_.bytes(), kAlignment);
  if (is_dynamic_product(node_)) return weights + kDynamicArrays * initial_bytes();
  return weights + (initial_.empty() ? initial_bytes() : 0);
}

ProductOperands::Ready ProductOperands::prepare(const Frame& frame) const {
  Ready ready{packed_ ? packed_->data() : nullptr, epilogue_, size_of(node_.output().dtype),
              input_offset_};
  Epilogue& epilogue = ready.epilogue;
  std::byte* scratch = frame.scratch().host;
  if (!packed_) {
    layout_.pack(frame.data(node_.input_id(1)), scratch);
    ready.weights = std::exchange(scratch, scratch + round_up(layout_.bytes(), kAlignment));
  }
  if (is_dynamic_product(node_)) {
    apply_encoding(frame, scratch, ready);
  } else {
    if (initial_.empty())
      make_initial(sums_in(ready.weights), frame.data(node_.input_id(2)), scratch);
    epilogue.initial = initial_.empty() ? static_cast<const void*>(scratch) : initial_.data();
    epilogue.initial_high = static_cast<const int32_t*>(epilogue.initial) + padded_channels();
    epilogue.multipliers = multipliers_.data();
  }
  epilogue.slopes = slopes_.empty() ? nullptr : slopes_.data();
  epilogue.residual = frame.data(residual_);

  const Buffer& output = frame.buffer(output_);
  const auto stride = static_cast<int64_t>(output.pitch / size_of(node_.output().dtype));
  epilogue.output = output.host;
  epilogue.output_stride = stride != 0 ? stride : channels_;
  return ready;
}

void ProductOperands::follow_up(const Epilogue& written, int64_t pixels, int64_t begin,
                                int64_t end) const {
  if (tail_.is_empty()) return;
  const size_t bytes = size_of(node_.output().dtype);
  const int64_t together = end - begin == written.output_stride ? pixels : 1;
  for (int64_t pixel = 0; pixel < pixels; pixel += together) {
    std::byte* values =
        static_cast<std::byte*>(written.output) + (pixel * written.output_stride + begin) * bytes;
    tail_.apply({values, values, together, end - begin, begin});
  }
}

}  // namespace plait::cpu
