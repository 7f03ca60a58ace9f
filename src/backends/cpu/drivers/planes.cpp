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

// A row's last vector overlaps the one before it.
template <class T>
void fill_rows(const Plane& plane, std::byte* to, const std::byte* from) {
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;
  const CopyAxis rows = plane.rows;
  const int64_t last = plane.columns.length * plane.unit - kVectorBytes;
  if (last < 0) return copy_units<sizeof(T)>(plane, to, from);
  for (int64_t row = 0; row < rows.length; ++row) {
    T value;
    std::memcpy(&value, from + row * rows.from, sizeof value);
    const Vector values = Vector{} + value;
    std::byte* const target = to + row * rows.to;
    for (int64_t i = 0; i < last; i += kVectorBytes) std::memcpy(target + i, &values, kVectorBytes);
    std::memcpy(target + last, &values, kVectorBytes);
  }
}

// A square with one vector in each row. Interleaving its upper half with its lower half, as often
// as the side can be halved, transposes it. Beyond `columns`, the last is read again.
template <class T, size_t... Lane>
[[gnu::always_inline]] inline void transpose_square(std::byte* to, int64_t to_stride,
                                                    const std::byte* from, int64_t from_stride,
                                                    std::index_sequence<Lane...> /*lanes*/,
                                                    int64_t columns = sizeof...(Lane)) {
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;
  constexpr int64_t kSide = sizeof...(Lane);
  Vector rows[kSide];
  (std::memcpy(&rows[Lane], from + std::min<int64_t>(Lane, columns - 1) * from_stride,
               kVectorBytes),
   ...);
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

// Rows that are shorter than a vector and lie side by side, as a picture's three colours do. Each
// is stored as a whole vector, whose excess the next rows overwrite.
template <class T>
void interleave_columns(const Plane& plane, std::byte* to, const std::byte* from) {
  constexpr int64_t kUnit = sizeof(T);
  constexpr int64_t kSide = kVectorBytes / kUnit;
  Plane rest = plane;
  const CopyAxis columns = plane.columns;
  const int64_t pitch = plane.rows.to;
  int64_t left = plane.rows.length;
  for (; left >= 2 * kSide; left -= kSide, to += kSide * pitch, from += kVectorBytes) {
    transpose_square<T>(to, pitch, from, columns.from, std::make_index_sequence<kSide>(),
                        columns.length);
  }
  rest.rows.length = left;
  copy_units<kUnit>(rest, to, from);
}

// The last square of a side overlaps the one before it. The squares are taken in blocks of whole
// cache lines, since with a stride that is a power of two a line is not kept for long.
template <class T>
void transpose_plane(const Plane& plane, std::byte* to, const std::byte* from) {
  constexpr int64_t kUnit = sizeof(T);
  constexpr int64_t kSide = kVectorBytes / kUnit;
  constexpr int64_t kBlock = 4 * kSide;
  const CopyAxis rows = plane.rows;
  const CopyAxis columns = plane.columns;
  if (columns.length < kSide && 2 * columns.length >= kSide && rows.to == columns.length * kUnit) {
    return interleave_columns<T>(plane, to, from);
  }
  if (std::min(rows.length, columns.length) < kSide) return copy_units<kUnit>(plane, to, from);
  for (int64_t first = 0; first < columns.length; first += kBlock) {
    const int64_t end = std::min(first + kBlock, columns.length);
    for (int64_t i = 0; i < rows.length; i += kSide) {
      const int64_t row = std::min(i, rows.length - kSide);
      for (int64_t j = first; j < end; j += kSide) {
        const int64_t column = std::min(j, columns.length - kSide);
        transpose_square<T>(to + row * rows.to + column * kUnit, rows.to,
                            from + column * columns.from + row * kUnit, columns.from,
                            std::make_index_sequence<kSide>());
      }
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

void copy_floats(CopyAxis rows, CopyAxis columns, float* to, const float* from) {
  constexpr int64_t kSize = sizeof(float);
  const Plane plane{{rows.length, rows.from * kSize, rows.to * kSize},
                    {columns.length, columns.from * kSize, columns.to * kSize},
                    kSize};
  kernel_for(plane)(plane, reinterpret_cast<std::byte*>(to),
                    reinterpret_cast<const std::byte*>(from));
}

}  // namespace plait::cpu
