// The fields of any plain struct, as a tuple of references. Code that goes through them cannot miss
// one that is added later.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

namespace plait {
namespace detail {

template <size_t>
struct AnyValue {
  template <class T>
  operator T() const;
};

// The most values that initialize it. An array takes one for each of its items.
template <class Struct, size_t... Index>
constexpr size_t count_values() {
  if constexpr (requires { Struct{AnyValue<Index>{}..., AnyValue<0>{}}; }) {
    return count_values<Struct, Index..., 0>();
  } else {
    return sizeof...(Index);
  }
}

template <class Struct, size_t... Before, size_t... After>
constexpr bool takes_braces_between(std::index_sequence<Before...> /*before*/,
                                    std::index_sequence<After...> /*after*/) {
  return requires { Struct{AnyValue<Before>{}..., {}, AnyValue<After>{}...}; };
}

// Those from a value on. Braces stand for a whole field, and so show how many values it takes.
template <class Struct, size_t First = 0, size_t Width = 1>
constexpr size_t count_fields() {
  constexpr size_t kValues = count_values<Struct>();
  if constexpr (First == kValues) {
    return 0;
  } else if constexpr (takes_braces_between<Struct>(
                           std::make_index_sequence<First>(),
                           std::make_index_sequence<kValues - First - Width>())) {
    return 1 + count_fields<Struct, First + Width>();
  } else {
    return count_fields<Struct, First, Width + 1>();
  }
}

}  // namespace detail

template <class Struct>
auto fields_of(Struct& value) {
  constexpr size_t kCount = detail::count_fields<std::remove_const_t<Struct>>();
  static_assert(kCount <= 16, "add a line below");
#define PLAIT_FIELDS(count, ...)     \
  if constexpr (kCount == (count)) { \
    auto& [__VA_ARGS__] = value;     \
    return std::tie(__VA_ARGS__);    \
  }
  PLAIT_FIELDS(1, a)
  PLAIT_FIELDS(2, a, b)
  PLAIT_FIELDS(3, a, b, c)
  PLAIT_FIELDS(4, a, b, c, d)
  PLAIT_FIELDS(5, a, b, c, d, e)
  PLAIT_FIELDS(6, a, b, c, d, e, f)
  PLAIT_FIELDS(7, a, b, c, d, e, f, g)
  PLAIT_FIELDS(8, a, b, c, d, e, f, g, h)
  PLAIT_FIELDS(9, a, b, c, d, e, f, g, h, i)
  PLAIT_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  PLAIT_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  PLAIT_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  PLAIT_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  PLAIT_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  PLAIT_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  PLAIT_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
#undef PLAIT_FIELDS
  if constexpr (kCount == 0) {
    static_assert(std::is_empty_v<Struct>, "its fields cannot be counted");
    return std::tie();
  }
}

}  // namespace plait
