// The drivers for softmax and arg-max, which take a row at a time.

#include "backends/cpu/drivers.h"

namespace plait::cpu {
namespace {

// Results are found in batches of this many, as int32, and then stored in the output's type.
constexpr int64_t kBatch = 256;

template <class T>
void scan(const T* input, const AxisSplit& axis, bool largest, int64_t first,
          std::span<int32_t> indices) {
  for (int32_t& best : indices) {
    const T* values = input + first / axis.inner * axis.length * axis.inner + first % axis.inner;
    best = 0;
    for (int32_t i = 1; i < axis.length; ++i) {
      const T value = values[i * axis.inner];
      const T so_far = values[best * axis.inner];
      if (largest ? value > so_far : value < so_far) best = i;
    }
    ++first;
  }
}

}  // namespace

std::unique_ptr<Step> drive(const Softmax& softmax, const Job& job) {
  const Node node = job.node();
  const int64_t length = node.input().shape.back();
  const size_t row_bytes = length * size_of(node.input().dtype);
  const auto table = job.is_quantized() ? softmax.table(node) : std::array<int32_t, 256>{};
  const SoftmaxArgs common{length, softmax.beta, nullptr,
                           job.is_quantized() ? Softmax::reciprocal_unit(node) : 0,
                           limits_for(node.output())};
  const Split split = job.split(node.input().elements() / length, 10 * node.input().elements());
  StepInfo info = job.info("softmax");
  info.overwritable = info.inputs;
  return make_step(std::move(info),
                   [=, kernel = job.typed().softmax](const Frame& frame, Crew& crew) {
                     SoftmaxArgs args = common;
                     args.table = table.data();
                     split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
                       for (int64_t row = begin; row < end; ++row) {
                         kernel(args, frame.data(node.input_id()) + row * row_bytes,
                                frame.data(node.output_id()) + row * row_bytes);
                       }
                     });
                   });
}

std::unique_ptr<Step> drive(const ArgReduce& arg, const Job& job) {
  const Node node = job.node();
  const AxisSplit axis = split_at(node.input().shape, ArgReduce::axis(node));
  const bool largest = arg.kind == ArgReduce::Kind::max;
  const bool vectorized =
      node.input().dtype == DType::i8 && axis.inner == 1 && axis.length <= kMaxArgMaxLength;
  const auto find = [=, kernel = job.kernels.arg_max_i8](const std::byte* input, int64_t first,
                                                         std::span<int32_t> indices) {
    if (vectorized) {
      return kernel(reinterpret_cast<const int8_t*>(input) + first * axis.length,
                    std::ssize(indices), axis.length, largest ? 1 : -1, indices.data());
    }
    with_type(node.input().dtype, [&]<class T>() {
      scan(reinterpret_cast<const T*>(input), axis, largest, first, indices);
    });
  };
  const Split split(node.output().elements(), node.input().elements(), job.context.threads);
  return make_step(job.info("arg-max"), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      std::array<int32_t, kBatch> batch{};
      for (; begin < end; begin += kBatch) {
        const std::span indices(batch.data(), std::min(kBatch, end - begin));
        find(frame.data(node.input_id()), begin, indices);
        if (node.output().dtype == DType::i64) {
          std::ranges::copy(indices, frame.data<int64_t>(node.output_id()) + begin);
        } else {
          std::ranges::copy(indices, frame.data<int32_t>(node.output_id()) + begin);
        }
      }
    });
  });
}

}  // namespace plait::cpu
