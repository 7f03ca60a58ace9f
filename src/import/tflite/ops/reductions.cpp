#include "import/tflite/translators.h"

namespace plait::tflite {
namespace {

template <Reduce::Kind kKind>
void reduce(Context& op) {
  constexpr flat::Scalar<bool> kKeepDims{0};
  op.emit(Reduce{kKind, op.options(OptionsTag{27})[kKeepDims]});
}

template <Reduce::Kind kKind>
void reduce_booleans(Context& op) {
  expect_numeric(op.input(), kBool);
  reduce<kKind>(op);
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

void cumulative_sum(Context& op) {
  constexpr flat::Scalar<bool> kExclusive{0};
  constexpr flat::Scalar<bool> kReverse{1};
  const flat::Table options = op.options(OptionsTag{102});
  op.emit(CumulativeSum{options[kExclusive], options[kReverse]});
}

void l2_normalize(Context& op) {
  constexpr flat::Scalar<FusedActivation> kActivation{0};
  expect_supported(op.options(OptionsTag{12})[kActivation] == FusedActivation::none,
                   "a fused activation is not supported");
  op.emit(Normalize{Normalize::Kind::l2});
}

void local_response(Context& op) {
  constexpr flat::Scalar<int32_t> kRadius{0};
  constexpr flat::Scalar<float> kBias{1};
  constexpr flat::Scalar<float> kAlpha{2};
  constexpr flat::Scalar<float> kBeta{3};
  const flat::Table options = op.options(OptionsTag{13});
  op.emit(LocalResponse{options[kRadius], options[kBias], options[kAlpha], options[kBeta]});
}

constexpr Translator kReductionTranslators[] = {
    {"ARG_MAX", arg_reduce<ArgReduce::Kind::max, OptionsTag{40}>},
    {"ARG_MIN", arg_reduce<ArgReduce::Kind::min, OptionsTag{57}>},
    {"CUMSUM", cumulative_sum},
    {"L2_NORMALIZATION", l2_normalize},
    {"LOCAL_RESPONSE_NORMALIZATION", local_response},
    {"LOG_SOFTMAX", [](Context& op) { op.emit(Normalize{Normalize::Kind::log_softmax}); }},
    {"MEAN", reduce<Reduce::Kind::mean>},
    {"REDUCE_ALL", reduce_booleans<Reduce::Kind::min>},
    {"REDUCE_ANY", reduce_booleans<Reduce::Kind::max>},
    {"REDUCE_MAX", reduce<Reduce::Kind::max>},
    {"REDUCE_MIN", reduce<Reduce::Kind::min>},
    {"REDUCE_PROD", reduce<Reduce::Kind::product>},
    {"SOFTMAX", softmax},
    {"SUM", reduce<Reduce::Kind::sum>},
};

}  // namespace

Translators reduction_translators() { return kReductionTranslators; }

}  // namespace plait::tflite
