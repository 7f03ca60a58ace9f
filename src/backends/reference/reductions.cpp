#include "backends/reference/families.h"
#include "backends/reference/numbers.h"
#include "graph/extremes.h"

namespace plait::reference {
namespace {

// For each result, folds `step(so far, input index)` from `initial`, and calls `finish(index, it)`.
template <class T, class Fold, class Finish>
void fold_terms(const Call& call, T initial, const Fold& step, const Finish& finish) {
  const uint32_t axes = Reduce::axes(call);
  const Shape terms = Reduce::along(call, axes);
  const Coordinates strides = strides_of(call.input().shape);
  for_each_position(Reduce::along(call, ~axes), [&](int64_t index, const Coordinates& kept) {
    const int64_t first = offset_of(kept, strides);
    T result = initial;
    for_each_position(terms, [&](int64_t /*index*/, const Coordinates& term) {
      result = step(result, first + offset_of(term, strides));
    });
    finish(index, result);
  });
}

// The operation that takes in one more term, and the result when there are none.
template <class T>
std::pair<Binary, T> folding_of(Reduce::Kind kind, T lowest, T highest) {
  switch (kind) {
    case Reduce::Kind::max: return {{Binary::Kind::maximum}, lowest};
    case Reduce::Kind::min: return {{Binary::Kind::minimum}, highest};
    case Reduce::Kind::product: return {{Binary::Kind::multiply}, 1};
    default: return {{Binary::Kind::add}, 0};
  }
}

void reduce_integers(const Reduce& op, const Call& call) {
  const DType dtype = call.input().dtype;
  const IntegerRange range = dtype == DType::boolean ? IntegerRange{0, 1}
                             : dtype == DType::u64   ? IntegerRange{0, -1}
                                                     : range_of(dtype);
  const auto folding = folding_of(op.kind, range.min, range.max);
  const int64_t divisor =
      op.kind == Reduce::Kind::mean ? std::max<int64_t>(1, Reduce::terms(call)) : 1;
  fold_terms(
      call, folding.second,
      [&](int64_t so_far, int64_t i) {
        return combine_integers(folding.first, dtype, so_far, read_integer(call, 0, i));
      },
      [&](int64_t index, int64_t result) {
        write_integer(call, index,
                      combine_integers({Binary::Kind::divide}, dtype, result, divisor));
      });
}

void compute(const Reduce& op, const Call& call) {
  if (is_numeric(call.input(), kInteger | kBool)) return reduce_integers(op, call);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double initial = folding_of(op.kind, -kInfinity, kInfinity).second;
  const auto take_in = [&](double so_far, double term) {
    if (op.adds()) return so_far + term;
    if (op.kind == Reduce::Kind::product) return so_far * term;
    return op.kind == Reduce::Kind::max ? maximum_of(so_far, term) : minimum_of(so_far, term);
  };
  const auto reduce = [&](const auto& read, const auto& finish) {
    const auto step = [&](double so_far, int64_t i) { return take_in(so_far, read(i)); };
    fold_terms(call, initial, step, finish);
  };
  if (call.input().is_quantized() && op.kind != Reduce::Kind::product) {
    const Writer write(call);
    const float factor = op.factor(call);
    reduce(Reader(call),
           [&](int64_t index, double exact) { write(index, static_cast<float>(exact) * factor); });
  } else {
    const RealWriter write(call);
    const auto divisor =
        static_cast<double>(op.kind == Reduce::Kind::mean ? Reduce::terms(call) : 1);
    reduce(RealReader(call), [&](int64_t index, double result) { write(index, result / divisor); });
  }
}

template <class Sum, class Read, class Write>
void run_sums(const CumulativeSum& op, const Call& call, const Read& read, const Write& write) {
  const AxisSplit split = split_at(call.input().shape, ArgReduce::axis(call));
  for (int64_t line = 0; line < split.outer * split.inner; ++line) {
    const int64_t first = line / split.inner * split.length * split.inner + line % split.inner;
    Sum sum = 0;
    for (int64_t i = 0; i < split.length; ++i) {
      const int64_t index = first + (op.reverse ? split.length - 1 - i : i) * split.inner;
      const Sum before = std::exchange(sum, sum + read(index));
      write(index, op.exclusive ? before : sum);
    }
  }
}

void compute(const CumulativeSum& op, const Call& call) {
  if (!is_numeric(call.input(), kInteger)) {
    return run_sums<double>(op, call, RealReader(call), RealWriter(call));
  }
  run_sums<uint64_t>(
      op, call, [&](int64_t i) { return read_integer(call, 0, i); },
      [&](int64_t i, uint64_t sum) { write_integer(call, i, static_cast<int64_t>(sum)); });
}

template <class T>
int64_t find_extreme(ArgReduce::Kind kind, const T* x, int64_t length, int64_t stride) {
  int64_t best = 0;
  for (int64_t i = 1; i < length; ++i) {
    const T candidate = x[i * stride];
    const T so_far = x[best * stride];
    const bool is_better = kind == ArgReduce::Kind::max ? is_new_maximum(candidate, so_far)
                                                        : is_new_minimum(candidate, so_far);
    if (is_better) best = i;
  }
  return best;
}

void compute(const ArgReduce& op, const Call& call) {
  const AxisSplit split = split_at(call.input().shape, ArgReduce::axis(call));
  for (int64_t index = 0; index < split.outer * split.inner; ++index) {
    const int64_t first = index / split.inner * split.length * split.inner + index % split.inner;
    const int64_t best = with_type(call.input().dtype, [&]<class T>() {
      return find_extreme(op.kind, call.in<T>() + first, split.length, split.inner);
    });
    if (call.output().dtype == DType::i64) {
      call.out<int64_t>()[index] = best;
    } else {
      call.out<int32_t>()[index] = static_cast<int32_t>(best);
    }
  }
}

// By Gaussian elimination, with each column's largest element as its pivot. Spoils the matrix.
double determinant_of(double* matrix, int64_t side) {
  const auto row = [&](int64_t i) { return matrix + i * side; };
  double result = 1;
  for (int64_t k = 0; k < side; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < side; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(pivot)[k]) || std::isnan(row(i)[k])) pivot = i;
    }
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) std::swap_ranges(row(k), row(k + 1), row(pivot));
    result *= pivot != k ? -row(k)[k] : row(k)[k];
    for (int64_t i = k + 1; i < side; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (int64_t j = k + 1; j < side; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return result;
}

void compute(const Determinant& /*op*/, const Call& call) {
  const int64_t side = call.input().shape.back();
  const std::span matrix = call.scratch<double>(side * side);
  const RealReader read(call);
  const RealWriter write(call);
  for (int64_t index = 0; index < call.output().elements(); ++index) {
    for (int64_t i = 0; i < side * side; ++i) matrix[i] = read(index * side * side + i);
    write(index, determinant_of(matrix.data(), side));
  }
}

// Along each row, writes `share(weight, sum of weights)`, where an element's weight is
// `weigh(its distance below the row's largest)`.
template <class Weigh, class Share>
void normalize_rows(const Call& call, const Weigh& weigh, const Share& share) {
  const int64_t length = call.input().shape.back();
  const int64_t count = call.input().elements();
  const Reader read(call);
  const Writer write(call);
  for (int64_t first = 0; first < count; first += length) {
    const int64_t end = first + length;
    double largest = read(first);
    for (int64_t i = first; i < end; ++i) largest = std::max<double>(largest, read(i));
    decltype(weigh(0.0)) sum = 0;
    for (int64_t i = first; i < end; ++i) sum += weigh(largest - read(i));
    for (int64_t i = first; i < end; ++i) write(i, share(weigh(largest - read(i)), sum));
  }
}

void compute(const Softmax& op, const Call& call) {
  if (!call.input().is_quantized()) {
    return normalize_rows(
        call, [&](double distance) { return std::exp(-op.beta * distance); },
        [](double weight, double sum) { return static_cast<float>(weight / sum); });
  }
  const float unit = Softmax::reciprocal_unit(call);
  const auto share = [&](int64_t weight, int64_t sum) {
    return static_cast<float>(weight) * Softmax::reciprocal(sum, unit);
  };
  if (Softmax::is_wide(call)) {
    const Softmax::WideWeights weigh(op, call);
    return normalize_rows(
        call, [&](double distance) { return weigh(static_cast<int32_t>(distance)); }, share);
  }
  const auto table = op.table(call);
  normalize_rows(
      call, [&](double distance) -> int64_t { return table[static_cast<size_t>(distance)]; },
      share);
}

}  // namespace

void evaluate(const OneOf<ReductionOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
