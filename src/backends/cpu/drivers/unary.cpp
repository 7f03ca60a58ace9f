// The drivers for operations that map each element of one input: functions and conversions.

#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/element_map.h"
#include "backends/cpu/drivers/float_widths.h"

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

// The kernel's kinds are the graph's, in the same order.
static_assert(index_of(UnaryKind::erf) == index_of(Unary::Kind::erf));

ElementMap look_up_16_bits(const Unary& unary, const Node& node, const MemoryBudget& memory) {
  const Rounding rounding = rounding_for(node.output(), unary.activation);
  StepTable<int16_t> results(1 << 16, memory);
  for (size_t bits = 0; bits < results.size(); ++bits) {
    results[bits] =
        static_cast<int16_t>(unary.on_quantized(node, rounding, static_cast<int16_t>(bits)));
  }
  return [table = std::move(results)](const void* input, void* output, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      static_cast<int16_t*>(output)[i] = table[static_cast<const uint16_t*>(input)[i]];
    }
  };
}

bool only_flips_sign(const Tensor& from, const Tensor& to) {
  return is_8_bit(from.dtype) && is_8_bit(to.dtype) && from.dtype != to.dtype &&
         from.scale() == to.scale() &&
         from.zero_point() - range_of(from.dtype).min == to.zero_point() - range_of(to.dtype).min;
}

// Per-channel tensors are weights, which are converted before the run unless they arrive as data.
// That is too rare to deserve a vector kernel.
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
      const float number = element_as<float>(from.dtype, frame.data(node.input_id()), i) -
                           static_cast<float>(from.quantization.zero_point(channel));
      const float value = Convert::apply(node, number, channel);
      with_type(to.dtype, [&]<class T>() {
        frame.data<T>(node.output_id())[i] = std::is_integral_v<T> ? T(rounding(value)) : T(value);
      });
    }
  });
}

template <class From, class To>
void cast_each(const void* input, void* output, int64_t count) {
  std::transform(static_cast<const From*>(input), static_cast<const From*>(input) + count,
                 static_cast<To*>(output), [](From value) {
                   if constexpr (std::is_same_v<From, float> && std::is_integral_v<To>) {
                     return saturated<To>(value);
                   }
                   return static_cast<To>(value);
                 });
}

template <class To>
ElementMap cast_to(DType from) {
  switch (from) {
    case DType::boolean: return cast_each<Bool8, To>;
    case DType::i32: return cast_each<int32_t, To>;
    case DType::i64: return cast_each<int64_t, To>;
    case DType::f32: return cast_each<float, To>;
    default: fail_for_type(from);
  }
}

ElementMap cast_of_masks(DType from, DType to) {
  switch (to) {
    case DType::boolean: return cast_to<Bool8>(from);
    case DType::i32: return cast_to<int32_t>(from);
    case DType::i64: return cast_to<int64_t>(from);
    case DType::f32: return cast_to<float>(from);
    default: fail_for_type(to);
  }
}

}  // namespace

UnaryArgs unary_args(const Unary& unary) {
  return {static_cast<UnaryKind>(unary.kind), unary.slope, limits_for({}, unary.activation)};
}

ElementMap element_map(const Unary& unary, const Node& node, const Job& job) {
  if (node.input().dtype == DType::i16) return look_up_16_bits(unary, node, job.context.memory);
  if (node.input().is_quantized()) {
    return [table = unary.table(node), kernel = job.kernels.look_up](const void* input,
                                                                     void* output, int64_t count) {
      kernel(table.data(), input, output, count);
    };
  }
  return
      [args = unary_args(unary), kernel = job.kernels.unary](
          const void* input, void* output, int64_t count) { kernel(args, input, output, count); };
}

std::unique_ptr<Step> drive(const Unary& unary, const Job& job) {
  ElementMap map = element_map(unary, job.node(), job);
  if (job.is_quantized()) return map_elements(job, "look-up", 8, std::move(map));
  const bool is_cheap = unary.kind <= Unary::Kind::round || unary.kind == Unary::Kind::leaky_relu;
  return map_elements(job, "unary", is_cheap ? 1 : 8, std::move(map));
}

std::unique_ptr<Step> drive(const Cast& /*cast*/, const Job& job) {
  const DType source = job.node().input().dtype;
  const DType target = job.node().output().dtype;
  if (changes_float_width(source, target)) return drive(Convert{}, job);
  if (!has_vector_cast(source, target)) {
    return map_elements(job, "cast", job.kernels.lanes, cast_of_masks(source, target));
  }
  return map_elements(
      job, "cast", 2,
      [from = storage_of(source), kernel = job.kernels.cast](
          const void* input, void* output, int64_t count) { kernel(from, input, output, count); });
}

std::unique_ptr<Step> drive(const ComplexPart& part, const Job& job) {
  if (part.kind == ComplexPart::Kind::magnitude) {
    return map_elements(job, "magnitude", 16, job.kernels.magnitude);
  }
  const auto member =
      part.kind == ComplexPart::Kind::real ? &Complex64::real : &Complex64::imaginary;
  return map_elements(job, "complex part", job.kernels.lanes,
                      [member](const void* input, void* output, int64_t count) {
                        for (int64_t i = 0; i < count; ++i) {
                          static_cast<float*>(output)[i] =
                              static_cast<const Complex64*>(input)[i].*member;
                        }
                      });
}

std::unique_ptr<Step> drive(const Convert& /*convert*/, const Job& job) {
  const Tensor& from = job.node().input();
  const Tensor& to = job.node().output();
  if (changes_float_width(from.dtype, to.dtype)) {
    return map_elements(job, "convert", job.kernels.lanes, float_width_map(from.dtype, to.dtype));
  }
  if (from.quantization.per_channel()) return convert_by_element(job);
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
