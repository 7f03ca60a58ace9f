// The drivers for ScatterInto. Updates of one element must keep their order, so the threads share
// only those that cannot meet.

#include <atomic>
#include <cstring>

#include "backends/cpu/drivers/copier.h"
#include "backends/cpu/drivers/drivers.h"
#include "backends/cpu/drivers/named_elements.h"
#include "graph/extremes.h"

namespace plait::cpu {
namespace {

struct Updaters {
  NamedElements::Kernel elements;
  // Applies consecutive slices of updates, of so many bytes, each to the output's slice of a
  // number.
  void (*slices)(std::span<const int32_t> numbers, int64_t bytes, const std::byte* updates,
                 std::byte* output);
};

template <size_t Size>
bool replace_elements(const IndexRow& row, const std::byte* updates, std::byte* output) {
  return row.for_each([=](int64_t i, int64_t element) {
    std::memcpy(output + element * Size, updates + i * Size, Size);
  });
}

template <int Unit>
void replace_slices(std::span<const int32_t> slices, int64_t slice_bytes, const std::byte* updates,
                    std::byte* output) {
  const int64_t bytes = Unit != 0 ? Unit : slice_bytes;
  for (const int64_t slice : slices) {
    std::memcpy(output + slice * bytes, std::exchange(updates, updates + bytes), bytes);
  }
}

template <class T, ScatterInto::Kind kKind>
T combined(T old, T update) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  using enum ScatterInto::Kind;
  if constexpr (kKind == add) return static_cast<T>(Wrapping(old) + Wrapping(update));
  if constexpr (kKind == multiply) return static_cast<T>(Wrapping(old) * Wrapping(update));
  return kKind == maximum ? maximum_of(old, update) : minimum_of(old, update);
}

template <class T, ScatterInto::Kind kKind>
bool combine_elements(const IndexRow& row, const std::byte* updates, std::byte* output) {
  return row.for_each([=](int64_t i, int64_t element) {
    T& old = reinterpret_cast<T*>(output)[element];
    old = combined<T, kKind>(old, reinterpret_cast<const T*>(updates)[i]);
  });
}

template <class T, ScatterInto::Kind kKind>
void combine_slices(std::span<const int32_t> slices, int64_t bytes, const std::byte* updates,
                    std::byte* output) {
  constexpr int64_t kAbreast = 16 / sizeof(T);  // which the compiler makes one vector
  const int64_t length = bytes / sizeof(T);
  const T* from = reinterpret_cast<const T*>(updates);
  for (const int64_t slice : slices) {
    T* to = reinterpret_cast<T*>(output) + slice * length;
    const T* const end = from + length;
#pragma GCC unroll 2
    for (; end - from >= kAbreast; from += kAbreast, to += kAbreast) {
      std::array<T, kAbreast> results;
      for (int64_t i = 0; i < kAbreast; ++i) results[i] = combined<T, kKind>(to[i], from[i]);
      std::ranges::copy(results, to);
    }
    for (; from != end; ++from, ++to) *to = combined<T, kKind>(*to, *from);
  }
}

template <class T, ScatterInto::Kind kKind>
constexpr Updaters kCombiners{combine_elements<T, kKind>, combine_slices<T, kKind>};

template <class T>
Updaters combiners_of(ScatterInto::Kind kind) {
  using enum ScatterInto::Kind;
  if (kind == add) return kCombiners<T, add>;
  if (kind == multiply) return kCombiners<T, multiply>;
  return kind == maximum ? kCombiners<T, maximum> : kCombiners<T, minimum>;
}

Updaters updaters_for(ScatterInto::Kind kind, DType dtype, int64_t slice_bytes) {
  if (kind == ScatterInto::Kind::replace) {
    return {with_type(dtype, []<class T>() { return &replace_elements<sizeof(T)>; }),
            with_unit(slice_bytes, []<int Unit>() { return &replace_slices<Unit>; })};
  }
  switch (dtype) {
    case DType::f32: return combiners_of<float>(kind);
    case DType::i32: return combiners_of<int32_t>(kind);
    case DType::i64: return combiners_of<int64_t>(kind);
    default: fail_for_type(dtype);
  }
}

// As IndexedSlices::locate, for some of the tuples. Gives false if an index is out of range.
template <class Index>
bool locate_tuples(const Shape& axes, const std::byte* indices, int64_t begin, int64_t end,
                   int32_t* slices) {
  const Index* next = reinterpret_cast<const Index*>(indices) + begin * axes.size();
  for (int64_t tuple = begin; tuple < end; ++tuple) {
    int64_t slice = 0;
    for (const int64_t length : axes) {
      int64_t index = *next++;
      if (!wrap_into(length, index)) return false;
      slice = slice * length + index;
    }
    slices[tuple] = static_cast<int32_t>(slice);
  }
  return true;
}

class SliceScatter {
 public:
  SliceScatter(const ScatterInto& op, const Job& job)
      : node_(job.node()),
        slices_(ScatterInto::kByTuples.slices(node_)),
        bytes_(slices_.inner * static_cast<int64_t>(size_of(node_.output().dtype))),
        updaters_(updaters_for(op.kind, node_.output().dtype, bytes_)),
        tuples_(slices_.tuples, 2 * node_.input(1).elements(), job.context.threads),
        targets_(product(slices_.axes), shared_cycles(), job.context.threads, job.context.threads) {
  }

