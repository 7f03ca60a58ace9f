// The drivers for operations that map each element of one input: functions and conversions.

#include "backends/cpu/drivers.h"

namespace plait::cpu {
namespace {

// `map(input, output, count)` takes about `cycles` for each vector.
template <class Map>
std::unique_ptr<Step> map_elements(const Job& job, std::string_view name, int64_t cycles, Map map) {
  const Node node = job.node();
  const size_t from = size_of(node.input().dtype);
  const size_t to = size_of(node.output().dtype);
  const Split split = job.split(node.output().elements(), cycles * node.output().elements());
  StepInfo info = job.info(name);
  if (from == to) info.overwritable = info.inputs;
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    split.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      map(frame.data(node.input_id()) + begin * from, frame.data(node.output_id()) + begin * to,
          end - begin);
    });
  });
}

UnaryKind kernel_kind(Unary::Kind kind) {
  switch (kind) {
    case Unary::Kind::identity: return UnaryKind::identity;
    case Unary::Kind::logistic: return UnaryKind::logistic;
    case Unary::Kind::tanh: return UnaryKind::tanh;
    case Unary::Kind::hard_swish: break;
  }
  return UnaryKind::hard_swish;
}

Storage storage_of(DType dtype) {
  if (dtype == DType::f32) return Storage::f32;
  return dtype == DType::i8 ? Storage::i8 : Storage::u8;
}

bool only_flips_sign(const Tensor& from, const Tensor& to) {
  return is_8_bit(from.dtype) && is_8_bit(to.dtype) && from.dtype != to.dtype &&
         from.scale() == to.scale() &&
         from.zero_point() - range_of(from.dtype).min == to.zero_point() - range_of(to.dtype).min;
}

// Float16 and per-channel tensors are weights, which are converted before the run unless they
// arrive as data. That is too rare to deserve a vector kernel.
std::unique_ptr<Step> convert_by_element(const Job& job) {
  const Node node = job.node();
  const Tensor& from = node.input();
  const Tensor& to = node.output();
  const AxisSplit channels = from.quantization.per_channel()
                                 ? split_at(from.shape, from.quantization.axis)
                                 : AxisSplit{1, 1, from.elements()};
  const Rounding rounding = to.is_quantized() ? rounding_for(to) : Rounding{};
  return make_step(job.info("convert"), [=, &from, &to](const Frame& frame, Crew& /*crew*/) {
    for (int64_t i = 0; i < from.elements(); ++i) {
      const int64_t channel = i / channels.inner % channels.length;
      const float value = (element_as<float>(from.dtype, frame.data(node.input_id()), i) -
                           static_cast<float>(from.quantization.zero_point(channel))) *
                          Convert::factor(node, channel);
      with_type(to.dtype, [&]<class T>() {
        frame.data<T>(node.output_id())[i] = std::is_integral_v<T> ? T(rounding(value)) : T(value);
      });
    }
  });
}

}  // namespace

std::unique_ptr<Step> drive(const Unary& unary, const Job& job) {
  if (job.is_quantized()) {
    const auto look_up = [table = unary.table(job.node())](const std::byte* input,
                                                           std::byte* output, int64_t count) {
      for (int64_t i = 0; i < count; ++i)
        output[i] = std::byte{table[static_cast<uint8_t>(input[i])]};
    };
    return map_elements(job, "look-up", job.kernels.lanes, look_up);
  }
  const auto apply = [kernel = job.kernels.unary, kind = kernel_kind(unary.kind),
                      limits = limits_for(job.node().output(), unary.activation)](
                         const std::byte* input, std::byte* output, int64_t count) {
    kernel(kind, limits, reinterpret_cast<const float*>(input), reinterpret_cast<float*>(output),
           count);
  };
  return map_elements(job, "unary", unary.kind == Unary::Kind::identity ? 1 : 8, apply);
}

std::unique_ptr<Step> drive(const Convert& /*convert*/, const Job& job) {
  const Tensor& from = job.node().input();
  const Tensor& to = job.node().output();
  if (from.dtype == DType::f16 || to.dtype == DType::f16 || from.quantization.per_channel()) {
    return convert_by_element(job);
  }
  if (only_flips_sign(from, to)) return map_elements(job, "flip sign", 1, job.kernels.flip_sign);

  const ConvertArgs args{storage_of(from.dtype), storage_of(to.dtype), from.zero_point(),
                         Convert::factor(job.node()), limits_for(to)};
  return map_elements(
      job, "convert", 2,
      [args, kernel = job.kernels.convert](const void* input, void* output, int64_t count) {
        kernel(args, input, output, count);
      });
}

}  // namespace plait::cpu
