// The operations that neurun added to NNAPI, and that no standard one has replaced.
#include "compat/nnapi/translate/translators.h"
#include "compat/nnapi/translate/windows.h"
#include "graph/composites.h"

namespace plait::nnapi {
namespace {

void squared_difference(Context& op) {
  op.emit(Binary{Binary::Kind::squared_difference}, op.inputs(0, 2));
}

// The inputs are the output's shape, the filter, x, and the options.
void transpose_conv_without_bias(Context& op) {
  op.emit(TransposeConv{WindowOptions(op, 3, 0).window()},
          {op.input(2), op.input(1), kAbsent, op.input(0)});
}

void pack(Context& op) {
  const size_t count = op.input_count() - 2;
  expect(op.integer(count) == static_cast<int64_t>(count), "has {} tensors; expected {}", count,
         op.integer(count));
  Values layers = op.values(0, count);
  for (Value& layer : layers) layer = converted(layer, op.tensor(op.output()));
  add_pack(std::move(layers), op.integer(count + 1), op.output_value());
}

void unpack(Context& op) {
  expect(op.integer(1) == static_cast<int64_t>(op.output_count()), "has {} outputs for {} parts",
         op.output_count(), op.integer(1));
  op.emit(Cut{.drop_axis = true}, {op.input(0), op.input(2)});
}

void one_hot(Context& op) { op.emit(OneHot{op.integer(4, -1)}, op.inputs(0, 4)); }

constexpr Translator kExtensionTranslators[] = {
    {"ONE_HOT_EX", {"I xxx [i > T", kNumbers}, one_hot},
    {"PACK_EX", {"T T* ii > T", kNumbers}, pack},
    {"SQUARED_DIFFERENCE_EX", {"TT > T", kNumbers}, squared_difference},
    {"TRANSPOSE_CONV_EX", {"I W T i ii > T", kReals}, transpose_conv_without_bias},
    {"UNPACK_EX", {"T ii > T T*", kNumbers}, unpack},
};

}  // namespace

Translators extension_translators() { return kExtensionTranslators; }

}  // namespace plait::nnapi
