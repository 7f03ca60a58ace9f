// The driver for dynamic quantization: the threads find the range, and then apply it.

#include "backends/cpu/drivers/drivers.h"

namespace plait::cpu {
namespace {

// `shares` has room for each thread's part of it.
Range range_with_zero(const float* x, const Split& split, const Kernels& kernels,
                      std::span<Range> shares, Crew& crew) {
  std::ranges::fill(shares, Range{});
  split.run(crew, [&](int64_t begin, int64_t end, int thread) {
    kernels.widen_range(x + begin, end - begin, shares[thread]);
  });
  return {std::ranges::min(shares, {}, &Range::least).least,
          std::ranges::max(shares, {}, &Range::most).most};
}

}  // namespace

std::unique_ptr<Step> drive(const DynamicQuantize& /*op*/, const Job& job) {
  const Node node = job.node();
  const Split split = job.split(node.input().elements(), 3 * node.input().elements());
  const size_t threads = job.context.threads;
  const bool is_unsigned = node.output().dtype == DType::u8;
  StepInfo info = job.info("dynamic quantize");
  info.scratch_bytes = threads * sizeof(Range);
  return make_step(std::move(info), [=, &kernels = job.kernels](const Frame& frame, Crew& crew) {
    const auto* x = frame.data<float>(node.input_id());
    const std::span shares(reinterpret_cast<Range*>(frame.scratch().host), threads);
    const Range range = range_with_zero(x, split, kernels, shares, crew);
    const auto encoding = DynamicQuantize::encoding(range.least, range.most, DType::i8);
    const Limits limits{encoding.rounding.low, encoding.rounding.high,
                        encoding.rounding.zero_point};
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      int8_t* values = frame.data<int8_t>(node.output_id()) + begin;
      kernels.quantize(x + begin, values, end - begin, encoding.scale, limits);
      if (is_unsigned) kernels.flip_sign(values, values, end - begin);
    });
    *frame.data<float>(node.output_id(DynamicQuantize::kScale)) = encoding.scale;
    *frame.data<uint8_t>(node.output_id(DynamicQuantize::kZeroPoint)) =
        static_cast<uint8_t>(limits.zero_point + (is_unsigned ? 128 : 0));
  });
}

}  // namespace plait::cpu
