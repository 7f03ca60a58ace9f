#include "backends/cpu/drivers/planes.h"

#include <cstring>
#include <utility>

namespace plait::cpu {
namespace {

constexpr int64_t kVectorBytes = 16;

void copy_runs(const Plane& plane, std::byte* to, const std::byte* from) {
  const CopyAxis rows = plane.rows;
  const size_t bytes = plane.columns.length * plane.unit;
  for (int64_t row = 0; row < rows.length; ++row) {
    std::memcpy(to + row * rows.to, from + row * rows.from, bytes);
  }
}

// With the longer side as the inner loop. The plane is small enough to stay in the cache.
template <int Unit>
void copy_units(const Plane& plane, std::byte* to, const std::byte* from) {
  const bool tall = plane.rows.length > plane.columns.length;
  const CopyAxis outer = tall ? plane.columns : plane.rows;
  const CopyAxis inner = tall ? plane.rows : plane.columns;
  const size_t bytes = Unit != 0 ? Unit : plane.unit;
  for (int64_t i = 0; i < outer.length; ++i) {
    std::byte* target = to + i * outer.to;
    const std::byte* source = from + i * outer.from;
#pragma GCC unroll 4
    for (int64_t j = 0; j < inner.length; ++j) {
      std::memcpy(target + j * inner.to, source + j * inner.from, bytes);
    }
  }
}

template <class T>
void fill_rows(const Plane& plane, std::byte* to, const std::byte* from) {
  const CopyAxis rows = plane.rows;
  const int64_t count = plane.columns.length;
  for (int64_t row = 0; row < rows.length; ++row) {
    T value;
    std::memcpy(&value, from + row * rows.from, sizeof value);
    std::byte* target = to + row * rows.to;
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(target + i * sizeof value, &value, sizeof value);
  }
}

// A square with one vector in each row. Interleaving its upper half with its lower half, as often
// as the side can be halved, transposes it.
template <class T, size_t... Lane>
void transpose_square(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                      std::index_sequence<Lane...> /*lanes*/) {
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;
  constexpr int64_t kSide = sizeof...(Lane);
  Vector rows[kSide];
  (std::memcpy(&rows[Lane], from + int64_t{Lane} * from_stride, kVectorBytes), ...);
#pragma GCC unroll 4
  for (int64_t side = kSide; side > 1; side /= 2) {
    const Vector old[kSide] = {rows[Lane]...};
#pragma GCC unroll 8
    for (int64_t i = 0; i < kSide / 2; ++i) {
      const Vector upper = old[i];
      const Vector lower = old[i + kSide / 2];
      rows[2 * i] = __builtin_shufflevector(upper, lower, (Lane / 2 + Lane % 2 * kSide)...);
      rows[2 * i + 1] =
          __builtin_shufflevector(upper, lower, ((kSide + Lane) / 2 + Lane % 2 * kSide)...);
    }
  }
  (std::memcpy(to + int64_t{Lane} * to_stride, &rows[Lane], kVectorBytes), ...);
}

// The last square of a side overlaps the one before it.
template <class T>
void transpose_plane(const Plane& plane, std::byte* to, const std::byte* from) {
  constexpr int64_t kUnit = sizeof(T);
  constexpr int64_t kSide = kVectorBytes / kUnit;
  const CopyAxis rows = plane.rows;
  const CopyAxis columns = plane.columns;
  if (std::min(rows.length, columns.length) < kSide) {
    copy_units<kUnit>(plane, to, from);
    return;
  }
  for (int64_t i = 0; i < rows.length; i += kSide) {
    const int64_t row = std::min(i, rows.length - kSide);
    for (int64_t j = 0; j < columns.length; j += kSide) {
      const int64_t column = std::min(j, columns.length - kSide);
      transpose_square<T>(to + row * rows.to + column * kUnit, rows.to,
                          from + column * columns.from + row * kUnit, columns.from,
                          std::make_index_sequence<kSide>());
    }
  }
}

// Null if the plane is neither a fill nor a transposition.
template <class T>
PlaneKernel vector_kernel_for(const Plane& plane) {
  const bool fills = plane.columns.from == 0 && plane.columns.to == plane.unit;
  if (fills && plane.columns.length * plane.unit >= kVectorBytes) return fill_rows<T>;
  return plane.is_transposed() ? transpose_plane<T> : nullptr;
}

}  // namespace

PlaneKernel kernel_for(const Plane& plane) {
  if (plane.columns.from == plane.unit && plane.columns.to == plane.unit) return copy_runs;
  PlaneKernel kernel = nullptr;
  if (plane.unit == 1) kernel = vector_kernel_for<uint8_t>(plane);
  if (plane.unit == 2) kernel = vector_kernel_for<uint16_t>(plane);
  if (plane.unit == 4) kernel = vector_kernel_for<uint32_t>(plane);
  if (plane.unit == 8) kernel = vector_kernel_for<uint64_t>(plane);
  if (kernel != nullptr) return kernel;
  return with_unit(plane.unit, []<int Unit>() -> PlaneKernel { return copy_units<Unit>; });
}

}  // namespace plait::cpu
