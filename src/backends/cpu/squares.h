// The compiler's own vectors, which exist on every target, and their transposition in registers.
#pragma once

#include <cstddef>
#include <utility>

namespace plait::cpu {

template <class T, size_t Count>
struct VectorType {
  typedef T type __attribute__((vector_size(Count * sizeof(T))));  // NOLINT(modernize-use-using)
};
template <class T, size_t Count>
using Vector = typename VectorType<T, Count>::type;

// `rows` has one vector for each lane. Interleaving its upper half with its lower half, as often as
// the side can be halved, transposes it.
template <class Row, size_t... Lane>
[[gnu::always_inline]] inline void transpose_rows(Row* rows,
                                                  std::index_sequence<Lane...> /*lanes*/) {
  constexpr size_t kSide = sizeof...(Lane);
#pragma GCC unroll 4
  for (size_t side = kSide; side > 1; side /= 2) {
    const Row old[kSide] = {rows[Lane]...};
#pragma GCC unroll 8
    for (size_t i = 0; i < kSide / 2; ++i) {
      const Row upper = old[i];
      const Row lower = old[i + kSide / 2];
      rows[2 * i] = __builtin_shufflevector(upper, lower, (Lane / 2 + Lane % 2 * kSide)...);
      rows[2 * i + 1] =
          __builtin_shufflevector(upper, lower, ((kSide + Lane) / 2 + Lane % 2 * kSide)...);
    }
  }
}

}  // namespace plait::cpu
