#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

template <Reduce::Kind kKind>
void reduce(Context& op) {
  constexpr flat::Scalar<bool> kKeepDims{0};
  op.emit(Reduce{kKind, op.options(OptionsTag{27})[kKeepDims]});
}

template <ArgReduce::Kind kKind, OptionsTag kTag>
void arg_reduce(Context& op) {
  constexpr flat::Scalar<uint8_t> kOutputType{0};
  const uint8_t type = op.options(kTag)[kOutputType];
  expect(type == 0 || dtype_of(type) == op.output().dtype,
         "the option output_type disagrees with the output, which is {}", op.output().dtype);
  op.emit(ArgReduce{kKind});
}

void softmax(Context& op) {
  constexpr flat::Scalar<float> kBeta{0};
  op.emit(Softmax{op.options(OptionsTag{9})[kBeta]});
}

constexpr Translator kReductionTranslators[] = {
    {"ARG_MAX", arg_reduce<ArgReduce::Kind::max, OptionsTag{40}>},
    {"ARG_MIN", arg_reduce<ArgReduce::Kind::min, OptionsTag{57}>},
    {"MEAN", reduce<Reduce::Kind::mean>},
    {"SOFTMAX", softmax},
    {"SUM", reduce<Reduce::Kind::sum>},
};

}  // namespace

Translators reduction_translators() { return kReductionTranslators; }

}  // namespace plait::tflite
