#include "backends/nchw.h"

namespace plait {
namespace {

// Transposes each image, seen as a matrix of `rows` by `columns`.
void transpose_images(const Tensor& tensor, int64_t rows, int64_t columns, const std::byte* from,
                      std::byte* to) {
  with_type(tensor.dtype, [&]<class T>() {
    for (int64_t image = 0; image < tensor.shape[0]; ++image) {
      const T* source = reinterpret_cast<const T*>(from) + image * rows * columns;
      T* target = reinterpret_cast<T*>(to) + image * rows * columns;
      for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = 0; column < columns; ++column) {
          target[column * rows + row] = source[row * columns + column];
        }
      }
    }
  });
}

}  // namespace

void to_nchw(const Tensor& tensor, const std::byte* nhwc, std::byte* nchw) {
  if (tensor.rank() != 4) return copy_bytes(nchw, nhwc, tensor.bytes());
  transpose_images(tensor, product(tensor.shape, 1, 3), tensor.shape[3], nhwc, nchw);
}

void from_nchw(const Tensor& tensor, const std::byte* nchw, std::byte* nhwc) {
  if (tensor.rank() != 4) return copy_bytes(nhwc, nchw, tensor.bytes());
  transpose_images(tensor, tensor.shape[3], product(tensor.shape, 1, 3), nchw, nhwc);
}

}  // namespace plait
