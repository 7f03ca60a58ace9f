// Operators that combine the elements along some axes.

#include <numeric>

#include "import/onnx/translators.h"

namespace plait::onnx {
namespace {

// The axes and the form that a node asks for.
class Reduction {
 public:
  explicit Reduction(Context& op)
      : x_(op.input()), axes_(op.list(1, "axes")), keeps_dims_(op.flag("keepdims", true)) {
    if (op.flag("noop_with_empty_axes")) {
      if (axes_.is_empty()) axes_ = x_.list({});
    } else if (axes_.is_empty()) {
      axes_ = all_axes();
    } else if (axes_.shape() == nullptr) {
      const Value is_empty = cast(equal(shape_of(axes_), x_.index(0)), DType::i64);
      axes_ = joined({axes_, counting(rank_of(x_) * is_empty)});
    }
  }

  Value x() const { return x_; }
  Value operator()(Reduce::Kind kind, Value terms) const { return of(kind, terms, keeps_dims_); }
  Value sum(Value terms) const { return of(Reduce::Kind::sum, terms, keeps_dims_); }

  Value of(Reduce::Kind kind, Value terms, bool keep_dims) const {
    const std::optional<Integers> known = axes_.integers();
    return known ? reduced(kind, terms, *known, keep_dims)
                 : emit(Reduce{kind, keep_dims}, {terms, axes_});
  }

 private:
  Value all_axes() const {
    const Rank rank = x_.rank();
    if (!rank) return counting(rank_of(x_));
    Integers axes(*rank);
    std::iota(axes.begin(), axes.end(), 0);
    return x_.list(axes);
  }

  Value x_;
  Value axes_;
  bool keeps_dims_;
};

template <Reduce::Kind Kind>
void reduce_plainly(Context& op) {
  const Reduction reduce(op);
  op.give(reduce(Kind, reduce.x()));
}

// The sum of a function of each element, and then a function of that.
template <Unary::Kind Before, Unary::Kind After = Unary::Kind::identity>
void reduce_by_sum(Context& op) {
  const Reduction reduce(op);
  const Value x = After == Unary::Kind::identity ? reduce.x() : as_reals(reduce.x());
  const Value sum = reduce.sum(Before == Unary::Kind::identity ? x : unary(Before, x));
  op.give(After == Unary::Kind::identity ? sum : cast(unary(After, sum), reduce.x().dtype()));
}

// Less the largest element, unless that is infinite.
void reduce_log_sum_exp(Context& op) {
  const Reduction reduce(op);
  const Value x = as_reals(reduce.x());
  const Value top = reduce.of(Reduce::Kind::max, x, true);
  const Value is_finite =
      less(unary(Unary::Kind::abs, top), x.like(std::numeric_limits<double>::infinity()));
  const Value shift = where(is_finite, top, x.like(0));
  const Value rest = unary(Unary::Kind::log, reduce.sum(unary(Unary::Kind::exp, x - shift)));
  op.give(cast(rest + reduce.sum(shift), reduce.x().dtype()));
}

Value index_of_extreme(ArgReduce::Kind kind, Value x, int64_t axis) {
  return emit_as(DType::i64, ArgReduce{kind}, {x, x.list({axis})});
}

template <ArgReduce::Kind Kind>
void arg_reduce(Context& op) {
  const Value x = op.input();
  const int64_t axis = op.integer("axis", 0);
  const bool takes_last = op.flag("select_last_index");
  Value index = index_of_extreme(Kind, takes_last ? reversed(x, axis) : x, axis);
  if (takes_last) index = squeezed(length_of(x, axis) + -1, {0}) - index;
  op.give(op.flag("keepdims", true) ? unsqueezed(index, {axis}) : index);
}

void cumulative_sum(Context& op) {
  op.give(emit(CumulativeSum{op.flag("exclusive"), op.flag("reverse")}, op.inputs()));
}

void determinant(Context& op) { op.give(emit(Determinant{}, {op.input()})); }

// Before opset 13, a row is all that lies from the axis on.
void along_rows(Context& op, FunctionRef<Value(Value)> work) {
  const Value x = op.input();
  const int64_t axis = op.integer("axis", op.opset() < 13 ? 1 : -1);
  if (is_last_axis(x, axis)) return op.give(work(x));
  if (op.opset() < 13) {
    return op.give(
        reshaped(work(emit(Reshape{Reshape::Kind::flatten}, {x, x.list({axis})})), shape_of(x)));
  }
  op.give(along_last_axis(x, axis, work));
}

void softmax(Context& op) {
  along_rows(op, [](Value rows) {
    if (rows.dtype() != DType::f64) return emit(Softmax{}, {rows});
    return unary(Unary::Kind::exp, emit(Normalize{Normalize::Kind::log_softmax}, {rows}));
  });
}

void log_softmax(Context& op) {
  along_rows(op, [](Value rows) { return emit(Normalize{Normalize::Kind::log_softmax}, {rows}); });
}

void hardmax(Context& op) {
  along_rows(op, [](Value rows) {
    // The copy of the largest never wins, but gives an empty row an index too.
    const Value filled = joined({rows, reduced(Reduce::Kind::max, rows, {-1})}, -1);
    const Value best = index_of_extreme(ArgReduce::Kind::max, filled, -1);
    return emit_as(rows.dtype(), OneHot{}, {best, length_of(rows, -1), rows.like(1), rows.like(0)});
  });
}

constexpr Translator kReductions[] = {
    {"ArgMax", arg_reduce<ArgReduce::Kind::max>},
    {"ArgMin", arg_reduce<ArgReduce::Kind::min>},
    {"CumSum", cumulative_sum},
    {"Det", determinant},
    {"Hardmax", hardmax},
    {"LogSoftmax", log_softmax},
    {"ReduceL1", reduce_by_sum<Unary::Kind::abs>},
    {"ReduceL2", reduce_by_sum<Unary::Kind::square, Unary::Kind::sqrt>},
    {"ReduceLogSum", reduce_by_sum<Unary::Kind::identity, Unary::Kind::log>},
    {"ReduceLogSumExp", reduce_log_sum_exp},
    {"ReduceMax", reduce_plainly<Reduce::Kind::max>},
    {"ReduceMean", reduce_plainly<Reduce::Kind::mean>},
    {"ReduceMin", reduce_plainly<Reduce::Kind::min>},
    {"ReduceProd", reduce_plainly<Reduce::Kind::product>},
    {"ReduceSum", reduce_plainly<Reduce::Kind::sum>},
    {"ReduceSumSquare", reduce_by_sum<Unary::Kind::square>},
    {"Softmax", softmax},
};

}  // namespace

Translators reduction_translators() { return kReductions; }

}  // namespace plait::onnx
