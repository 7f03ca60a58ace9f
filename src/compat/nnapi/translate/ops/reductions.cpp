// Operations that combine the elements along some axes, or normalize by such a combination.
#include "compat/nnapi/translate/translators.h"
#include "graph/composites.h"

namespace plait::nnapi {
namespace {

template <Reduce::Kind kKind>
void reduce(Context& op) {
  const bool keep_dims = kKind == Reduce::Kind::mean ? op.integer(2) > 0 : op.flag(2);
  op.emit_tensor(Reduce{kKind, keep_dims}, op.inputs(0, 2));
}

template <ArgReduce::Kind kKind>
void arg_reduce(Context& op) {
  op.emit_tensor(ArgReduce{kKind}, op.inputs(0, 2));
}

// Input `axis`, which may be left off, names the axis that `normalization` runs along.
void normalize(Context& op, const Attributes& normalization, Value x, size_t axis) {
  const int32_t stated = op.integer(axis, -1);
  const bool is_last = stated + int64_t{1} == std::ssize(op.operand(0).dimensions);
  add_along_axis(normalization, x, is_last ? -1 : stated, op.output_value());
}

void softmax(Context& op) { normalize(op, Softmax{op.real(1)}, op.value(), 2); }

void log_softmax(Context& op) {
  const Value x = op.value(0) * op.value(1);
  normalize(op, Normalize{Normalize::Kind::log_softmax}, x, 2);
}

void l2_normalize(Context& op) { normalize(op, Normalize{Normalize::Kind::l2}, op.value(), 1); }

void local_response(Context& op) {
  normalize(op, LocalResponse{op.integer(1), op.real(2), op.real(3), op.real(4)}, op.value(), 5);
}

// With one gamma and one beta for all channels, only the axes depend on the layout.
void instance_norm(Context& op) {
  const Integers axes = op.flag(4) ? Integers{2, 3} : Integers{1, 2};
  const Value y = standardized(op.value(0), axes, op.value(1), op.real(3));
  emit_into(op.output_value(), Binary{Binary::Kind::add}, {y, op.value(2)});
}

constexpr Translator kReductionTranslators[] = {
    {"ARGMAX", {"T i > I", kNumbers}, arg_reduce<ArgReduce::Kind::max>},
    {"ARGMIN", {"T i > I", kNumbers}, arg_reduce<ArgReduce::Kind::min>},
    {"INSTANCE_NORMALIZATION", {"T fff b > T", kFloats}, instance_norm},
    {"L2_NORMALIZATION", {"T [i > T", kReals}, l2_normalize},
    {"LOCAL_RESPONSE_NORMALIZATION", {"T i fff [i > T", kFloats}, local_response},
    {"LOG_SOFTMAX", {"T f i > T", kFloats}, log_softmax},
    {"MEAN", {"T I i > T", kReals}, reduce<Reduce::Kind::mean>},
    {"REDUCE_ALL", {"B I b > B"}, reduce<Reduce::Kind::min>},
    {"REDUCE_ANY", {"B I b > B"}, reduce<Reduce::Kind::max>},
    {"REDUCE_MAX", {"T I b > T", kReals}, reduce<Reduce::Kind::max>},
    {"REDUCE_MIN", {"T I b > T", kReals}, reduce<Reduce::Kind::min>},
    {"REDUCE_PROD", {"T I b > T", kFloats}, reduce<Reduce::Kind::product>},
    {"REDUCE_SUM", {"T I b > T", kFloats}, reduce<Reduce::Kind::sum>},
    {"SOFTMAX", {"T f [i > T", kReals}, softmax},
};

}  // namespace

Translators reduction_translators() { return kReductionTranslators; }

}  // namespace plait::nnapi
