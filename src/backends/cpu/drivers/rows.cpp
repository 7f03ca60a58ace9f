// The drivers for softmax, normalizations and arg-max, which take a row at a time.

#include "backends/cpu/drivers/drivers.h"
#include "graph/extremes.h"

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
    T so_far = values[0];
    for (int32_t i = 1; i < axis.length; ++i) {
      const T value = values[i * axis.inner];
      if (largest ? is_new_maximum(value, so_far) : is_new_minimum(value, so_far)) {
        best = i;
        so_far = value;
      }
    }
    ++first;
  }
}

// Calls `map(input, output, rows, length)`, which may write over its input.
template <class From, class To, class Map>
std::unique_ptr<Step> map_runs_of_rows(const Job& job, std::string_view name, Map map) {
  const Node node = job.node();
  const int64_t length = node.input().shape.back();
  const Split split = job.split(node.input().elements() / length, 10 * node.input().elements());
  StepInfo info = job.info(name);
  if (sizeof(From) == sizeof(To)) info.overwritable = info.inputs;
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      map(frame.data<const From>(node.input_id()) + begin * length,
          frame.data<To>(node.output_id()) + begin * length, end - begin, length);
    });
  });
}

// The same, with `map(row, output row, length)`.
template <class From, class To, class Map>
std::unique_ptr<Step> map_rows(const Job& job, std::string_view name, Map map) {
  return map_runs_of_rows<From, To>(job, name,
                                    [=](const From* x, To* y, int64_t rows, int64_t length) {
                                      for (int64_t row = 0; row < rows; ++row)
                                        map(x + row * length, y + row * length, length);
                                    });
}

// From int8 or int16, to int16.
template <class From>
std::unique_ptr<Step> wide_softmax(const Softmax& softmax, const Job& job) {
  const Node node = job.node();
  const Softmax::WideWeights weigh(softmax, node);
  const float unit = Softmax::reciprocal_unit(node);
  const Rounding rounding = rounding_for(node.output());
  return map_rows<From, int16_t>(job, "softmax", [=](const From* x, int16_t* y, int64_t length) {
    const From largest = *std::max_element(x, x + length);
    int64_t sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += weigh(largest - x[i]);
    const float reciprocal = Softmax::reciprocal(sum, unit);
    for (int64_t i = 0; i < length; ++i) {
      y[i] = static_cast<int16_t>(rounding(static_cast<float>(weigh(largest - x[i])) * reciprocal));
    }
  });
}

}  // namespace

std::unique_ptr<Step> drive(const Normalize& normalize, const Job& job) {
  if (normalize.kind == Normalize::Kind::log_softmax) {
    return map_rows<float, float>(job, "log-softmax", job.kernels.log_softmax);
  }
  return map_rows<float, float>(
      job, "normalize",
      [kernel = job.kernels.l2_normalize](const float* x, float* y, int64_t length) {
        kernel(x, y, length, Normalize::kLeastNorm);
      });
}

std::unique_ptr<Step> drive(const LayerNorm& norm, const Job& job) {
  const Node node = job.node();
  const int64_t length = node.input().shape.back();
  const Split split = job.split(node.input().elements() / length, 6 * node.input().elements());
  StepInfo info = job.info("layer norm");
  if (std::ranges::count(job.operation().inputs, node.input_id()) == 1) {
    info.overwritable = {node.input_id()};
  }
  return make_step(std::move(info),
                   [=, kernel = job.kernels.layer_norm](const Frame& frame, Crew& crew) {
                     const LayerNormArgs args{length, norm.epsilon, norm.centres,
                                              frame.data<float>(node.input_id(1)),
                                              frame.data<float>(node.input_id(2))};
                     split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
                       kernel(args, frame.data<float>(node.input_id()) + begin * length,
                              frame.data<float>(node.output_id()) + begin * length, end - begin);
                     });
                   });
}

std::unique_ptr<Step> drive(const Softmax& softmax, const Job& job) {
  const Node node = job.node();
  if (node.input().dtype == DType::i16) return wide_softmax<int16_t>(softmax, job);
  if (node.output().dtype == DType::i16) return wide_softmax<int8_t>(softmax, job);
  const auto table = job.is_quantized() ? softmax.table(node) : std::array<int32_t, 256>{};
  const float unit = job.is_quantized() ? Softmax::reciprocal_unit(node) : 0;
  const auto map = [=, limits = limits_for(node.output()), kernel = job.typed().softmax](
                       const void* x, void* y, int64_t rows, int64_t length) {
    kernel({rows, length, softmax.beta, table.data(), unit, limits}, x, y);
  };
  return job.is_quantized() ? map_runs_of_rows<int8_t, int8_t>(job, "softmax", map)
                            : map_runs_of_rows<float, float>(job, "softmax", map);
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
