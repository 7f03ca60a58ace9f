#include <bit>
#include <cstring>

#include "backends/host/box.h"
#include "backends/host/detection.h"
#include "backends/host/ranking.h"
#include "backends/reference/families.h"
#include "graph/extremes.h"

namespace plait::reference {
namespace {

void store_position(const Call& call, size_t output, int64_t index, int64_t position) {
  with_type(call.output(output).dtype, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) call.out<T>(output)[index] = static_cast<T>(position);
  });
}

void copy_picked(const Call& call, int64_t to, int64_t from) {
  const size_t size = size_of(call.input().dtype);
  std::memcpy(call.out() + to * size, call.in() + from * size, size);
}

// Sorts by falling value, NaN first, and then by rising index.
struct Ranked {
  int64_t key;
  int64_t index;

  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : index < other.index;
  }
};

constexpr int64_t kNanKey = INT64_MAX;

// An integer that is ordered as the value is.
int64_t order_key(float value) {
  if (std::isnan(value)) return kNanKey;
  const int64_t magnitude = std::bit_cast<int32_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

int64_t order_key(const Call& call, int64_t index) {
  if (call.input().dtype == DType::f32) return order_key(call.in<float>()[index]);
  return element_as<int64_t>(call.input().dtype, call.in(), index);
}

void rank_elements(const Call& call, std::span<Ranked> ranked) {
  for (int64_t i = 0; i < std::ssize(ranked); ++i) {
    call.poll();
    ranked[i] = {order_key(call, i), i};
  }
  std::sort(ranked.begin(), ranked.end());
}

void compute(const NonZero& /*op*/, const Call& call) {
  auto* next = call.out<int64_t>();
  for_each_position(call.input().shape, [&](int64_t index, const Coordinates& position) {
    if (!element_as<bool>(call.input().dtype, call.in(), index)) return;
    next = std::copy(position.begin(), position.end(), next);
  });
}

// Each NaN is a value of its own.
void compute(const Unique& /*op*/, const Call& call) {
  const int64_t length = call.input().elements();
  const std::span<Ranked> ranked = call.scratch<Ranked>(length);
  const std::span<int64_t> firsts = call.scratch<int64_t>(length);
  rank_elements(call, ranked);
  for (int64_t i = 0; i < length; ++i) {
    const bool is_nan = call.input().dtype == DType::f32 && ranked[i].key == kNanKey;
    const bool repeats = i > 0 && ranked[i].key == ranked[i - 1].key && !is_nan;
    firsts[ranked[i].index] = repeats ? firsts[ranked[i - 1].index] : ranked[i].index;
  }
  std::fill_n(call.out(), call.output().bytes(), std::byte{0});
  int64_t count = 0;
  for (int64_t i = 0; i < length; ++i) {
    const bool is_new = firsts[i] == i;
    if (is_new) copy_picked(call, count, i);
    store_position(
        call, 1, i,
        is_new ? count++ : element_as<int64_t>(call.output(1).dtype, call.out(1), firsts[i]));
  }
  store_position(call, 2, 0, count);
}

void compute(const TopK& op, const Call& call) {
  const std::span scratch = call.scratch<std::byte>(ranking_scratch_bytes(call));
  for (int64_t row = 0; row < call.output().elements() / call.output().shape.back(); ++row) {
    call.poll();
    rank_row(op, call, {call.in(), call.out(0), call.out(1)}, row, scratch.data());
  }
}

template <class T>
T empty_segment(SegmentReduce::Kind kind) {
  using enum SegmentReduce::Kind;
  if (kind == maximum) return std::numeric_limits<T>::lowest();
  if (kind == minimum) return std::numeric_limits<T>::max();
  return kind == product ? 1 : 0;
}

// Sums and products are made in `Wrapping`, where overflow is defined.
template <class T, class Wrapping>
T join_segment(SegmentReduce::Kind kind, T a, T b) {
  using enum SegmentReduce::Kind;
  if (kind == maximum) return maximum_of(a, b);
  if (kind == minimum) return minimum_of(a, b);
  const auto wide = static_cast<Wrapping>(a);
  return static_cast<T>(kind == product ? wide * b : wide + b);
}

template <class T, class Wrapping>
void reduce_segments(SegmentReduce::Kind kind, const Call& call) {
  const int64_t segments = call.output().shape[0];
  const int64_t inner = product(call.output().shape, 1);
  std::fill_n(call.out<T>(), segments * inner, empty_segment<T>(kind));
  for (int64_t slice = 0; slice < call.input(1).elements(); ++slice) {
    const auto id = element_as<int64_t>(call.input(1).dtype, call.in(1), slice);
    if (id < 0) continue;
    if (id >= segments) {
      fail(ErrorCode::run_failed, "the segment {} is out of range; there are {}", id, segments);
    }
    T* to = call.out<T>() + id * inner;
    const T* from = call.in<T>() + slice * inner;
    for (int64_t i = 0; i < inner; ++i) to[i] = join_segment<T, Wrapping>(kind, to[i], from[i]);
  }
}

void compute(const SegmentReduce& op, const Call& call) {
  switch (call.input().dtype) {
    case DType::f32: return reduce_segments<float, float>(op.kind, call);
    case DType::i32: return reduce_segments<int32_t, uint32_t>(op.kind, call);
    case DType::i64: return reduce_segments<int64_t, uint64_t>(op.kind, call);
    default: fail_for_type(call.input().dtype);
  }
}

void compute(const SuppressByClass& op, const Call& call) {
  using enum SuppressByClass::Input;
  const Shape& shape = call.input(kScores).shape;
  const int64_t limit = SuppressByClass::most_per_class(call);
  const std::span<Ranked> ranked = call.scratch<Ranked>(shape[2]);
  const std::span<Box> picks = call.scratch<Box>(limit);
  std::fill_n(call.out<int64_t>(), call.output().elements(), 0);
  int64_t& count = *call.out<int64_t>(1) = 0;
  for_each_position({shape[0], shape[1]}, [&](int64_t row, const Coordinates& at) {
    auto end = ranked.begin();
    for (int64_t box = 0; box < shape[2]; ++box) {
      const float score = call.in<float>(kScores)[row * shape[2] + box];
      if (call.has_input(kLeastScore) && !(score > *call.in<float>(kLeastScore))) continue;
      *end++ = {order_key(score), box};
    }
    std::sort(ranked.begin(), end);
    int64_t picked = 0;
    for (auto next = ranked.begin(); next != end && picked < limit; ++next) {
      call.poll();
      const Box box =
          upright_box(call.in<float>() + (at[0] * shape[2] + next->index) * 4, op.centred);
      const auto hides = [&](const Box& pick) {
        return overlap_of(pick, box) > *call.in<float>(kOverlap);
      };
      if (std::ranges::any_of(picks.first(picked), hides)) continue;
      picks[picked++] = box;
      std::ranges::copy(std::array{at[0], at[1], next->index}, call.out<int64_t>() + 3 * count++);
    }
  });
}

template <class Op>
void suppress_on_host(const Op& op, const Call& call) {
  HostCall host = call.on_host(suppression_scratch_bytes(op, call));
  run_suppression(op, host);
}

void compute(const SuppressBoxes& op, const Call& call) { suppress_on_host(op, call); }
void compute(const Detect& op, const Call& call) { suppress_on_host(op, call); }

}  // namespace

void evaluate(const OneOf<SelectionOps>& operation, const Call& call) {
  std::visit([&](const auto& op) { compute(op, call); }, operation);
}

}  // namespace plait::reference
