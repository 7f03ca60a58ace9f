#include "backends/reference/families.h"

namespace plait::reference {
namespace {

void compute(const Reduce& op, const Call& call) {
  const uint32_t axes = Reduce::axes(call);
  const Shape terms = Reduce::along(call, axes);
  const Coordinates strides = strides_of(call.input().shape);
  const float factor = op.factor(call);
  const Reader read(call);
  const Writer write(call);
  for_each_position(Reduce::along(call, ~axes), [&](int64_t index, const Coordinates& kept) {
    const int64_t first = offset_of(kept, strides);
    double sum = 0;  // exact for quantized values
    for_each_position(terms, [&](int64_t /*index*/, const Coordinates& term) {
      sum += read(first + offset_of(term, strides));
    });
    write(index,
          write.quantized() ? static_cast<float>(sum) * factor : static_cast<float>(sum * factor));
  });
}

template <class T>
int64_t find_extreme(ArgReduce::Kind kind, const T* x, int64_t length, int64_t stride) {
  int64_t best = 0;
  for (int64_t i = 1; i < length; ++i) {
    const T candidate = x[i * stride];
    const T so_far = x[best * stride];
    if (kind == ArgReduce::Kind::max ? candidate > so_far : candidate < so_far) best = i;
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
  const auto table = op.table(call);
  const float unit = Softmax::reciprocal_unit(call);
  normalize_rows(
      call, [&](double distance) -> int64_t { return table[static_cast<size_t>(distance)]; },
      [&](int64_t weight, int64_t sum) {
        return static_cast<float>(weight) * Softmax::reciprocal(sum, unit);
      });
}

}  // namespace

void evaluate(const OneOf<ReductionOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
