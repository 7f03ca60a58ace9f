// Tensors as the copies between them see them.
#pragma once

#include "backends/acl/library.h"
#include "base/memory.h"

namespace plait::acl {

// How a tensor's rows lie in memory, in bytes. The library pads only its first two dimensions.
struct Rows {
  size_t offset;
  size_t length;
  size_t height;
  size_t planes;
  size_t pitch;
  size_t plane_pitch;

  static Rows of(const arm::ITensorInfo& info) {
    const arm::PaddingSize padding = info.padding();
    const size_t pitch = (padding.left + info.dimension(0) + padding.right) * info.element_size();
    return {info.offset_first_element_in_bytes(),
            info.dimension(0) * info.element_size(),
            info.dimension(1),
            info.tensor_shape().total_size_upper(2),
            pitch,
            (padding.top + info.dimension(1) + padding.bottom) * pitch};
  }

  Rows dense() const { return {0, length, height, planes, length, length * height}; }
};

inline void copy_host_rows(const void* from, const Rows& source, void* to, const Rows& target) {
  const auto start = [](const Rows& rows, size_t plane, size_t row) {
    return rows.offset + plane * rows.plane_pitch + row * rows.pitch;
  };
  for (size_t plane = 0; plane < source.planes; ++plane) {
    for (size_t row = 0; row < source.height; ++row) {
      copy_bytes(static_cast<std::byte*>(to) + start(target, plane, row),
                 static_cast<const std::byte*>(from) + start(source, plane, row), source.length);
    }
  }
}

}  // namespace plait::acl