  size_t scratch_bytes() const { return slices_.tuples * sizeof(int32_t); }

  void operator()(const Frame& frame, Crew& crew) const {
    auto* const numbers = reinterpret_cast<int32_t*>(frame.scratch().host);
    locate(frame.data(node_.input_id(1)), numbers, crew);
    const auto update = [&](int64_t first, size_t count) {
      updaters_.slices({numbers + first, count}, bytes_,
                       frame.data(node_.input_id(2)) + first * bytes_,
                       frame.data(node_.output_id()));
    };
    if (!targets_.is_parallel()) return update(0, slices_.tuples);
    targets_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = 0; i < slices_.tuples; ++i) {
        if (numbers[i] >= begin && numbers[i] < end) update(i, 1);
      }
    });
  }

 private:
  // Each thread looks through all the tuples for its own targets, which only long slices repay.
  int64_t shared_cycles() const {
    constexpr int64_t kFewestBytes = 256;
    return bytes_ < kFewestBytes ? 0 : slices_.tuples * bytes_ / 16;
  }

  void locate(const std::byte* tuples, int32_t* numbers, Crew& crew) const {
    const auto some =
        slices_.index_type == DType::i64 ? locate_tuples<int64_t> : locate_tuples<int32_t>;
    std::atomic<bool> are_in_range = true;
    tuples_.run(crew, [&](int64_t begin, int64_t end, int /*thread*/) {
      if (!some(slices_.axes, tuples, begin, end, numbers)) are_in_range = false;
    });
    if (!are_in_range) slices_.locate(tuples, numbers);  // which names the index
  }

  Node node_;
  IndexedSlices slices_;
  int64_t bytes_;  // of a slice
  Updaters updaters_;
  Split tuples_;
  Split targets_;
};

// Copies x, unless the output has taken its place, and then updates it.
template <class Update>
std::unique_ptr<Step> scatter_step(const Job& job, size_t scratch_bytes, const Update& update) {
  const Node node = job.node();
  const Copier whole(StridedCopy::whole(node), job);
  StepInfo info = job.info("scatter");
  info.scratch_bytes = scratch_bytes;
  if (std::ranges::count(job.operation().inputs, node.input_id()) == 1)
    info.overwritable = {node.input_id()};
  const auto name = [&operation = job.operation()] { return to_string(operation); };
  return make_step(std::move(info), [=](const Frame& frame, Crew& crew) {
    whole.run(frame, crew);
    with_context(name, [&] { update(frame, crew); });
  });
}

}  // namespace

Refusal refuse(const ScatterInto& op, const Node& node) {
  const DType dtype = node.output().dtype;
  const bool has_combiner = dtype == DType::f32 || dtype == DType::i32 || dtype == DType::i64;
  if (has_combiner || op.kind == ScatterInto::Kind::replace) return std::nullopt;
  return format("only replaces {} elements", dtype);
}

std::unique_ptr<Step> drive(const ScatterInto& op, const Job& job) {
  if (op.by_tuples) {
    const SliceScatter scatter(op, job);
    return scatter_step(job, scatter.scratch_bytes(), scatter);
  }
  const Node node = job.node();
  const NamedElements named(op.axis, node, /*in_order=*/true, job.context.threads);
  const NamedElements::Kernel kernel = updaters_for(op.kind, node.output().dtype, 0).elements;
  return scatter_step(job, 0, [=](const Frame& frame, Crew& crew) {
    named.run(kernel, frame.data(node.input_id(1)), frame.data(node.input_id(2)),
              frame.data(node.output_id()), crew);
  });
}

}  // namespace plait::cpu
