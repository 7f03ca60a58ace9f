#include "backends/reference/families.h"
#include "backends/reference/numbers.h"
#include "graph/extremes.h"

namespace plait::reference {
namespace {

std::span<const int32_t> located(const IndexedSlices& slices, const Call& call) {
  const std::span<int32_t> numbers = call.scratch<int32_t>(slices.batches * slices.tuples);
  slices.locate(call.in(1), numbers.data());
  return numbers;
}

void gather_real_rows(std::span<const int32_t> rows, int64_t length, const Call& call) {
  const Reader x(call);
  float* to = call.out<float>();
  for (const int64_t row : rows) {
    if (call.input().blocks) {
      decode(call.input(), row * length, {std::exchange(to, to + length), size_t(length)});
      continue;
    }
    const float scale = call.input().quantization.scale(row);
    for (int64_t i = 0; i < length; ++i) *to++ = x(row * length + i, row) * scale;
  }
}

void compute(const Gather& op, const Call& call) {
  const IndexedSlices slices = op.slices(call);
  const std::span<const int32_t> numbers = located(slices, call);
  if (Gather::dequantizes(call)) {
    gather_real_rows(numbers, slices.inner, call);
    return;
  }
  const size_t bytes = slices.inner * size_of(call.output().dtype);
  for_each_position({slices.batches, slices.outer, slices.tuples},
                    [&](int64_t index, const Coordinates& at) {
                      const int64_t first = index / slices.tuples * product(slices.axes);
                      const int64_t slice = first + numbers[at[0] * slices.tuples + at[2]];
                      copy_bytes(call.out() + index * bytes, call.in() + slice * bytes, bytes);
                    });
}

// Calls `visit(index among the indices, index of the element of x that it names)`.
template <class Visit>
void for_each_named_element(int32_t axis, const Call& call, const Visit& visit) {
  const Shape& x = call.input().shape;
  const size_t indexed = resolve_axis(axis, x.size());
  const Coordinates strides = strides_of(x);
  for_each_position(call.input(1).shape, [&](int64_t index, Coordinates at) {
    at[indexed] = checked_index(read_integer(call, 1, index), x[indexed], /*wraps=*/true);
    visit(index, offset_of(at, strides));
  });
}

void compute(const GatherElements& op, const Call& call) {
  const size_t size = size_of(call.output().dtype);
  for_each_named_element(op.axis, call, [&](int64_t to, int64_t from) {
    copy_bytes(call.out() + to * size, call.in() + from * size, size);
  });
}

template <class T>
T updated(ScatterInto::Kind kind, T old, T update) {
  if constexpr (std::is_arithmetic_v<T>) {
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    switch (kind) {
      case ScatterInto::Kind::replace: break;
      case ScatterInto::Kind::add: return static_cast<T>(Wrapping(old) + Wrapping(update));
      case ScatterInto::Kind::multiply: return static_cast<T>(Wrapping(old) * Wrapping(update));
      case ScatterInto::Kind::maximum: return maximum_of(old, update);
      case ScatterInto::Kind::minimum: return minimum_of(old, update);
    }
  }
  return update;
}

void compute(const ScatterInto& op, const Call& call) {
  copy_bytes(call.out(), call.in(), call.output().bytes());
  with_type(call.output().dtype, [&]<class T>() {
    const auto update = [&](int64_t from, int64_t to) {
      call.out<T>()[to] = updated(op.kind, call.out<T>()[to], call.in<T>(2)[from]);
    };
    if (!op.by_tuples) return for_each_named_element(op.axis, call, update);
    const IndexedSlices slices = ScatterInto::kByTuples.slices(call);
    int64_t from = 0;
    for (const int64_t slice : located(slices, call)) {
      for (int64_t i = 0; i < slices.inner; ++i) update(from++, slice * slices.inner + i);
    }
  });
}

template <class T>
T with_update(T sum, T update, T background) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(sum) + static_cast<uint64_t>(update) -
                          static_cast<uint64_t>(background));
  } else if constexpr (std::is_same_v<T, Bool8>) {
    return Bool8(sum || update);
  } else {
    return static_cast<T>(sum + (update - background));
  }
}

void compute(const Scatter& op, const Call& call) {
  const IndexedSlices slices = op.slices(call);
  const std::span<const int32_t> numbers = located(slices, call);
  const int64_t step = call.input().rank() == 0 ? 0 : 1;
  with_type(call.output().dtype, [&]<class T>() {
    const T background = *call.in<T>(3);
    std::fill_n(call.out<T>(), call.output().elements(), background);
    const T* update = call.in<T>();
    for (const int64_t slice : numbers) {
      for (T& to : std::span(call.out<T>() + slice * slices.inner, slices.inner)) {
        to = op.kind == Scatter::Kind::add_slices ? with_update(to, *update, background) : *update;
        update += step;
      }
    }
  });
}

void compute(const OneHot& op, const Call& call) {
  const AxisSplit y = op.around_axis(call);
  const size_t size = size_of(call.output().dtype);
  for_each_position({y.outer, y.length, y.inner}, [&](int64_t index, const Coordinates& at) {
    const auto hot = element_as<int64_t>(call.input().dtype, call.in(), at[0] * y.inner + at[2]);
    copy_bytes(call.out() + index * size, call.in(hot == at[1] ? 2 : 3), size);
  });
}

void compute(const ReverseSequence& op, const Call& call) {
  const Shape& shape = call.input().shape;
  const size_t sequence = resolve_axis(op.sequence_axis, shape.size());
  const size_t batch = resolve_axis(op.batch_axis, shape.size());
  const Shape outer(shape.begin(), shape.begin() + std::max(sequence, batch) + 1);
  const size_t bytes = product(shape, outer.size()) * size_of(call.output().dtype);
  const int64_t stride = product(outer, sequence + 1);
  for_each_position(outer, [&](int64_t index, const Coordinates& at) {
    const auto length = element_as<int64_t>(call.input(1).dtype, call.in(1), at[batch]);
    if (length < 0 || length > shape[sequence]) {
      fail(ErrorCode::run_failed, "the length {} is out of range for sequences of {}", length,
           shape[sequence]);
    }
    const int64_t shift = at[sequence] < length ? length - 1 - 2 * at[sequence] : 0;
    copy_bytes(call.out() + index * bytes, call.in() + (index + shift * stride) * bytes, bytes);
  });
}

template <class T>
void count_up(const Call& call) {
  T* values = call.out<T>();
  values[0] = *call.in<T>(0);
  for (int64_t i = 1; i < call.output().elements(); ++i) values[i] = values[i - 1] + *call.in<T>(2);
}

void compute(const Arange& /*op*/, const Call& call) {
  switch (call.output().dtype) {
    case DType::i32: return count_up<int32_t>(call);
    case DType::i64: return count_up<int64_t>(call);
    case DType::f32: return count_up<float>(call);
    default: fail_for_type(call.output().dtype);
  }
}

template <class T>
void broadcast_lists(const Call& call) {
  const int64_t rank = call.output().elements();
  for (int64_t axis = 0; axis < rank; ++axis) {
    const auto dim = [&](size_t i) -> T {
      const int64_t missing = rank - call.input(i).elements();
      return axis < missing ? 1 : call.in<T>(i)[axis - missing];
    };
    if (dim(0) != dim(1) && dim(0) != 1 && dim(1) != 1) {
      fail(ErrorCode::run_failed, "the dimensions {} and {} do not broadcast", dim(0), dim(1));
    }
    call.out<T>()[axis] = dim(0) == 1 ? dim(1) : dim(0);
  }
}

void compute(const BroadcastShapes& /*op*/, const Call& call) {
  call.output().dtype == DType::i64 ? broadcast_lists<int64_t>(call)
                                    : broadcast_lists<int32_t>(call);
}

}  // namespace

void evaluate(const OneOf<IndexingOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
